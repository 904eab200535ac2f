"""The CRF's term in time: what earlier frames say about this one, where the images agree."""

from typing import NamedTuple

import cv2
import numpy as np

from ..jit import kernel
from .warps import resized_flow, warp_labels, warp_planes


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
        self, costs: np.ndarray, flow: np.ndarray | None, trust: np.ndarray | None
    ) -> Recalled:
        if self._past is None or flow is None or trust is None:
            return Recalled(costs, None, None)
        past_costs, past_labels = self._past
        previous = warp_labels(past_labels, flow)
        hold = cv2.convertScaleAbs(trust, alpha=self._hold / 255)
        if self._share:
            size = costs.shape[:0:-1]
            past_costs = warp_planes(past_costs, resized_flow(flow, size))
            costs = _blended(costs, past_costs, cv2.resize(trust, size), self._share)
        return Recalled(costs, previous, hold)

    def keep(self, costs: np.ndarray, labels: np.ndarray) -> None:
        self._past = costs, labels


@kernel
def _blended(now: np.ndarray, past: np.ndarray, trust: np.ndarray, share: float) -> np.ndarray:
    blend = np.empty_like(now)
    trusts, scale = trust.ravel(), np.float32(share / 255)
    for label in range(len(now)):
        new, old, out = now[label].ravel(), past[label].ravel(), blend[label].ravel()
        for i in range(len(out)):
            cost = np.float32(new[i])
            out[i] = np.int32(cost + scale * trusts[i] * (old[i] - cost) + np.float32(0.5))
    return blend
