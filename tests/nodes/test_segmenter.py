import os
import subprocess
import sys

import numpy as np
import pytest

from scenelabel.models.crf.energy import FINE
from scenelabel.models.crf.labelling import Weights, build_energy
from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import Model
from scenelabel.nodes.segmenter import GrabCutSegmenter, HoughSegmenter
from scenelabel.stream.messages import NAT, Detections, Frame

STREET = Street(1, 640, 360).draw(2)
FRAME = Frame(0.0, STREET.image, None, None)


def detections(boxes, classes):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    return Detections(boxes, np.array(classes, np.uint8), np.ones(len(boxes), np.float32))


def masks_of(figures):
    sizes = figures.windows[:, 2:] - figures.windows[:, :2]
    flat = np.split(figures.masks, sizes.prod(1).cumsum()[:-1])
    return [mask.reshape(size[::-1]) for mask, size in zip(flat, sizes, strict=True)]


@pytest.fixture(scope="module")
def segmenter():
    segmenter = HoughSegmenter(HoughSegmenter.Settings(), Model.open())
    segmenter.warm_up()
    return segmenter


def test_the_bundled_forest_tells_figure_from_ground(segmenter):
    found = detections(STREET.boxes, STREET.classes)
    figures = segmenter.step(FRAME, found)
    assert figures.detections is found
    assert np.array_equal(figures.windows, STREET.boxes)
    truths = [
        STREET.instances[y1:y2, x1:x2].ravel() == index + 1
        for index, (x1, y1, x2, y2) in enumerate(figures.windows)
    ]
    truth = np.concatenate(truths)
    assert figures.masks[truth].mean() > figures.masks[~truth].mean() + 60


def test_a_mask_depends_on_its_own_box_alone(segmenter):
    together = masks_of(segmenter.step(FRAME, detections(STREET.boxes, STREET.classes)))
    for box, thing, mask in zip(STREET.boxes, STREET.classes, together, strict=True):
        assert np.array_equal(masks_of(segmenter.step(FRAME, detections(box, [thing])))[0], mask)


def test_no_boxes_give_no_masks(segmenter):
    figures = segmenter.step(FRAME, detections([], []))
    assert (figures.windows.shape, figures.masks.shape) == ((0, 4), (0,))


def test_extreme_boxes_get_windows_that_are_not_empty(segmenter):
    boxes = [[0, 0, 640, 360], [639.9, 359.9, 640, 360], [10, 0, 10, 360]]
    figures = segmenter.step(FRAME, detections(boxes, [8, 9, 10]))
    assert [mask.shape for mask in masks_of(figures)] == [(360, 640), (1, 1), (360, 1)]


def test_a_class_that_the_forest_lacks_gets_the_ellipse(segmenter):
    box = [100, 100, 164, 148]
    unknown, car = masks_of(segmenter.step(FRAME, detections([box, box], [3, 8])))
    assert (unknown > 127).mean() == pytest.approx(np.pi / 4, abs=0.03)
    assert unknown[24, 32] > 127 > unknown[0, 0]
    assert np.array_equal(car, masks_of(segmenter.step(FRAME, detections(box, [8])))[0])


def grabcut(image, boxes):
    stage = GrabCutSegmenter(GrabCutSegmenter.Settings(), Model.open())
    return stage.step(Frame(0.0, image, None, None), detections(boxes, [1] * len(boxes)))


def slab(height, width):
    """A rounded figure, large enough to hold the fixed core of a box around it."""
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    figure = (y / 0.95) ** 6 + (x / 0.8) ** 6 < 1
    noise = np.random.default_rng(0).integers(0, 40, (height, width, 3))
    return (np.where(figure[..., None], [200, 20, 20], [20, 120, 60]) + noise).astype("u1"), figure


@pytest.mark.parametrize("box", [[4, 1, 68, 47], [0, 0, 72, 48]])
def test_grabcut_finds_a_plain_figure_even_in_a_box_that_fills_the_image(box):
    image, figure = slab(48, 72)
    (mask,) = masks_of(grabcut(image, [box]))
    assert np.array_equal(mask, 255 * figure[box[1] : box[3], box[0] : box[2]])


def test_grabcut_keeps_a_small_dull_figure():
    """Its colours overlap the ground's, so the empty mask is the cheapest cut of the bare box."""
    random = np.random.default_rng(0)
    image = random.normal(90, 6, (40, 60, 3))
    image[12:28, 22:32] -= 8
    (mask,) = masks_of(grabcut(image.astype(np.uint8), [[21, 11, 33, 29]]))
    assert mask[6:12, 5:7].all() and not mask[0].any()


def test_grabcut_cuts_a_large_box_at_a_smaller_size():
    image, figure = slab(280, 360)
    (mask,) = masks_of(grabcut(image, [[1, 0, 360, 280]]))
    assert (mask == 255 * figure[:, 1:]).mean() > 0.99


def test_grabcut_takes_tiny_boxes_and_none():
    boxes = [[0, 0, 1, 1], [5, 5, 8, 8], [0, 3, 72, 4], [69, 45, 72, 48]]
    shapes = [mask.shape for mask in masks_of(grabcut(slab(48, 72)[0], boxes))]
    assert shapes == [(1, 1), (3, 3), (1, 72), (3, 3)]
    assert grabcut(np.zeros((3, 3, 3), np.uint8), [[0, 0, 3, 3]]).masks.shape == (9,)
    assert grabcut(STREET.image, []).masks.shape == (0,)


def test_grabcut_does_not_depend_on_what_came_before():
    first, *others = masks_of(grabcut(STREET.image[::4, ::4], [[30, 20, 110, 70]] * 4))
    assert 0 < first.mean() < 255
    assert all(np.array_equal(first, other) for other in others)


def test_grabcut_masks_make_the_clique_of_eq_3():
    image, figure = slab(48, 72)
    figures = grabcut(image, [[4, 1, 68, 47]])
    weights = Weights(potts=0, segments=0, objects=2, object_threshold=0.5, object_tolerance=0.4)
    energy = build_energy(image, np.zeros((2, 48, 72), np.uint8), weights, figures)
    p_d, margin = weights.object_tolerance, 1 - weights.object_threshold  # H_d - H_t
    w_d = p_d * weights.objects / margin * 255 / 256
    f = w_d * figure.sum() * margin
    for share in (0, 0.1, 0.3, 0.5, 1):
        labels = (np.random.default_rng(0).random(figure.shape) >= share).astype(np.uint8)
        g = w_d / p_d * margin * (labels[figure] != 1).sum()
        assert energy.of(labels) / NAT / FINE - f == pytest.approx(min(0, g - f), abs=0.01)


def test_an_absent_gpu_is_an_error():
    script = (
        "from scenelabel.nodes.segmenter import HoughSegmenter as Stage, Model\n"
        "Stage(Stage.Settings(device='cuda'), Model.open())"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "NUMBA_ENABLE_CUDASIM": "0"}
    result = subprocess.run([sys.executable, "-c", script], env=hidden, capture_output=True)
    assert b"InputError: device cuda needs an NVIDIA GPU" in result.stderr


@pytest.mark.parametrize(
    ("time", "shift", "thing", "cut", "kept"),
    [
        (0.1, 1, 8, False, True),
        (0.2, 1, 8, False, False),
        (0.1, 15, 8, False, False),
        (0.1, 1, 9, False, False),
        (0.1, 1, 8, True, False),
    ],
)
def test_a_mask_serves_again_only_for_a_steady_box(time, shift, thing, cut, kept):
    def masks(stage, time, seed, shift, thing, flow):
        boxes = np.float32([[100 + shift, 90, 160 + shift, 130]])
        frame = Frame(time, Street(seed, 320, 180).draw(0).image, flow, None)
        return stage.step(frame, Detections(boxes, np.uint8([thing]), np.float32([1]))).masks

    stage, fresh = (HoughSegmenter(HoughSegmenter.Settings(), Model.open()) for _ in range(2))
    first = masks(stage, 0, 0, 0, 8, None)
    second = time, 1, shift, thing, None if cut else np.zeros((45, 80, 2), np.float32)
    alone = masks(fresh, *second)
    assert (alone != first).any()
    assert (masks(stage, *second) == (first if kept else alone)).all()
