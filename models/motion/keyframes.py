"""Features computed on some frames only, and carried along the flow to those between."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from .warps import warp_features


class KeyFrames:
    """A new key frame comes when the last is `age` seconds old, or when `drift` has built up.

    Drift is the mean distrust of the flow, added in quadrature over frames: fast or busy scenes
    get more key frames, and a cut always gets one.
    """

    def __init__(
        self, compute: Callable[[np.ndarray], np.ndarray], age: float, drift: float
    ) -> None:
        self._compute, self._most_age, self._most_drift = compute, age, drift
        self._features = np.empty(0)
        self._time = self._drift = 0.0
        self._to_key = np.empty(0)

    def step(
        self, time: float, image: np.ndarray, flow: np.ndarray | None, trust: np.ndarray | None
    ) -> np.ndarray:
        """(H/8, W/8, features) float32 for this image."""
        if flow is not None and trust is not None and self._features.size:
            self._drift = math.hypot(self._drift, 1 - cv2.mean(trust)[0] / 255)
            if self._drift < self._most_drift and 0 <= time - self._time < self._most_age:
                # Steps are chained, so that the features are resampled, and blurred, only once.
                step = cv2.resize(flow, self._features.shape[1::-1]) / 2
                self._to_key = step + warp_features(self._to_key, step)
                return warp_features(self._features, self._to_key)
        self._features = self._compute(image)
        self._time, self._drift = time, 0.0
        self._to_key = np.zeros((*self._features.shape[:2], 2), np.float32)
        return self._features
