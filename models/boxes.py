"""Geometry of (n, 4) arrays of x1, y1, x2, y2 boxes."""

import numpy as np

from .jit import kernel


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


@kernel
def overlap(first: np.ndarray, second: np.ndarray, margin: float = 0.0) -> float:
    """Intersection over union of two boxes, each grown by `margin` on every side."""
    grown = 2 * margin
    width = max(min(first[2], second[2]) - max(first[0], second[0]) + grown, 0)
    height = max(min(first[3], second[3]) - max(first[1], second[1]) + grown, 0)
    both = (first[2] - first[0] + grown) * (first[3] - first[1] + grown)
    both += (second[2] - second[0] + grown) * (second[3] - second[1] + grown)
    return width * height / (both - width * height + 1e-9)


@kernel
def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The overlap of each pair, (n, m)."""
    table = np.empty((len(first), len(second)))
    for row in range(len(first)):
        for column in range(len(second)):
            table[row, column] = overlap(first[row], second[column])
    return table


def window(box: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns that one box touches."""
    x1, y1 = np.maximum(np.floor(box[:2]), 0).astype(int)
    x2, y2 = np.maximum(np.ceil(box[2:]), 0).astype(int)
    return slice(y1, y2), slice(x1, x2)
