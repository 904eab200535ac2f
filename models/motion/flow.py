"""Optical flow between consecutive frames, and how far to trust it."""

import cv2
import numpy as np

from ...stream.messages import FLOW_CELL
from .lucas_kanade import estimate, pyramid
from .warps import warp_planes

# Images are scaled to this mean local contrast, so that dusk and noon are judged alike.
CONTRAST, LEAST_CONTRAST = 6, 2
BLACK = 2  # grey levels
AGREE, DISAGREE = 3, 14  # mismatches that leave full trust, and none
RAGGED = 10  # the mismatch that a step counts as, for each cell that it strays from those around it
# Mean trusts. Below SURE any match may be chance, below DOUBT none counts, and below CUT the two
# frames are taken to be unrelated.
CUT, DOUBT, SURE = 0.5, 0.68, 0.8
_TRUST = np.interp(np.arange(256), [AGREE, DISAGREE], [255, 0]).astype(np.uint8)


class Flow:
    def __init__(self) -> None:
        self._before: np.ndarray | None = None

    def step(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """Each cell's step to the previous image, and the trust in it; None after a cut."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        for _ in range(FLOW_CELL // 2):  # halving is OpenCV's fast path
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        earlier, self._before = self._before, grey
        if earlier is None or earlier.shape != grey.shape:
            return None, None
        shown = _between_bars(cv2.max(grey, earlier))
        new, old = grey[shown], earlier[shown]
        gain = CONTRAST / max(cv2.mean(cv2.absdiff(new, cv2.blur(new, (5, 5))))[0], LEAST_CONTRAST)
        changes = np.sort(new[::4, ::4].astype(np.int16) - old[::4, ::4], axis=None)
        exposure = np.float32(changes[len(changes) // 2])
        now, before = pyramid(grey * np.float32(gain)), pyramid((earlier + exposure) * gain)
        rough = estimate(now, before)
        flow = cv2.medianBlur(rough, 5)
        mismatch = cv2.absdiff(now[-1], warp_planes(before[-1][None], flow)[0])
        # A ragged flow can make almost any two images match.
        strays = cv2.absdiff(rough, cv2.blur(rough, (7, 7)))
        doubt = cv2.scaleAdd(strays[..., 0] + strays[..., 1], RAGGED, cv2.blur(mismatch, (3, 3)))
        trust = cv2.LUT(cv2.convertScaleAbs(doubt), _TRUST)
        overall = cv2.mean(trust[shown])[0] / 255
        if overall < CUT:
            return None, None
        belief = min(max((overall - DOUBT) / (SURE - DOUBT), 0), 1)
        return flow, cv2.convertScaleAbs(trust, alpha=belief)


def _between_bars(grey: np.ndarray) -> tuple[slice, slice]:
    """Black bars match in any two frames, and would hide a cut."""
    x, y, width, height = cv2.boundingRect((grey > BLACK).view(np.uint8))
    return (slice(y, y + height), slice(x, x + width)) if width else (slice(None), slice(None))
