"""The CRF: one energy settles every pixel's class, which detections stand, and their pixels."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np

from ..models.crf.evidence import NAT
from ..models.crf.expansion import CYCLES
from ..models.crf.labelling import Nats, Weights, build_energy, label
from ..models.crf.objects import NO_FIGURES
from ..models.folder import Model
from ..models.motion.memory import MOST_SHARE, Memory
from ..models.motion.tracks import Tracker
from ..stream.messages import Figures, Frame, Scene, Unary
from ..stream.seam import Seam

JPEG_BLACK = 32  # compression leaves specks up to about this bright beside an edge


class Crf:
    class Settings(Weights, frozen=True):
        memory: Annotated[float, msgspec.Meta(ge=0, le=MOST_SHARE)] = 0.55  # of the unary
        hold: Nats = 0.5  # for a pixel whose label changes along the flow
        track_bonus: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.15  # to a tracked box's score
        cycles: Annotated[int, msgspec.Meta(ge=1)] = CYCLES
        ignore: str | None = None  # a mask image: what it marks stays unlabelled
        confidence: bool = False

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings = settings
        self._mask = None if settings.ignore is None else _read_mask(Path(settings.ignore))
        self._scaled_mask = self._mask
        self._forget()

    def warm_up(self) -> None:
        # Noise, so that the solver has moves to make and to revisit.
        random = np.random.default_rng(0)
        image = random.integers(0, 256, (16, 16, 3), np.uint8)
        frame = Frame(0, image, np.zeros((4, 4, 2), np.float32), np.zeros((4, 4), np.uint8))
        for _ in range(2):
            self.step(frame, Unary(random.integers(0, 16, (3, 4, 4), np.uint8), None), NO_FIGURES)
        self._forget()

    def resume(self, seam: Seam) -> None:
        self._tracker = Tracker(seam.last_track)

    def step(self, frame: Frame, unary: Unary, figures: Figures) -> Scene:
        settings, detections = self._settings, figures.detections
        costs, previous, hold = self._memory.recall(
            unary.costs, frame.flow, frame.trust, detections.boxes
        )
        self._tracker.advance(frame.time, frame.flow)
        bonus = settings.track_bonus * self._tracker.expected(detections.boxes, detections.classes)
        favoured = replace(detections, scores=np.minimum(detections.scores + bonus, 1))
        figures = replace(figures, detections=favoured)
        labels, instances, objects, confidence = label(
            build_energy(frame.image, costs, settings, figures, previous=previous, hold=hold),
            detections,
            cycles=settings.cycles,
            ignored=self._ignored(*frame.image.shape[:2]),
            confidence=settings.confidence,
        )
        self._memory.keep(costs, labels)
        tracks = self._tracker.identify(objects.boxes, objects.classes)
        return Scene(labels, instances, objects, tracks, confidence)

    def _forget(self) -> None:
        self._memory = Memory(self._settings.memory, self._settings.hold * NAT)
        self._tracker = Tracker()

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
