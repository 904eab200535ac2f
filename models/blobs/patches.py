"""Overlapping patches on a grid, and what describes each (section 3.1)."""

import cv2
import numpy as np

from ..images import check_image
from ..jit import kernel

# These are part of the model's file format.
HEIGHT = 360  # a taller image is reduced to this
STRIDE = 2  # pixels between patches' centres
CELLS = (2, 6)  # the side of a SIFT cell at each scale, in strides
ORIENTATIONS, HUES = 8, 16
SIFT_SIZE = 16 * ORIENTATIONS
SIFT = slice(0, len(CELLS) * SIFT_SIZE)  # the parts of a descriptor
HUE = slice(SIFT.stop, SIFT.stop + HUES)
COLOUR = slice(HUE.stop, HUE.stop + 3)
SIZE = COLOUR.stop

FLAT = 32.0  # added to a patch's gradient mass, so that noise is not stretched into texture
GREY = 2.0  # the same for its saturation


class Patches:
    """An image's patches. Patch y * columns + x is centred on the pixels of grid cell y, x."""

    def __init__(self, image: np.ndarray) -> None:
        check_image(image)
        self.size = height, width = image.shape[:2]  # of the source
        zoom = min(HEIGHT / height, 1) / STRIDE
        self.shape = rows, columns = max(round(height * zoom), 1), max(round(width * zoom), 1)
        self.image = image = _resized(image, STRIDE * rows, STRIDE * columns)
        self.lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)  # (2 rows, 2 columns, 3) uint8
        self.colours = _resized(image, rows, columns)  # (rows, columns, 3) uint8: rgb_i
        light = self.lab[..., 0].astype(np.float32)
        across, down = [cv2.Sobel(light, -1, dx, 1 - dx, ksize=1) for dx in (1, 0)]
        edges = _histograms(*cv2.cartToPolar(across, down), STRIDE, ORIENTATIONS)
        # (rows, columns, 8) float32 for each scale: the root of the cell histogram centred there
        self.cells = [cv2.sqrt(_pooled(edges, side)) for side in CELLS]
        red, green, blue = cv2.split(self.colours.astype(np.float32))
        opponents = (red - green) * 2**-0.5, (red + green - 2 * blue) * 6**-0.5
        self._hues = _pooled(_histograms(*cv2.cartToPolar(*opponents), 1, HUES), 2 * CELLS[0])

    def describe(self, which: np.ndarray) -> np.ndarray:
        """(n, SIZE) uint8 for (n,) int64 patches: SIFT at each scale, hue, and the Lab colour."""
        descriptors = np.empty((len(which), SIZE), np.uint8)
        for scale, (cells, side) in enumerate(zip(self.cells, CELLS, strict=True)):
            _sift(cells, side, which, descriptors, scale * SIFT_SIZE)
        _hue(self._hues.reshape(-1, HUES), which, descriptors)
        descriptors[:, COLOUR] = _resized(self.lab, *self.shape).reshape(-1, 3).take(which, 0)
        return descriptors

    def on_grid(self, boxes: np.ndarray) -> np.ndarray:
        """(n, 4) boxes of source pixels, in grid cells and inside the grid."""
        shares = np.reshape(boxes, (-1, 4)) / np.tile(self.size[::-1], 2)
        return np.clip(np.nan_to_num(shares), 0, 1) * np.tile(self.shape[::-1], 2)

    def within(self, boxes: np.ndarray, margin: float = 0, least: float = 0) -> np.ndarray:
        """(rows, columns) bool: the patches in grid boxes, grown by a share of their sides."""
        reach = np.maximum(margin * (boxes[:, 2:] - boxes[:, :2]), least)
        inside = np.zeros(self.shape, bool)
        for x1, y1, x2, y2 in windows(boxes + np.c_[-reach, reach], self.shape).tolist():
            inside[y1:y2, x1:x2] = True
        return inside


def windows(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(n, 4) int64: the cells of a grid of this shape that each box touches."""
    outer = np.c_[np.floor(boxes[:, :2] + 1e-4), np.ceil(boxes[:, 2:] - 1e-4)]
    return np.clip(outer, 0, np.tile(shape[1::-1], 2)).astype(np.int64)


def _resized(image: np.ndarray, height: int, width: int) -> np.ndarray:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def _pooled(histograms: np.ndarray, side: int) -> np.ndarray:
    """The mean around each cell, under the tent that shares a vote between bins `side` apart."""
    tent = (side - np.abs(np.arange(1 - side, side, dtype=np.float32))) / side**2
    return cv2.sepFilter2D(histograms, -1, tent, tent, borderType=cv2.BORDER_REPLICATE)


@kernel
def _histograms(lengths: np.ndarray, angles: np.ndarray, side: int, bins: int) -> np.ndarray:
    """For each square of `side` pixels, its vectors' mean length in each of 2^k directions."""
    rows, columns = lengths.shape[0] // side, lengths.shape[1] // side
    histograms = np.zeros((rows, columns, bins), np.float32)
    for y in range(rows * side):
        row = histograms[y // side]
        for column in range(columns):
            for x in range(column * side, (column + 1) * side):
                place, length = angles[y, x] * (bins / (2 * np.pi)), lengths[y, x] / (side * side)
                below = int(place)
                row[column, below & (bins - 1)] += length * (below + 1 - place)
                row[column, (below + 1) & (bins - 1)] += length * (place - below)
    return histograms


@kernel
def _sift(cells: np.ndarray, side: int, which: np.ndarray, out: np.ndarray, start: int) -> None:
    """Upright RootSIFT: 4x4 cells' root histograms, at unit length times 512."""
    rows, columns, _ = cells.shape
    flat, roots = cells.reshape(-1), np.empty(SIFT_SIZE, np.float32)
    squares = np.empty(ORIENTATIONS, np.float32)
    for i in range(len(which)):
        top, left = which[i] // columns - 3 * side // 2, which[i] % columns - 3 * side // 2
        squares[:] = 0
        for cell in range(16):
            y = min(max(top + cell // 4 * side, 0), rows - 1)
            x = min(max(left + cell % 4 * side, 0), columns - 1)
            for k in range(ORIENTATIONS):
                root = flat[np.uint64((y * columns + x) * ORIENTATIONS + k)]
                roots[cell * ORIENTATIONS + k] = root
                squares[k] += root * root
        mass = FLAT
        for k in range(ORIENTATIONS):
            mass += squares[k]
        scale, own = np.float32(512 / np.sqrt(mass)), out[i, start:]
        for k in range(SIFT_SIZE):
            own[k] = np.int32(min(roots[k] * scale, np.float32(255)))


@kernel
def _hue(hues: np.ndarray, which: np.ndarray, out: np.ndarray) -> None:
    """The root of the hue histogram, in which a pixel counts by its saturation."""
    for i in range(len(which)):
        histogram, mass = hues[which[i]], GREY
        for k in range(HUES):
            mass += histogram[k]
        scale = np.float32(255 * 255 / mass)
        for k in range(HUES):
            out[i, SIZE - 3 - HUES + k] = np.int32(np.sqrt(histogram[k] * scale))
