"""Optical flow between consecutive frames, and how far to trust it."""

from functools import lru_cache

import cv2
import numpy as np

CELL = 4  # working pixels
AGREE, DISAGREE = 3, 14  # grey levels of difference: full trust, and none
CUT = 0.6  # below this mean trust, the frames are unrelated
_TRUST = np.interp(np.arange(256), [AGREE, DISAGREE], [255, 0]).astype(np.uint8)


class Flow:
    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._previous: np.ndarray | None = None

    def step(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
        """Each cell's step to the previous image, and the trust in it; None after a cut."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        for _ in range(2):  # halving is OpenCV's fast path
            grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        previous, self._previous = self._previous, grey
        if previous is None or previous.shape != grey.shape or min(grey.shape) < 16:
            return None, None
        flow = self._search.calc(grey, previous, None)  # pyright: ignore[reportCallIssue, reportArgumentType]
        difference = cv2.absdiff(grey, carried(previous, flow))
        trust = cv2.LUT(cv2.blur(difference, (3, 3)), _TRUST)
        return (flow, trust) if cv2.mean(trust)[0] >= 255 * CUT else (None, None)


def carried(cells: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """The previous frame's (h, w) or (h, w, up to 4) values, moved to where they are now."""
    origins = flow + _grid(*flow.shape[:2])
    return cv2.remap(cells, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # pyright: ignore[reportCallIssue, reportArgumentType]


@lru_cache(maxsize=4)
def _grid(height: int, width: int) -> np.ndarray:
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
