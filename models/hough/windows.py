"""Every box is scaled to one canonical window, so that its cost does not depend on its size."""

import numpy as np

from ..jit import kernel
from .channels import BORDER

# These sizes are part of the forest's file format, and of kernels cached for the other modules.
PATCH = 16  # a patch's side
BOX = 32  # the scaled box's side
MARGIN = 4  # how far patches reach beyond the box
SIDE = BOX + 2 * MARGIN  # of the window
CORNERS = SIDE - PATCH + 1  # places for a patch's top left corner, along each axis
CUT = SIDE + 2 * BORDER  # the window, with the border that its channels are computed from


def pixel_boxes(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    """Round (n, 4) boxes to (n, 4) int32 ones that are inside the image and not empty."""
    return _pixel_boxes(np.array(boxes, np.float64).reshape(-1, 4), height, width)


@kernel
def _pixel_boxes(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    rounded = np.empty(boxes.shape, np.int32)
    for i in range(len(boxes)):
        for axis, size in enumerate((width, height)):
            first, last = np.rint(boxes[i, axis]), np.rint(boxes[i, axis + 2])
            first = min(first, size - 1) if first > 0 else 0  # a NaN fails the comparison too
            rounded[i, axis] = first
            rounded[i, axis + 2] = min(last, size) if last > first else first + 1
    return rounded


@kernel
def _taps(start: float, step: float, count: int, size: int) -> np.ndarray:
    """For each of `count` samples, two of `size` pixels and the second's weight out of 256.

    Sample i covers `step` pixels from `start + i * step`. This is linear interpolation, except
    that a sample over two pixels wide averages the middles of its halves, against aliasing.
    """
    taps = np.empty((count, 3), np.uint32)
    for i in range(count):
        centre = start + (i + 0.5) * step
        if step > 2:
            first, second, weight = np.floor(centre - step / 4), np.floor(centre + step / 4), 0.5
        else:
            first = np.floor(centre - 0.5)
            second, weight = first + 1, centre - 0.5 - first
        taps[i, 0] = min(max(first, 0), size - 1)
        taps[i, 1] = min(max(second, 0), size - 1)
        taps[i, 2] = weight * 256 + 0.5
    return taps


def cut(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The window around a (4,) int32 box of an (H, W, 3) uint8 image, as (3, CUT, CUT) uint8.

    Beyond the image, its edge repeats.
    """
    pixels = np.ascontiguousarray(image).view()
    pixels.flags.writeable = False  # one compiled kernel for received images and our own
    return _cut(pixels, box, CUT)


@kernel
def _cut(image: np.ndarray, box: np.ndarray, side: int) -> np.ndarray:
    step_x, step_y = (box[2] - box[0]) / BOX, (box[3] - box[1]) / BOX
    around = (side - BOX) // 2
    columns = _taps(box[0] - around * step_x, step_x, side, image.shape[1])
    rows = _taps(box[1] - around * step_y, step_y, side, image.shape[0])
    window = np.empty((3, side, side), np.uint8)
    for y in range(side):
        upper, lower, down = image[rows[y, 0]], image[rows[y, 1]], np.int64(rows[y, 2])
        for x in range(side):
            left, right, across = columns[x, 0], columns[x, 1], np.int64(columns[x, 2])
            top = _spread(upper, left) * (256 - across) + _spread(upper, right) * across
            bottom = _spread(lower, left) * (256 - across) + _spread(lower, right) * across
            top, bottom = (top + _HALVES) >> 8 & _BYTES, (bottom + _HALVES) >> 8 & _BYTES
            mixed = top * (256 - down) + bottom * down + _HALVES
            window[0, y, x], window[1, y, x], window[2, y, x] = mixed >> 8, mixed >> 24, mixed >> 40
    return window


_BYTES, _HALVES = 0x00FF_00FF_00FF, 0x0080_0080_0080


@kernel
def _spread(row: np.ndarray, x: int) -> np.int64:
    """A pixel's colours in 16 bits each, so that one product weighs all three."""
    return np.int64(row[x, 0]) | np.int64(row[x, 1]) << 16 | np.int64(row[x, 2]) << 32


@kernel
def stretch(masks: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Scale (n, BOX, BOX) uint8 masks to their (n, 4) int32 boxes: row by row, end to end."""
    total = 0
    for box in boxes:
        total += (box[2] - box[0]) * (box[3] - box[1])
    stretched = np.empty(total, np.uint8)
    at = 0
    for i in range(len(boxes)):
        width, height = boxes[i, 2] - boxes[i, 0], boxes[i, 3] - boxes[i, 1]
        columns, rows = _taps(0.0, BOX / width, width, BOX), _taps(0.0, BOX / height, height, BOX)
        wide = np.empty((BOX, width), np.uint8)
        for y in range(BOX):
            for x in range(width):
                left, right = masks[i, y, columns[x, 0]], masks[i, y, columns[x, 1]]
                wide[y, x] = _mix(left, right, columns[x, 2])
        for y in range(height):
            upper, lower, down = wide[rows[y, 0]], wide[rows[y, 1]], rows[y, 2]
            row = stretched[at : at + width]
            for x in range(width):
                row[x] = _mix(upper[x], lower[x], down)
            at += width
    return stretched


@kernel
def _mix(first: int, second: int, weight: int) -> np.uint8:
    return np.uint8(np.uint16(first * np.uint16(256 - weight) + second * weight + 128) >> 8)
