"""One decoded frame, at any size that is asked of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..errors import InputError
from .pixels import Rgb, Yuv

FPS = 30.0  # of frames that come with no timing
MAX_PIXELS = 8192 * 8192
MAX_ASPECT = 8


@dataclass(frozen=True, slots=True)
class Decoded:
    number: int  # the source's own frame number
    time: float  # seconds
    duration: float
    name: str  # the mask's stem
    pixels: Rgb | Yuv
    arrived: float | None = None  # a live frame's, on the monotonic clock
    packets: Callable[[], Any] | None = None  # takes what it was decoded from, for a recording

    @classmethod
    def from_array(cls, rgb: np.ndarray, number: int = 0, time: float = 0.0) -> Self:
        """A frame from an (H, W, 3) uint8 RGB array. It is copied: callers reuse buffers."""
        rgb = np.asarray(rgb)
        if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8:
            raise InputError(f"an image must be (H, W, 3) uint8 RGB, not {rgb.shape} {rgb.dtype}")
        check_size("the image", rgb.shape[1], rgb.shape[0])
        # A copy, since stages remember frames and a camera may reuse its buffer.
        return cls(number, time, 1 / FPS, numbered(number), Rgb(rgb.copy()))


def numbered(number: int) -> str:
    return f"{number:06d}"


def check_size(name: object, width: float, height: float) -> None:
    """Refuse a frame that is too large, or so thin that its working image would be."""
    size = f"{name} is {width:.0f}x{height:.0f}"
    if width * height > MAX_PIXELS:
        raise InputError(f"{size}: the limit is {MAX_PIXELS:,} pixels")
    if not 0 < max(width, height) <= MAX_ASPECT * min(width, height):
        raise InputError(f"{size}: neither side may be 0, or over {MAX_ASPECT} times the other")
