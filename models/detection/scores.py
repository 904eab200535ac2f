"""From a search's raw scores to probabilities, and to one box for each object."""

import cv2
import numpy as np

from ...stream.messages import NAT
from ..boxes import overlap
from ..jit import kernel
from .places import log_prior

CUES = 3
SAME_OBJECT = 0.35  # the overlap from which two boxes are of one object
PART = 0.7  # the share of a box inside a better one from which it is a part of that
NEUTRAL_BELIEF = 0.25  # about what a box holds that is as often right as wrong
LEAST_BELIEF = 0.01  # so that a sure box outlives a unary that misses its object

_ODDS = np.exp(-np.arange(256, dtype=np.float32) / NAT)


def cues(places: np.ndarray, boxes: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """(n, CUES): what a box's log odds of being right are linear in."""
    return np.stack([raw, log_prior(places, boxes), np.ones(len(raw))], 1)


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def beliefs(costs: np.ndarray) -> np.ndarray:
    """(classes, h, w) float32 probabilities from a unary's costs."""
    odds = _ODDS[costs]
    return odds / odds.sum(0)


def support(belief: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The mean of (h, w) beliefs inside each box, which is in shares of the frame's sides."""
    sums = cv2.integral(belief, sdepth=cv2.CV_64F)

    def up_to(x: np.ndarray, y: np.ndarray) -> np.ndarray:  # part cells count in part
        i, j = np.minimum(y.astype(int), len(sums) - 2), np.minimum(x.astype(int), len(sums[0]) - 2)
        upper = sums[i, j] + (x - j) * (sums[i, j + 1] - sums[i, j])
        lower = sums[i + 1, j] + (x - j) * (sums[i + 1, j + 1] - sums[i + 1, j])
        return upper + (y - i) * (lower - upper)

    x1, y1, x2, y2 = (boxes * np.tile(belief.shape[::-1], 2)).T
    total = up_to(x2, y2) - up_to(x1, y2) - up_to(x2, y1) + up_to(x1, y1)
    return total / np.maximum((x2 - x1) * (y2 - y1), 1e-6)


def rescored(log_odds: np.ndarray, believed: np.ndarray) -> np.ndarray:
    """Bayes's rule, taking the unary's mean belief in a box as a second, independent witness."""
    return log_odds + np.log((believed + LEAST_BELIEF) / NEUTRAL_BELIEF)


def distinct(boxes: np.ndarray, scores: np.ndarray, most: int) -> np.ndarray:
    """Non-maximum suppression: the indices of up to `most` boxes, best first."""
    order = np.argsort(-scores, kind="stable")
    return order[_unsuppressed(boxes[order].astype(np.float32), most)]


@kernel
def _unsuppressed(boxes: np.ndarray, most: int) -> np.ndarray:
    kept, count = np.empty(most, np.int64), 0
    for i in range(len(boxes)):
        box, alone = boxes[i], count < most
        for j in range(count if alone else 0):
            other = boxes[kept[j]]
            width = max(min(box[2], other[2]) - max(box[0], other[0]), 0)
            height = max(min(box[3], other[3]) - max(box[1], other[1]), 0)
            inside = width * height > PART * (box[2] - box[0]) * (box[3] - box[1])
            alone &= not inside and overlap(box, other, 0.0) < SAME_OBJECT
        if alone:
            kept[count] = i
            count += 1
    return kept[:count]
