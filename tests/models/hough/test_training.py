import os
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.datasets.street import Street
from scenelabel.models.hough.forest import Forest
from scenelabel.models.hough.instances import instance_map
from scenelabel.models.hough.tables import Tables
from scenelabel.models.hough.training import _cut_figure, train
from scenelabel.models.hough.votes import CpuVoter
from scenelabel.models.hough.windows import BOX, MARGIN, SIDE, pixel_boxes, stretch
from scenelabel.stream.errors import InputError


def mask_ious(forest, examples):
    """Mean IoU inside the boxes, of the forest, the class's mean mask and the filled box."""
    voter = CpuVoter(Tables.of(list(forest.classes.values()), 4), 4)
    ious = []
    for example in examples:
        boxes = pixel_boxes(example.boxes, *example.labels.shape)
        slots = [list(forest.classes).index(thing) for thing in example.classes]
        for index, mask in enumerate(voter.masks(example.image, boxes, slots)):
            x1, y1, x2, y2 = boxes[index]
            truth = example.instances[y1:y2, x1:x2].ravel() == index + 1
            masks = [mask, forest.classes[example.classes[index]].mean, mask | 255]
            found = stretch(np.stack(masks), boxes[[index] * 3]).reshape(3, -1) > 127
            if truth.sum() >= 40:
                ious.append((found & truth).sum(1) / (found | truth).sum(1))
    return np.mean(ious, 0)


def test_the_forest_beats_the_mean_mask_and_the_box_on_other_streets(forest):
    others = [Street(seed, 320, 184).draw(time) for seed in range(10, 14) for time in (0, 4)]
    own, mean, box = mask_ious(forest, others)
    assert own > max(mean, box) + 0.01


@pytest.mark.skipif("SCENELABEL_DATA" not in os.environ, reason="needs CamVid")
def test_the_forest_beats_the_mean_mask_and_the_box_on_camvid():
    def components(item):
        labels = camvid.labels(item)
        instances, boxes, classes = np.zeros(labels.shape, int), [], []
        for thing in (8, 9, 10):
            _, parts, stats, _ = cv2.connectedComponentsWithStats(np.uint8(labels == thing))
            for part in np.flatnonzero(stats[1:, 4] >= 40) + 1:
                x, y, width, height, _ = stats[part]
                boxes.append((x, y, x + width, y + height))
                classes.append(thing)
                instances[parts == part] = len(boxes)
        found = {"instances": instances, "boxes": np.array(boxes), "classes": classes}
        return SimpleNamespace(image=np.array(Image.open(item.image)), labels=labels, **found)

    camvid = open_dataset(Path(os.environ["SCENELABEL_DATA"], "camvid"))
    fit, held = ([components(item) for item in camvid.split(s)[::3]] for s in ("train", "val"))
    own, mean, box = mask_ious(train(fit, [8, 9, 10], trees=2), held)
    print(f"mask IoU: forest {own:.3f}, mean mask {mean:.3f}, filled box {box:.3f}")
    assert own > max(mean, box) + 0.01


def test_the_seed_alone_decides_the_forest(streets):
    first, again, other = (train(streets[:1], [8], seed, trees=2).classes for seed in (5, 5, 6))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first[8].trees[0].tests, other[8].trees[0].tests)
    assert not np.array_equal(first[8].trees[0].tests, first[8].trees[1].tests)


@pytest.mark.parametrize("frames", [0, 1])
def test_a_class_with_no_objects_gets_the_ellipse_in_its_box(streets, tmp_path, frames):
    train(streets[:frames], [200], trees=2).save(tmp_path / "forest.npz")
    voter = CpuVoter(Tables.of([Forest.load(tmp_path / "forest.npz").classes[200]], 4), 4)
    figure = voter.masks(streets[0].image, np.array([[5, 5, 50, 90]], np.int32), [0])[0] > 127
    assert figure[BOX // 2, BOX // 2] and not figure[0, 0]
    assert figure.mean() == pytest.approx(np.pi / 4, abs=0.02)


def test_an_object_may_fill_a_tiny_image():
    image, labels = np.zeros((5, 7, 3), np.uint8), np.ones((5, 7), np.uint8)
    example = SimpleNamespace(image=image, labels=labels, boxes=[[-1, 0, 9, 5]], classes=[1])
    assert (train([example], [1], trees=1).classes[1].mean == 255).all()


def test_labels_of_another_size_are_refused(streets):
    with pytest.raises(InputError, match=r"\(183, 320\) labels"):
        train([replace(streets[0], labels=streets[0].labels[1:])], [8])


def test_overlapping_boxes_share_their_class_by_nearness():
    labels = np.array([[1] * 10, [1, 0, 2, 1, 1, 1, 1, 1, 255, 1]], np.uint8)
    boxes = np.array([[0, 0, 6, 2], [4, 0, 9, 2], [1, 0, 4, 2]], np.int32)
    assert instance_map(labels, boxes, np.array([1, 1, 2])).tolist() == [
        [0, 0, 0, 0, 0, 1, 1, 1, 1, -1],
        [0, -1, 2, 0, 0, 1, 1, 1, -1, -1],
    ]


def test_a_figure_lines_up_with_its_window():
    figure = np.random.default_rng(0).random((BOX, BOX)) < 0.5
    box = np.array([20, 30, 20 + BOX, 30 + BOX], np.int32)
    expected = np.zeros((SIDE, SIDE), bool)
    expected[MARGIN + 1 :, MARGIN - 2 :][:BOX, :BOX] = figure
    view = box + np.array([2, -1, 2, -1], np.int32)
    assert np.array_equal(_cut_figure(figure, box, view, (90, 99)), expected)
