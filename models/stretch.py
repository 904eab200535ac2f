"""Resampling a box of an image or of a coarse grid."""

from collections.abc import Iterable

import cv2
import numpy as np


def stretched(
    grid: np.ndarray, box: Iterable[float], width: int, height: int, flags: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """An x1, y1, x2, y2 box of (h, w, ...) cells, as (height, width, ...). Edge cells repeat."""
    x1, y1, x2, y2 = box
    across, down = (x2 - x1) / width, (y2 - y1) / height
    to_cells = np.array([[across, 0, x1 + across / 2 - 0.5], [0, down, y1 + down / 2 - 0.5]])
    flags |= cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        grid, to_cells, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
