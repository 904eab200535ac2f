"""A frame's pixels as they were decoded, and the cheapest way from them to what is needed.

Both kinds give `size` (upright, in stored pixels), `shown` (the same in square pixels),
`rgb(width, height)` and `i420()`.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

Size = tuple[int, int]  # width, height


class Colours(NamedTuple):
    """How YUV codes RGB: the shares of red and blue in luma, and the range."""

    red: float = 0.299
    blue: float = 0.114
    full_range: bool = False


I420_COLOURS = Colours()  # BT.601 in limited range, as OpenCV takes I420 to be


class Orientation(NamedTuple):
    """What turns a stored frame upright, in order."""

    transpose: bool = False
    mirror: bool = False
    flip: bool = False

    def turn(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size

    def apply(self, image: np.ndarray) -> np.ndarray:
        image = cv2.transpose(image) if self.transpose else image
        image = cv2.flip(image, 1) if self.mirror else image
        return cv2.flip(image, 0) if self.flip else image


@dataclass(frozen=True, slots=True)
class Rgb:
    image: np.ndarray  # (H, W, 3) uint8, upright
    pixel_aspect: float = 1  # a pixel's width over its height

    @property
    def size(self) -> Size:
        return self.image.shape[1], self.image.shape[0]

    @property
    def shown(self) -> Size:
        return _squared(self.size, self.pixel_aspect)

    def rgb(self, width: int, height: int) -> np.ndarray:
        return resize(self.image, (width, height))

    def i420(self) -> np.ndarray:
        return cv2.cvtColor(_even(self.rgb(*self.shown)), cv2.COLOR_RGB2YUV_I420)


@dataclass(frozen=True, slots=True)
class Yuv:
    planes: tuple[np.ndarray, ...]  # uint8 Y, U and V as stored, with any chroma subsampling
    colours: Colours
    orientation: Orientation
    pixel_aspect: float = 1  # an upright pixel's width over its height

    @property
    def size(self) -> Size:
        height, width = self.planes[0].shape
        return self.orientation.turn((width, height))

    @property
    def shown(self) -> Size:
        return _squared(self.size, self.pixel_aspect)

    def rgb(self, width: int, height: int) -> np.ndarray:
        """Scaled first, so that colours are converted at the smaller size."""
        return cv2.cvtColor(self._i420((width, height)), cv2.COLOR_YUV2RGB_I420)[:height, :width]

    def i420(self) -> np.ndarray:
        return self._i420(self.shown)

    def _i420(self, size: Size) -> np.ndarray:
        y = _even(self._upright(self.planes[0], size))
        height, width = y.shape
        u, v = (self._upright(plane, (width // 2, height // 2)) for plane in self.planes[1:])
        if self.colours != I420_COLOURS:
            y, u, v = _recode(y, u, v, self.colours)
        packed = np.empty((height * 3 // 2, width), np.uint8)
        for target, plane in zip(i420_planes(packed), (y, u, v), strict=True):
            target[:] = plane
        return packed

    def _upright(self, plane: np.ndarray, size: Size) -> np.ndarray:
        return self.orientation.apply(resize(plane, self.orientation.turn(size)))


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Scale without skipping pixels. By 2, 3, 4 or 6 this is the area mean, and several times
    as fast as OpenCV's own for 3."""
    while (now := (image.shape[1], image.shape[0])) != size:
        ratios = [old / new for old, new in zip(now, size, strict=True)]
        if max(ratios) >= 4:
            halved = [(old + 1) // 2 if r >= 4 else old for old, r in zip(now, ratios, strict=True)]
            image = cv2.resize(image, halved)
        elif max(ratios) > 2:
            image = cv2.resize(cv2.blur(image, [3 if r > 2 else 1 for r in ratios]), size)
        else:
            image = cv2.resize(image, size)
    return image


def i420_planes(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Views of the Y, U and V planes of a (3 H / 2, W) array."""
    height, width = packed.shape[0] * 2 // 3, packed.shape[1]
    u, v = packed[height:].reshape(2, height // 2, width // 2)
    return packed[:height], u, v


@cache
def rgb_to_yuv(colours: Colours = I420_COLOURS) -> np.ndarray:
    """The (4, 4) affine map from 8-bit R, G, B, 1 to Y, U, V, 1 (ITU-T H.273)."""
    red, blue, full_range = colours
    luma = np.array([red, 1 - red - blue, blue])
    u, v = ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)
    black, contrast, chroma = (0, 1, 1) if full_range else (16, 219 / 255, 224 / 255)
    return np.array(
        [[*luma * contrast, black], [*u * chroma, 128], [*v * chroma, 128], [0, 0, 0, 1]]
    )


def _recode(y: np.ndarray, u: np.ndarray, v: np.ndarray, colours: Colours) -> list[np.ndarray]:
    """4:2:0 planes in I420_COLOURS. Greys stay grey, so the new chroma needs no luma."""
    to_y, to_u, to_v, _ = rgb_to_yuv() @ np.linalg.inv(rgb_to_yuv(colours))
    neutral = 128 * (to_y[1] + to_y[2])
    tint = cv2.addWeighted(u, to_y[1], v, to_y[2], 128 - neutral)
    y = cv2.addWeighted(y, to_y[0], cv2.resize(tint, y.shape[::-1]), 1, to_y[3] + neutral - 128)
    return [y, *(cv2.addWeighted(u, row[1], v, row[2], row[3]) for row in (to_u, to_v))]


def _squared(size: Size, pixel_aspect: float) -> Size:
    width, height = size
    return round(width * max(pixel_aspect, 1)), round(height / min(pixel_aspect, 1))


def _even(image: np.ndarray) -> np.ndarray:
    down, right = image.shape[0] % 2, image.shape[1] % 2
    if down or right:
        return cv2.copyMakeBorder(image, 0, down, 0, right, cv2.BORDER_REPLICATE)
    return image
