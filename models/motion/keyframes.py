"""Features computed on some frames only, and carried along the flow to those between."""

from collections.abc import Callable

import cv2
import numpy as np

from .warps import resized_flow, warp_features

SLOW = 0.055  # seconds between frames: a source this slow leaves time for every one to be a key
MOST_UNEXPLAINED = 0.025  # of the image, as when a car has jumped in a scene that stands still


class KeyFrames:
    """A frame is a key frame if the last is `age` seconds old, or if the flow is in doubt.

    Doubt is one less the mean trust, and may reach `doubt`: fast or busy scenes get more key
    frames, and a cut always gets one.
    """

    def __init__(
        self, compute: Callable[[np.ndarray], np.ndarray], age: float, doubt: float
    ) -> None:
        self._compute, self._most_age, self._least_trust = compute, age, 255 * (1 - doubt)
        self.forget()

    def forget(self) -> None:
        self._features = self._to_key = np.empty(0)
        self._time = self._last_time = -np.inf
        self._period = np.inf

    def step(
        self, time: float, image: np.ndarray, flow: np.ndarray | None, trust: np.ndarray | None
    ) -> np.ndarray:
        """(H/8, W/8, features) float32 for this image."""
        # The shortest step, since a live run that skips frames has no time to spare.
        if time > self._last_time:
            self._period = min(self._period, time - self._last_time)
        self._last_time = time
        if (
            flow is None
            or trust is None
            or self._period > SLOW
            or not 0 < time - self._time < self._most_age
            or cv2.mean(trust)[0] < self._least_trust
            or _unexplained(trust) > MOST_UNEXPLAINED
        ):
            self._features, self._time = self._compute(image), time
            self._to_key = np.zeros((*self._features.shape[:2], 2), np.float32)
            return self._features
        # Steps are chained, so that the features are resampled, and blurred, only once.
        step = resized_flow(flow, self._features.shape[1::-1])
        self._to_key = step + warp_features(self._to_key, step)
        return warp_features(self._features, self._to_key)


def _unexplained(trust: np.ndarray) -> float:
    """The share of cells amid others of little trust, which spares the rims of moving things."""
    return np.count_nonzero(cv2.dilate(trust, np.ones((3, 3), np.uint8)) < 64) / trust.size
