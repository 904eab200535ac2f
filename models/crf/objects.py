"""Detections as cliques (eqs. 3 to 7); which of them survive a labelling, and their pixels."""

import numpy as np

from ...stream.messages import Detections, Figures
from ..jit import kernel
from .energy import Hypotheses

MOST_OBJECTS = 255
FEWEST_PIXELS = 4
LEAST_FILL = 0.04  # of its box, for an object
CENTRE_CLAIM = 192  # what lying at a box's centre is worth, beside 255 p(figure)

NO_FIGURES = Figures(
    Detections(np.empty((0, 4), np.float32), np.empty(0, np.uint8), np.empty(0, np.float32)),
    np.empty((0, 4), np.int32),
    np.empty(0, np.uint8),
)


def detection_cliques(
    figures: Figures, shape: tuple[int, int, int], weight: float, threshold: float, tolerance: float
) -> Hypotheses:
    """theta = weight max(0, H_d - H_t) / (1 - H_t), w_i = p(figure) and Q = tolerance P.

    `shape` is (classes, H, W). `weight` is in the unary's unit.
    """
    classes, height, width = shape
    windows, detections = figures.windows.astype(np.int64), figures.detections
    starts = [0]
    for x1, y1, x2, y2 in windows.tolist():
        if not (0 <= x1 < x2 <= width and 0 <= y1 < y2 <= height):
            raise ValueError(f"window {x1, y1, x2, y2} is empty or outside {width}x{height} pixels")
        starts.append(starts[-1] + (x2 - x1) * (y2 - y1))
    if starts[-1] != figures.masks.size or len(windows) != len(detections.classes):
        raise ValueError("figures must have one window a detection, and masks that fill them")
    if detections.classes.max(initial=0) >= classes:
        raise ValueError(f"a detection's class is not among the unary's {classes}")
    strengths = np.maximum(detections.scores.astype(np.float64) - threshold, 0) / (1 - threshold)
    masks, bounds = np.require(figures.masks, np.uint8, ["C", "W"]), np.array(starts, np.int64)
    return Hypotheses(
        windows,
        bounds[:-1],
        masks,
        detections.classes.astype(np.uint8),
        (weight * strengths + 0.5).astype(np.int64),
        (tolerance * _mask_totals(masks, bounds) * (strengths > 0)).astype(np.int64),
    )


def find_objects(
    hypotheses: Hypotheses, detections: Detections, labels: np.ndarray
) -> tuple[np.ndarray, Detections]:
    """The detections with x_d = 1 in eq. 3 that own some pixels, and the (H, W) uint8 owners."""
    survives = weight_off(hypotheses, labels, -1) < hypotheses.limits
    survivors = np.flatnonzero(survives)
    boxes = detections.boxes.astype(np.float32)
    sides = boxes[:, 2:] - boxes[:, :2]
    needed = np.maximum(LEAST_FILL * sides[:, 0] * sides[:, 1], FEWEST_PIXELS)
    while True:
        kept = survivors[:MOST_OBJECTS]
        instances, sizes = _share_pixels(hypotheses, boxes, kept, labels)
        starved = np.flatnonzero(sizes < needed[kept])
        if not len(starved):
            return instances, Detections(
                boxes[kept], detections.classes[kept], detections.scores[kept]
            )
        survivors = np.delete(survivors, starved)


@kernel
def _mask_totals(masks: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """P of eq. 5."""
    totals = np.empty(len(bounds) - 1, np.int64)
    for d in range(len(totals)):
        mask, total = masks[bounds[d] : bounds[d + 1]], 0
        for i in range(len(mask)):
            total += np.int64(mask[i])
        totals[d] = total
    return totals


@kernel
def weight_off(hypotheses: Hypotheses, labels: np.ndarray, spared: int) -> np.ndarray:
    """P - f_k of eqs. 5 to 7 for each detection's class, not counting pixels labelled `spared`."""
    windows, starts, masks, classes, _, _ = hypotheses
    weights = np.zeros(len(windows), np.int64)
    for d in range(len(windows)):
        x1, y1, x2, y2 = windows[d, 0], windows[d, 1], windows[d, 2], windows[d, 3]
        own = classes[d]
        other = own if spared < 0 else np.uint8(spared)
        for y in range(y1, y2):
            row, mask = labels[y, x1:x2], masks[starts[d] + (y - y1) * (x2 - x1) :]
            total = np.uint32(0)
            for x in range(len(row)):
                total = np.uint32(total + mask[x] * ((row[x] != own) & (row[x] != other)))
            weights[d] += total
    return weights


@kernel
def _share_pixels(
    hypotheses: Hypotheses, boxes: np.ndarray, kept: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each pixel to the object of its class with the best claim; count each one's pixels.

    A claim is the figure probability plus nearness to the box's centre. It is positive all over
    the window, so that a weak mask leaves no hole.
    """
    windows, starts, masks, classes, _, _ = hypotheses
    instances = np.zeros(labels.shape, np.uint8)
    claims = np.empty(labels.shape, np.int16)  # read only where a pixel has an owner
    across = np.empty(labels.shape[1], np.int16)
    for index, d in enumerate(kept):
        x1, y1, x2, y2 = windows[d, 0], windows[d, 1], windows[d, 2], windows[d, 3]
        own, number = classes[d], np.uint8(index + 1)
        for x in range(x1, x2):
            across[x - x1] = _nearness(x, boxes[d, 0], boxes[d, 2])
        for y in range(y1, y2):
            row, mask = labels[y, x1:x2], masks[starts[d] + (y - y1) * (x2 - x1) :]
            owners, best = instances[y, x1:x2], claims[y, x1:x2]
            vertical = _nearness(y, boxes[d, 1], boxes[d, 3])
            for x in range(len(row)):
                claim, owner, rival = np.int16(mask[x] + across[x] + vertical), owners[x], best[x]
                wins = (row[x] == own) & ((owner == 0) | (claim > rival))
                owners[x] = number if wins else owner
                best[x] = claim if wins else rival
    sizes = np.zeros(len(kept), np.int64)
    for index, d in enumerate(kept):
        for y in range(windows[d, 1], windows[d, 3]):
            owners, count = instances[y, windows[d, 0] : windows[d, 2]], np.uint32(0)
            for x in range(len(owners)):
                count = np.uint32(count + (owners[x] == np.uint8(index + 1)))
            sizes[index] += count
    return instances, sizes


@kernel
def _nearness(pixel: int, low: float, high: float) -> np.int16:
    offset = (2 * pixel + 1 - low - high) / max(high - low, 1)
    return np.int16(CENTRE_CLAIM / 2 * (1 - min(offset * offset, 4)))
