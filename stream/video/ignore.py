"""The ignore mask: an image that marks the part of each frame to leave unlabelled."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from .stills import open_image

JPEG_BLACK = 32  # compression leaves specks up to about this bright beside an edge


class IgnoreMask:
    def __init__(self, path: Path) -> None:
        self._marked = self._scaled = _read(path)

    def at(self, height: int, width: int) -> np.ndarray:
        """(height, width) bool: the mask, stretched to a frame."""
        if self._scaled.shape != (height, width):
            marks = self._marked * np.uint8(255)
            self._scaled = cv2.resize(marks, (width, height), interpolation=cv2.INTER_AREA) > 127
        return self._scaled


def _read(path: Path) -> np.ndarray:
    """(h, w) bool: the opaque pixels that are not black, or all of them on a clear layer."""
    with open_image(path) as image:
        black = JPEG_BLACK if image.format in ("JPEG", "MPO") else 0
        pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    alpha = pixels[..., 3]
    opaque = alpha > alpha.max() // 2
    marked = opaque & (pixels[..., :3].max(axis=2) > black)
    # Black paint on a transparent layer can only mean the painted region.
    return marked if marked.any() or opaque.all() else opaque
