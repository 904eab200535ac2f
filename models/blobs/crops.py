"""A box seen at one size, whatever its own: its patches, and their places in it."""

import cv2
import numpy as np

from ..stretch import stretched
from . import patches
from .boundaries import boundary_map
from .patches import STRIDE, Patches

# These are part of the model's file format.
SIDE, RIM = 32, 8  # cells across a box, and around it
CORE = 0.225  # the deviation of the Gaussian under which a box's own colours are taken, in sides
BINS, BIN_WIDTHS, BIN_STARTS = (32, 16, 16), (8, 3, 3), (0, 104, 104)  # of L, a and b
BIN_BLUR, RARE = 0.7, 2e-4  # smoothing: across bins, and added to each one's share
NEIGHBOURS = (1.2, 3), (2.5, 7)  # the blur and the step, in cells, of two 3x3 grids around a patch
# A tree tests components at random, so the few that describe a place or an edge are repeated.
PLACES, EDGES = 3, 2
SIZE = patches.SIZE + 8 * PLACES + 2 + 9 * len(NEIGHBOURS) + 8 * EDGES

_WHOLE, _BOX = SIDE + 2 * RIM, np.s_[RIM:-RIM, RIM:-RIM]


def cropped(image: np.ndarray, box: np.ndarray, side: int, rim: int, flags: int) -> np.ndarray:
    """A (4,) box of an image stretched to `side` pixels each way, with `rim` more around it."""
    reach = rim * (box[2:] - box[:2]) / side
    return stretched(image, box + np.r_[-reach, reach], side + 2 * rim, side + 2 * rim, flags)


def describe_box(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(SIDE * SIDE, SIZE) uint8 for the cells of a (4,) grid box in `Patches.image`."""
    box = STRIDE * box
    crop = Patches(cropped(image, box, STRIDE * SIDE, STRIDE * RIM, cv2.INTER_LINEAR))
    planes = PLACES * _places(box, image.shape) + _likeness(crop) + EDGES * _edges(crop)
    context = np.stack(planes, -1, dtype=np.float32).clip(0, 255).astype(np.uint8)
    cells = np.arange(_WHOLE**2).reshape(crop.shape)[_BOX].ravel()
    return np.hstack([crop.describe(cells), context.reshape(len(cells), -1)])


def _places(box: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Where a patch is in its box, the box's aspect and size, and where the frame cuts it off."""
    y, x = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
    width, height = np.log(np.maximum(box[2:] - box[:2], 1))
    cut = (box[0] < 1) * (1 - x) + (box[2] > shape[1] - 1) * x, (box[3] > shape[0] - 1) * y
    shares = x, y, abs(2 * x - 1), 2**0.5 * np.hypot(x - 0.5, y - 0.5), *cut
    sizes = 128 + 50 * (width - height), 20 * (width + height)
    return [255 * share for share in shares] + [np.full_like(x, size) for size in sizes]


def _likeness(crop: Patches) -> list[np.ndarray]:
    """The log odds that colours at and around a patch are those of the box's core, not its rim."""
    lab = cv2.resize(crop.lab.astype(np.float32), crop.shape, interpolation=cv2.INTER_AREA)
    steps = ((lab - BIN_STARTS) / BIN_WIDTHS).astype(np.int64)
    bins = np.asarray(np.ravel_multi_index(tuple(steps.transpose(2, 0, 1)), BINS, mode="clip"))
    bell, core = cv2.getGaussianKernel(SIDE, CORE * SIDE), np.zeros(crop.shape)
    core[_BOX] = bell * bell.T
    odds = 128 + 30 * np.log(_shares(bins, core) / _shares(bins, core == 0))
    planes = [odds[_BOX], _blurred(odds, 1)[_BOX]]
    for blur, step in NEIGHBOURS:
        near, starts = _blurred(odds, blur), (RIM - step, RIM, RIM + step)
        planes += [near[y : y + SIDE, x : x + SIDE] for y in starts for x in starts]
    return planes


def _shares(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each cell's share of the smoothed, weighted histogram of all the cells' colours."""
    counts = np.bincount(bins.ravel(), weights.ravel() / weights.sum(), np.prod(BINS))
    counts = cv2.GaussianBlur(counts.astype(np.float32).reshape(BINS), (3, 3), BIN_BLUR)  # L and a
    return cv2.GaussianBlur(counts.reshape(-1, BINS[2]), (3, 1), BIN_BLUR).take(bins) + RARE


def _edges(crop: Patches) -> list[np.ndarray]:
    """Along a patch's row and column of the box: how much boundary lies on either side of it."""
    edges = cv2.resize(boundary_map(crop), crop.shape, interpolation=cv2.INTER_AREA)
    edges, planes = edges[RIM - 1 : 1 - RIM, RIM - 1 : 1 - RIM], []
    for axis in (1, 0):
        passed = (edges.cumsum(axis) - edges / 2) / (edges.sum(axis, keepdims=True) + 1e-3)
        before = np.maximum.accumulate(edges, axis)
        after = np.flip(np.maximum.accumulate(np.flip(edges, axis), axis), axis)
        weaker, stronger = np.minimum(before, after), np.maximum(before, after)
        planes += [passed, 2 * np.minimum(passed, 1 - passed), weaker, weaker / (stronger + 1e-3)]
    return [255 * plane[1:-1, 1:-1] for plane in planes]


def _blurred(plane: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (0, 0), deviation, borderType=cv2.BORDER_REPLICATE)
