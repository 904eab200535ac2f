"""The last frame's masks. Being scaled to their boxes, they suit a box that has barely moved."""

import numpy as np

from ..boxes import overlaps
from .windows import BOX

SAME_BOX = 0.8  # intersection over union


class RecentMasks:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.forget()

    def forget(self) -> None:
        self.keep(
            np.empty((0, 4), np.float32),
            np.empty(0),
            np.empty((0, BOX, BOX), np.uint8),
            np.empty(0),
        )

    def keep(
        self, boxes: np.ndarray, classes: np.ndarray, masks: np.ndarray, made: np.ndarray
    ) -> None:
        self._boxes, self._classes, self._masks, self._made = boxes, classes, masks, made

    def lend(
        self, boxes: np.ndarray, classes: np.ndarray, time: float, masks: np.ndarray
    ) -> np.ndarray:
        """Fill in those of `masks` that are at hand. Gives when each was made, or NaN."""
        made = np.full(len(boxes), np.nan)
        usable = (classes[:, None] == self._classes) & (np.abs(time - self._made) < self._seconds)
        new, old = np.nonzero(usable & (overlaps(boxes, self._boxes) > SAME_BOX))
        masks[new], made[new] = self._masks[old], self._made[old]
        return made
