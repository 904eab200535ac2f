"""Features computed on some frames only, and carried along the flow to those between."""

from collections.abc import Callable

import cv2
import numpy as np

from ..jit import kernel
from .flow import carried


class KeyFrames:
    """A new key frame comes when the last is `age` seconds old, or when `drift` has built up.

    Drift is the mean distrust of the flow, summed over frames: fast or busy scenes get more key
    frames, and a cut always gets one.
    """

    def __init__(
        self, compute: Callable[[np.ndarray], np.ndarray], age: float, drift: float
    ) -> None:
        self._compute, self._most_age, self._most_drift = compute, age, drift
        self._features = np.empty(0)
        self._time = self._drift = 0.0
        self._to_key: np.ndarray | None = None

    def step(
        self, time: float, image: np.ndarray, flow: np.ndarray | None, trust: np.ndarray | None
    ) -> np.ndarray:
        """(H/8, W/8, features) float32 for this image."""
        if flow is not None and trust is not None and self._features.size:
            self._drift += 1 - cv2.mean(trust)[0] / 255
            if self._drift < self._most_drift and 0 <= time - self._time < self._most_age:
                self._to_key = flow if self._to_key is None else flow + carried(self._to_key, flow)
                return warp(self._features, self._to_key)
        self._features = self._compute(image)
        self._time, self._drift, self._to_key = time, 0.0, None
        return self._features


@kernel
def warp(features: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Sample (h, w, c) features bilinearly, along a flow of twice their resolution."""
    height, width, channels = features.shape
    moved = np.empty_like(features)
    for y in range(height):
        for x in range(width):
            step_x = step_y = np.float32(0)
            for row in range(2 * y, 2 * y + 2):
                for column in range(2 * x, 2 * x + 2):
                    step_x += flow[row, column, 0]
                    step_y += flow[row, column, 1]
            from_x = min(max(x + step_x / 8, 0), width - 1)
            from_y = min(max(y + step_y / 8, 0), height - 1)
            left, top = min(int(from_x), width - 2), min(int(from_y), height - 2)
            across, down = np.float32(from_x - left), np.float32(from_y - top)
            a, b = features[top, left], features[top, left + 1]
            c, d = features[top + 1, left], features[top + 1, left + 1]
            out = moved[y, x]
            for channel in range(channels):
                upper = a[channel] + across * (b[channel] - a[channel])
                lower = c[channel] + across * (d[channel] - c[channel])
                out[channel] = upper + down * (lower - upper)
    return moved
