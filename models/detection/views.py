"""Detectors see every frame at one height, so that their scores hold at any working size."""

import cv2
import numpy as np

from ..images import colour_planes

HEIGHT = 240


def standard(image: np.ndarray) -> np.ndarray:
    """An (H, W, 3) uint8 image at HEIGHT rows."""
    height, width, _ = image.shape
    return _resized(image, max(round(width * HEIGHT / height), 1), HEIGHT)


def view(image: np.ndarray, region: np.ndarray, width: int, height: int) -> np.ndarray:
    """An integer box of an image, scaled to (3, height, width). Beyond the image, edges repeat."""
    x1, y1, x2, y2 = region.tolist()
    rows, columns, _ = image.shape
    left, top = min(max(x1, 0), columns - 1), min(max(y1, 0), rows - 1)
    inside = image[top : max(y2, top + 1), left : max(x2, left + 1)]
    rims = top - y1, y2 - top - inside.shape[0], left - x1, x2 - left - inside.shape[1]
    above, below, before, after = (max(rim, 0) for rim in rims)
    whole = cv2.copyMakeBorder(inside, above, below, before, after, cv2.BORDER_REPLICATE)
    return colour_planes(_resized(whole, width, height))


def _resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinks = width <= image.shape[1] and height <= image.shape[0]
    way = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=way)


def peaks(scores: np.ndarray, least: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the `most` highest local maxima above `least` of float32 scores."""
    found = np.flatnonzero((scores > least) & (scores >= cv2.dilate(scores, _NEIGHBOURS)))
    best = found[np.argsort(-scores.ravel()[found], kind="stable")[:most]]
    return np.divmod(best, scores.shape[1])


def centred(centres: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Boxes from x, y centres and widths and heights."""
    return np.concatenate([centres - sides / 2, centres + sides / 2], -1).astype(np.float32)


_NEIGHBOURS = np.ones((3, 3), np.uint8)
