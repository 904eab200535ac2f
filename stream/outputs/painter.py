"""Tints, boxes and a legend, painted straight onto I420 so that no frame turns to RGB and back."""

import cv2
import numpy as np

from ..messages import Scene
from ..video.pixels import i420_planes, resize, rgb_to_yuv
from .result import scale_map, scale_objects

OPACITY = 0.45
BLACK, WHITE, NEUTRAL = 16, 235, 128  # in limited-range YUV
SMALLEST_TEXT = 8  # pixels
LIGHT, BOLD = 300, 600  # always given, since OpenCV's default is the weight that it last drew
LEGEND_SHARE = 1 / 5  # of the height, at most

Colour = tuple[int, int, int]


class Painter:
    """Paints frames of any size onto a canvas of one size, whose sides are even."""

    def __init__(self, width: int, height: int, names: list[str], colours: list[Colour]) -> None:
        self._width, self._height, self._names = width, height, names
        palette = np.zeros((256, 3))
        palette[: len(colours)] = colours
        to_yuv = rgb_to_yuv()[:3]
        self._tints = np.rint(to_yuv[:, :3] @ palette.T + to_yuv[:, 3:]).astype(np.uint8)
        self._font = cv2.FontFace("sans")
        self._text_size = max(min(width, height) // 48, SMALLEST_TEXT + 2)
        self._legend = self._draw_legend(colours)

    def paint(self, yuv: np.ndarray, scene: Scene) -> np.ndarray:
        """A new I420 canvas with the frame in its middle, as large as fits."""
        canvas = np.empty((self._height * 3 // 2, self._width), np.uint8)
        sources = i420_planes(yuv)
        windows = self._windows(canvas, *sources[0].shape)
        for source, window, tint in zip(sources, windows, self._tints, strict=True):
            height, width = window.shape
            colour = scale_map(cv2.LUT(scene.labels, tint), width, height)
            cv2.addWeighted(
                resize(source, (width, height)), 1 - OPACITY, colour, OPACITY, 0, window
            )
        self._draw_objects(windows, scene)
        for plane, legend in zip(i420_planes(canvas), self._legend, strict=False):
            plane[-len(legend) :] = legend
        return canvas

    def _windows(self, canvas: np.ndarray, height: int, width: int) -> list[np.ndarray]:
        """The part of each plane that a frame fills. The rest is made black."""
        scale = min(self._width / width, self._height / height) / 2
        across, down = max(round(width * scale), 1), max(round(height * scale), 1)
        x, y = (self._width // 2 - across) // 2, (self._height // 2 - down) // 2
        if (2 * across, 2 * down) != (self._width, self._height):
            canvas[: self._height], canvas[self._height :] = BLACK, NEUTRAL
        return [
            plane[y * step : (y + down) * step, x * step : (x + across) * step]
            for plane, step in zip(i420_planes(canvas), (2, 1, 1), strict=True)
        ]

    def _draw_objects(self, planes: list[np.ndarray], scene: Scene) -> None:
        """Boxes lie on the chroma grid, so that their colour does not bleed."""
        height, width = planes[1].shape
        size = self._text_size
        line, tag_height = max(size // 15, 1), size * 2 // 3
        found = scale_objects(scene, width, height, self._names)
        for one, label in reversed(list(zip(found, scene.objects.classes, strict=True))):
            x1, y1, x2, y2 = (round(edge) for edge in one.box)
            text, top = str(one.track), max(y1 - tag_height, 0)
            tag_width = (len(text) + 1) * size * 3 // 10
            left = max(min(x1, width - tag_width), 0)
            bars = [
                (x1, y1, x2, y1 + line),
                (x1, max(y2 - line, 0), x2, y2),
                (x1, y1, x1 + line, y2),
                (max(x2 - line, 0), y1, x2, y2),
                (left, top, left + tag_width, top + tag_height),
            ]
            tint = self._tints[:, label]
            for plane, step, value in zip(planes, (2, 1, 1), tint, strict=True):
                for a, b, c, d in bars:
                    plane[b * step : d * step, a * step : c * step] = value
            origin = 2 * left + size // 4, 2 * top + size
            ink = BLACK if tint[0] > NEUTRAL else WHITE
            cv2.putText(planes[0], text, origin, [ink], self._font, size, BOLD)

    def _draw_legend(self, colours: list[Colour]) -> tuple[np.ndarray, ...]:
        """The planes of a strip for the canvas's foot; none where it could not be read."""
        for size in range(self._text_size, SMALLEST_TEXT - 1, -1):
            places, x, y, pitch = [], size, 0, 2 * (size - size // 8)
            for name in self._names:
                _, _, text, _ = cv2.getTextSize((0, 0), name, (0, 0), self._font, size, LIGHT)
                length = 5 * size // 2 + text
                if x > size and x + length > self._width:
                    x, y = size, y + pitch
                places.append((x, y + (pitch - size) // 2))
                x += length
            if y + pitch <= self._height * LEGEND_SHARE:
                strip = np.full((y + pitch, self._width, 3), 24, np.uint8)
                for name, colour, (x, y) in zip(self._names, colours, places, strict=True):
                    strip[y : y + size, x : x + size] = colour
                    origin = x + size * 7 // 5, y + size * 7 // 8
                    cv2.putText(strip, name, origin, (240, 240, 240), self._font, size, LIGHT)
                return i420_planes(cv2.cvtColor(strip, cv2.COLOR_RGB2YUV_I420))
        return ()
