"""Optical flow between consecutive frames, and how far to trust it."""

import cv2
import numpy as np

from .lucas_kanade import estimate, pyramid
from .warps import CELL, warp_planes

AGREE, DISAGREE = 3, 14  # grey levels of difference: full trust, and none
# Mean trust: below the first, the frames are unrelated; up to the second, any match may be chance.
CUT, SURE = 0.55, 0.8
_TRUST = np.interp(np.arange(256), [AGREE, DISAGREE], [255, 0]).astype(np.uint8)


class Flow:
    def __init__(self) -> None:
        self._before: list[np.ndarray] = []

    def step(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """Each cell's step to the previous image, and the trust in it; None after a cut."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        for _ in range(CELL // 2):  # halving is OpenCV's fast path
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        now = pyramid(grey)
        before, self._before = self._before, now
        if not before or before[-1].shape != grey.shape:
            return None, None
        flow = estimate(now, before)
        mismatch = cv2.absdiff(now[-1], warp_planes(before[-1][None], flow)[0])
        trust = cv2.LUT(cv2.convertScaleAbs(cv2.blur(mismatch, (3, 3))), _TRUST)
        belief = (cv2.mean(trust)[0] / 255 - CUT) / (SURE - CUT)
        if belief <= 0:
            return None, None
        return flow, cv2.convertScaleAbs(trust, alpha=min(belief, 1) ** 2)
