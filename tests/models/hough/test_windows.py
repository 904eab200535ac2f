import cv2
import numpy as np
import pytest

from scenelabel.models.hough.windows import BOX, CUT, cut, pixel_boxes, stretch

IMAGE = np.random.default_rng(0).integers(256, size=(70, 93, 3), dtype=np.uint8)


def test_any_box_becomes_whole_pixels_inside_the_image():
    boxes = [[1.4, 2.6, 7.7, 9.2], [-5, -5, 99, 99], [3, 4, 3, 2], [30, 20, 31, 21], [np.nan] * 4]
    expected = [[1, 3, 8, 9], [0, 0, 30, 20], [3, 4, 4, 5], [29, 19, 30, 20], [0, 0, 1, 1]]
    assert pixel_boxes(np.array(boxes, np.float32), 20, 30).tolist() == expected


@pytest.mark.parametrize("box", [(20, 10, 52, 42), (0, 3, 9, 60), (50, 40, 93, 70), (7, 7, 8, 8)])
def test_cut_agrees_with_opencv(box):
    steps = (np.array(box[2:]) - box[:2]) / BOX
    along = np.arange(CUT) + 0.5 - (CUT - BOX) / 2
    x, y = np.meshgrid(*(box[axis] + along * steps[axis] - 0.5 for axis in (0, 1)))
    expected = cv2.remap(
        IMAGE, np.float32(x), np.float32(y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    found = cut(IMAGE, np.array(box, np.int32)).transpose(1, 2, 0)
    assert np.abs(found.astype(int) - expected).max() <= 2


def test_cut_averages_the_halves_of_a_wide_sample():
    halves = np.kron(IMAGE[: 2 * BOX, : 2 * BOX], np.ones((3, 3, 1), np.uint8))
    around = (CUT - BOX) // 2
    found = cut(halves, np.array([0, 0, 6 * BOX, 6 * BOX], np.int32))
    expected = cv2.resize(halves, (BOX, BOX), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    assert np.abs(found[:, around:-around, around:-around].astype(int) - expected).max() <= 1


def test_stretch_agrees_with_opencv():
    boxes = np.array([[3, 4, 3 + BOX, 4 + BOX], [0, 0, 150, 17], [5, 5, 25, 90]], np.int32)
    masks = np.random.default_rng(1).integers(256, size=(3, BOX, BOX), dtype=np.uint8)
    sizes = boxes[:, 2:] - boxes[:, :2]
    expected = [cv2.resize(mask, size).ravel() for mask, size in zip(masks, sizes, strict=True)]
    assert np.abs(stretch(masks, boxes).astype(int) - np.concatenate(expected)).max() <= 2
