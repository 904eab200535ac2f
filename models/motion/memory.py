"""The CRF's term in time: what earlier frames say about this one, where the images agree."""

from typing import NamedTuple

import cv2
import numpy as np

from ...stream.messages import FLOW_CELL
from ..jit import kernel
from .warps import resized_flow, warp_labels, warp_planes

# Resampling blurs, and poles would fade. Sharpening follows the blur, which is none at rest: the
# blend feeds on itself, so with any fixed amount a still scene would break into a chequerboard.
SHARPEN = 1.6
MOST_SHARE = 0.6  # that keeps the feedback's gain below 1
# Edges never match exactly, and are where labels flicker: so middling trust counts for much.
_WEIGHTS = np.sqrt(np.linspace(0, 1, 256, dtype=np.float32))
ON_OBJECTS = 0.55  # the most weight inside a box: objects move in ways that a coarse flow misses


class Recalled(NamedTuple):
    costs: np.ndarray  # this frame's unary, blended with the earlier ones
    previous: np.ndarray | None  # (H, W) uint8: the last labelling, moved here
    hold: np.ndarray | None  # (H/4, W/4) uint8: the cost of differing from it


class Memory:
    """At full trust, `share` of the evidence is the past's, and changing a label costs `hold`."""

    def __init__(self, share: float, hold: float) -> None:
        self._share, self._hold = share, hold
        self._past: tuple[np.ndarray, np.ndarray] | None = None

    def recall(
        self,
        costs: np.ndarray,
        flow: np.ndarray | None,
        trust: np.ndarray | None,
        boxes: np.ndarray,
    ) -> Recalled:
        if self._past is None or flow is None or trust is None:
            return Recalled(costs, None, None)
        past_costs, past_labels = self._past
        previous = warp_labels(past_labels, flow)
        weights = cv2.LUT(trust, _WEIGHTS)
        for x1, y1, x2, y2 in (boxes / FLOW_CELL + (0, 0, 1, 1)).astype(int).tolist():
            inside = weights[y1:y2, x1:x2]
            np.minimum(inside, ON_OBJECTS, out=inside)
        hold = cv2.convertScaleAbs(weights, alpha=self._hold)
        if self._share:
            size = costs.shape[:0:-1]
            steps = resized_flow(flow, size)
            shares = cv2.resize(weights, size) * np.float32(self._share)
            costs = _blended(costs, warp_planes(past_costs, steps), steps, shares)
        return Recalled(costs, previous, hold)

    def keep(self, costs: np.ndarray, labels: np.ndarray) -> None:
        self._past = costs, labels


@kernel
def _blended(now: np.ndarray, past: np.ndarray, flow: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each cell takes its share of the past, sharpened to undo the blur of resampling it."""
    classes, height, width = now.shape
    blend, costs = now.copy(), np.empty((classes, width - 2), np.float32)
    least, amounts = np.empty(width - 2, np.float32), np.empty((2, width - 2), np.float32)
    for y in range(1, height - 1):
        share = shares[y, 1:]
        for x in range(width - 2):
            least[x] = np.inf
            for axis in range(2):
                part = flow[y, x + 1, axis] - np.floor(flow[y, x + 1, axis])
                amounts[axis, x] = SHARPEN * part * (1 - part)
        for label in range(classes):
            new, cost = now[label, y, 1:], costs[label]
            above, old, below = past[label, y - 1, 1:], past[label, y], past[label, y + 1, 1:]
            for x in range(width - 2):
                twice = old[x + 1] + old[x + 1]
                sharp = old[x + 1] + amounts[0, x] * (twice - old[x] - old[x + 2])
                sharp += amounts[1, x] * (twice - above[x] - below[x])
                cost[x] = np.float32(new[x]) + share[x] * (sharp - np.float32(new[x]))
                least[x] = min(least[x], cost[x])
        for label in range(classes):
            cost, out = costs[label], blend[label, y, 1:]
            for x in range(width - 2):
                out[x] = np.int32(min(cost[x] - least[x] + np.float32(0.5), np.float32(255)))
    return blend
