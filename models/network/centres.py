"""From a network's detection maps to one box for each object."""

import numpy as np

from ..boxes import overlap
from ..jit import kernel
from .layout import PRIOR_SIDE, STRIDE

SAME_OBJECT = 0.45  # boxes that overlap more than this are one object
MOST_CANDIDATES = 1024
MOST_OBJECTS = 100


def decode(
    centres: np.ndarray, height: int, width: int, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(n, 4) float32 boxes on an image of this size, places in the things, scores; best first."""
    logits, shapes = centres[:-4], centres[-4:]
    best = logits.max(0, initial=-np.inf).ravel()  # a model may have no things
    cells = np.flatnonzero(best > np.log(threshold / (1 - threshold)))
    cells = cells[np.argsort(-best[cells], kind="stable")[:MOST_CANDIDATES]]
    rows, columns = np.divmod(cells, logits.shape[2])
    kinds = logits[:, rows, columns].argmax(0) if len(cells) else cells
    scores = 1 / (1 + np.exp(-best[cells]))
    boxes = _boxes(shapes, rows, columns, height, width)
    kept = _merge(boxes, scores)[:MOST_OBJECTS]
    kept = kept[~_is_own_car(boxes[kept], height, width)]
    return boxes[kept], kinds[kept], scores[kept]


def _is_own_car(boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    """Anything else that is so wide and so near would rise above the horizon."""
    x1, y1, x2, y2 = boxes.T
    return (x2 - x1 > 0.6 * width) & (y1 > 0.55 * height) & (y2 > 0.85 * height)


@kernel
def _boxes(
    shapes: np.ndarray, rows: np.ndarray, columns: np.ndarray, height: int, width: int
) -> np.ndarray:
    boxes = np.empty((len(rows), 4), np.float32)
    for n in range(len(rows)):
        for axis, cell, limit in ((0, columns[n], width), (1, rows[n], height)):
            scale = limit / (STRIDE * shapes.shape[2 - axis])
            side = (
                scale * PRIOR_SIDE * np.exp(min(max(shapes[2 + axis, rows[n], columns[n]], -3), 4))
            )
            centre = (cell + 0.5) * STRIDE * scale + shapes[axis, rows[n], columns[n]] * side
            boxes[n, axis] = min(max(centre - side / 2, 0), limit - 1)
            boxes[n, axis + 2] = max(min(centre + side / 2, limit), boxes[n, axis] + 1)
    return boxes


@kernel
def _merge(boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each best box absorbs those that overlap it, and moves to their weighted mean."""
    kept = np.ones(len(boxes), np.bool_)
    total = np.empty(4)
    for best in range(len(boxes)):
        if not kept[best]:
            continue
        total[:], mass = 0, 0.0
        for other in range(best, len(boxes)):
            shared = overlap(boxes[best], boxes[other]) if kept[other] else 0.0
            if shared > SAME_OBJECT:
                kept[other] = other == best
                weight = (scores[other] * shared) ** 2
                mass += weight
                for edge in range(4):
                    total[edge] += weight * boxes[other, edge]
        for edge in range(4):
            boxes[best, edge] = total[edge] / mass
    return np.flatnonzero(kept)
