import os
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import LabelClass, Model
from scenelabel.nodes.segmenter import HoughSegmenter
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Detections, Frame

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


def test_a_box_of_stuff_is_refused(segmenter):
    with pytest.raises(InputError, match="class 3, which is not a thing"):
        segmenter.step(FRAME, detections([0, 0, 9, 9], [3]))


def test_a_forest_for_other_classes_is_refused():
    model = Model.open()
    classes = [*model.classes, LabelClass("dog", (0, 0, 0), thing=True)]
    other = Model(model.folder, msgspec.structs.replace(model.manifest, classes=classes))
    with pytest.raises(InputError, match="no trees for dog"):
        HoughSegmenter(HoughSegmenter.Settings(), other)


def test_an_absent_gpu_is_an_error():
    script = (
        "from scenelabel.nodes.segmenter import HoughSegmenter as Stage, Model\n"
        "Stage(Stage.Settings(device='cuda'), Model.open())"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "NUMBA_ENABLE_CUDASIM": "0"}
    result = subprocess.run([sys.executable, "-c", script], env=hidden, capture_output=True)
    assert b"InputError: device cuda needs an NVIDIA GPU" in result.stderr
