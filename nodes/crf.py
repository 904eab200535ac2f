"""The CRF: one energy settles every pixel's class, which detections stand, and their pixels."""

from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np

from ..models.crf.expansion import CYCLES
from ..models.crf.labelling import Weights, build_energy, label
from ..models.crf.objects import NO_FIGURES
from ..models.folder import Model
from ..stream.messages import Figures, Frame, Scene, Unary

JPEG_BLACK = 32  # compression leaves specks up to about this bright beside an edge


class Crf:
    class Settings(Weights, frozen=True):
        cycles: Annotated[int, msgspec.Meta(ge=1)] = CYCLES
        ignore: str | None = None  # a mask image: what it marks stays unlabelled
        confidence: bool = False

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings = settings
        self._mask = None if settings.ignore is None else _read_mask(Path(settings.ignore))
        self._scaled_mask = self._mask

    def warm_up(self) -> None:
        # Noise, so that the solver has moves to make and to revisit.
        random = np.random.default_rng(0)
        image = random.integers(0, 256, (16, 16, 3), np.uint8)
        energy = build_energy(image, random.integers(0, 16, (3, 4, 4), np.uint8), Weights())
        cycles, confidence = self._settings.cycles, self._settings.confidence
        label(energy, NO_FIGURES.detections, cycles=cycles, confidence=confidence)

    def step(self, frame: Frame, unary: Unary, figures: Figures) -> Scene:
        settings = self._settings
        labels, instances, objects, confidence = label(
            build_energy(frame.image, unary.costs, settings, figures),
            figures.detections,
            cycles=settings.cycles,
            ignored=self._ignored(*frame.image.shape[:2]),
            confidence=settings.confidence,
        )
        tracks = np.arange(len(objects.scores), dtype=np.int64)
        return Scene(labels, instances, objects, tracks, confidence)

    def _ignored(self, height: int, width: int) -> np.ndarray | None:
        if self._mask is None or self._scaled_mask is None:
            return None
        if self._scaled_mask.shape != (height, width):
            marks = self._mask * np.uint8(255)
            self._scaled_mask = (
                cv2.resize(marks, (width, height), interpolation=cv2.INTER_AREA) > 127
            )
        return self._scaled_mask


def _read_mask(path: Path) -> np.ndarray:
    """(h, w) bool: the opaque pixels that are not black, or all of them on a clear layer."""
    from PIL import ImageOps  # only a mask needs Pillow

    from ..stream.video.stills import _opened

    with _opened(path) as image:
        black = JPEG_BLACK if image.format in ("JPEG", "MPO") else 0
        pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    alpha = pixels[..., 3]
    opaque = alpha > alpha.max() // 2
    marked = opaque & (pixels[..., :3].max(axis=2) > black)
    # Black paint on a transparent layer can only mean the painted region.
    return marked if marked.any() or opaque.all() else opaque
