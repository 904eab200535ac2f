"""Where in a frame a class appears, how large, and in which shapes."""

from functools import partial

import cv2
import numpy as np

from .views import HEIGHT

SIZES, ROWS = 24, 40  # bins: quarter octaves of a box's height, and its centre's row
SMALLEST = 4  # pixels
RARE = 0.02  # of the density of the commonest row for a size: rarer rows are not searched
ASPECT_STEP = 0.42  # in log width over height
SLACK = 12  # pixels searched beyond that, for a camera that is mounted otherwise


def fit_places(boxes: np.ndarray) -> np.ndarray:
    """(SIZES, ROWS) float32: a smoothed count of (n, 4) boxes, 1 at its peak."""
    counts = np.zeros((SIZES, ROWS), np.float32)
    np.add.at(counts, _bins(boxes), 1)
    smooth = cv2.GaussianBlur(counts, (0, 0), sigmaX=1.2, sigmaY=1.5)
    return smooth / smooth.max()


def log_prior(places: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """How usual each box's row is for its height: 0 at best."""
    sizes, rows = _bins(boxes)
    return np.log(places[sizes, rows] / (places.max(1)[sizes] + 1e-3) + RARE)


def band(places: np.ndarray, height: float) -> tuple[float, float] | None:
    """The rows between which to look for the centres of boxes this high, if anywhere."""
    density = places[_size_bins(np.array(height))]
    rows = np.flatnonzero(density > max(RARE * density.max(), 1e-5))
    if not len(rows):
        return None
    step = HEIGHT / ROWS
    return max(rows[0] * step - SLACK, 0), min((rows[-1] + 1) * step + SLACK, HEIGHT)


def aspects(boxes: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` widths over heights that suit the boxes. Slivers of objects count for little."""
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    quantile = partial(np.quantile, np.log(widths / heights), method="inverted_cdf", weights=widths)
    low, high = quantile([0.1, 0.9])
    count = int(np.clip(round((high - low) / ASPECT_STEP), 1, most))
    return np.exp(quantile((np.arange(count) + 0.5) / count))


def _bins(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = (boxes[:, 1] + boxes[:, 3]) * (ROWS / HEIGHT / 2)
    return _size_bins(boxes[:, 3] - boxes[:, 1]), np.clip(rows, 0, ROWS - 1).astype(int)


def _size_bins(heights: np.ndarray) -> np.ndarray:
    return np.minimum(4 * np.log2(np.maximum(heights / SMALLEST, 1)), SIZES - 1).astype(int)
