import cv2
import numpy as np
import pytest

from scenelabel.models.blobs import crops, outlines, training
from scenelabel.models.blobs.model import blank_model
from scenelabel.models.blobs.patches import Patches
from scenelabel.models.blobs.segment import View
from scenelabel.models.datasets.instances import Boxed


def frame(figure, left, top, colour=(90, 90, 90)):
    """One object of class 2. In the background's colour, only its box says where it is."""
    labels = np.zeros((64, 96), np.uint8)
    labels[top : top + len(figure), left : left + figure.shape[1]] = 2 * figure
    image = np.uint8([(90, 90, 90), (0, 0, 0), colour])[labels]
    box = left, top, left + figure.shape[1], top + len(figure)
    return Boxed(image, labels, np.float32([box]), np.uint8([2]))


def iou(model, example):
    found = View(example.image).masks(model, example.boxes, example.classes) == 2
    return (found & (example.labels == 2)).sum() / (found | (example.labels == 2)).sum()


def tee(height, width):
    y, x = (np.indices((height, width)) + 0.5) / [[[height]], [[width]]]
    return (y < 1 / 3) | (abs(x - 0.5) < 1 / 6)


def test_a_crop_is_the_box_and_its_rim():
    image = np.random.default_rng(0).integers(0, 255, (20, 30), np.uint8)
    crop = crops.cropped(image, np.array([6.0, 4, 12, 16]), 12, 2, cv2.INTER_NEAREST)
    assert np.array_equal(crop, image[2:18, 5:13].repeat(2, 1))


def test_an_outline_follows_its_box_s_aspect():
    """The two shapes' mean, which is all that one outline a class could say, fits neither."""
    tall, wide = tee(48, 24), tee(24, 48)[::-1]
    model = training.train([frame(one, 9 + n, 8) for one in (tall, wide) for n in range(4)], [2])
    for figure in (tall, wide):
        assert iou(model, frame(figure, 31, 11)) > 0.85  # with no edge, corners are rounded
        assert iou(blank_model([2]), frame(figure, 31, 11)) < 0.7


def test_a_small_object_is_cut_finer_than_the_grid():
    figure, red = tee(15, 9), (200, 40, 40)
    model = training.train([frame(figure, 9 + n, 8 + n // 2, red) for n in range(8)], [2])
    assert min(iou(model, frame(figure, 40 + n, 20 + n, red)) for n in (0, 1)) > 0.9


def test_mirror_images_are_learnt_too():
    y, x = np.indices((32, 32))
    red = 200, 40, 40
    model = training.train([frame(x <= y, 5 + n, 8, red) for n in range(3)], [2])
    assert iou(model, frame((x <= y)[:, ::-1], 31, 11, red)) > 0.9


def test_the_rounds_add_up_to_the_true_odds():
    """Frames that look alike, so the odds are those of their labels: 3 to 1 above, 1 to 3 below."""
    above = np.indices((32, 32))[0] < 16
    frames = [frame(figure, 8, 8) for figure in [above, above, above, ~above] * 3]
    fitted = outlines.Outlines.fit(frames, [2], 2000, np.random.default_rng(0))
    patches = Patches(frames[0].image)
    (odds,) = fitted.log_odds(patches, patches.on_grid(frames[0].boxes), np.array([1]))
    expected = np.log(outlines.MISS * np.array([3, 1 / 3]))
    assert np.allclose([odds[:10].mean(), odds[-10:].mean()], expected, atol=0.15)


def test_odds_are_shared_by_nearness_in_place_and_colour():
    random = np.random.default_rng(0)
    odds, lab = random.random((7, 11), np.float32), 20 * random.random((7, 11, 3), np.float32)
    places, colours = np.argwhere(np.ones(odds.shape)), lab.reshape(-1, 3)
    steps = abs(places - places[:, None]) / outlines.REACH
    weights = np.exp(-2 * (steps**2).sum(2)) * (steps.max(2) <= 1)
    weights /= 1 + ((colours - colours[:, None]) ** 2).sum(2) / outlines.ALIKE**2
    expected = weights @ odds.ravel() / weights.sum(1)
    assert outlines._shared(odds, lab).ravel() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("box", [(200, 9, 220, 30), (30, 30, 10, 10), (np.nan,) * 4, (9, 9, 9, 30)])
def test_a_box_with_no_pixels_teaches_and_labels_nothing(box):
    example = frame(tee(15, 9), 4, 4)._replace(boxes=np.float32([box]))
    model = training.train([example], [2])
    assert not model.outlines.counts.any()
    assert (View(example.image).masks(model, example.boxes, example.classes) == 255).all()
