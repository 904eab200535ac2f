"""The CRF: one energy settles every pixel's class, which detections stand, and their pixels."""

from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from ..models.crf.expansion import CYCLES
from ..models.crf.fitted import FILE, load_fitted
from ..models.crf.labelling import (
    Nats,
    ObjectTolerance,
    SegmentTolerance,
    Threshold,
    Weights,
    build_energy,
    label,
)
from ..models.crf.objects import NO_FIGURES
from ..models.folder import Model
from ..models.motion.memory import MOST_SHARE, Memory
from ..models.motion.tracks import Tracker
from ..stream.messages import NAT, Figures, Frame, Scene, Unary
from ..stream.seam import Seam


class Crf:
    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        # The model's set of weights that fills in those not given here
        fitted: Literal["none", "pairwise", "segments", "grabcut", "top-down"] = "none"
        potts: Nats | None = None
        segments: Nats | None = None
        segment_tolerance: SegmentTolerance | None = None
        objects: Nats | None = None
        object_threshold: Threshold | None = None
        object_tolerance: ObjectTolerance | None = None
        thing_bias: Nats | None = None
        segmentation: Literal["blocks", "meanshift"] = "blocks"
        memory: Annotated[float, msgspec.Meta(ge=0, le=MOST_SHARE)] = 0.55  # of the unary
        hold: Nats = 0.5  # for a pixel whose label changes along the flow
        track_bonus: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.15  # to a tracked box's score
        cycles: Annotated[int, msgspec.Meta(ge=1)] = CYCLES
        ignore: str | None = None  # a mask image: what it marks stays unlabelled
        confidence: bool = False

        def __post_init__(self) -> None:
            if self.fitted == "none":  # needs no model, so a replay can compare it with a record
                self.fill(Weights())

        def fill(self, weights: Weights) -> None:
            """Take from `weights` those that were not given."""
            for name, value in msgspec.structs.asdict(weights).items():
                if getattr(self, name) is None:
                    msgspec.structs.force_setattr(self, name, value)

    def __init__(self, settings: Settings, model: Model) -> None:
        self.settings = settings = copy(settings)  # with every weight as it is used
        if settings.fitted != "none":
            settings.fill(load_fitted(model.file(FILE), settings.fitted))
        self._weights = msgspec.convert(settings, Weights, from_attributes=True)
        self._things = model.things
        self._segment = None
        if settings.segmentation == "meanshift" and settings.segments:
            from ..models.crf.meanshift import segmentations

            self._segment = segmentations
        self._mask = None
        if settings.ignore is not None:
            from ..stream.video.ignore import IgnoreMask  # only a mask needs Pillow

            self._mask = IgnoreMask(Path(settings.ignore))
        self.forget()

    def warm_up(self) -> None:
        # Noise, so that the solver has moves to make and to revisit.
        random = np.random.default_rng(0)
        image = random.integers(0, 256, (16, 16, 3), np.uint8)
        frame = Frame(0, image, np.zeros((4, 4, 2), np.float32), np.zeros((4, 4), np.uint8))
        for _ in range(2):
            costs = random.integers(0, 16, (max([2, *self._things]) + 1, 4, 4), np.uint8)
            self.step(frame, Unary(costs, None), NO_FIGURES)
        self.forget()

    def resume(self, seam: Seam) -> None:
        self._tracker = Tracker(seam.last_track)

    def step(self, frame: Frame, unary: Unary, figures: Figures) -> Scene:
        settings, detections = self.settings, figures.detections
        costs, previous, hold = self._memory.recall(
            unary.costs, frame.flow, frame.trust, detections.boxes
        )
        self._tracker.advance(frame.time, frame.flow)
        bonus = settings.track_bonus * self._tracker.expected(detections.boxes, detections.classes)
        favoured = replace(detections, scores=np.minimum(detections.scores + bonus, 1))
        figures = replace(figures, detections=favoured)
        energy = build_energy(
            frame.image,
            costs,
            self._weights,
            figures,
            segmentations=self._segment(frame.image) if self._segment else None,
            things=self._things,
            previous=previous,
            hold=hold,
        )
        labels, instances, objects, confidence = label(
            energy,
            detections,
            cycles=settings.cycles,
            ignored=self._mask.at(*frame.image.shape[:2]) if self._mask else None,
            confidence=settings.confidence,
        )
        self._memory.keep(costs, labels)
        tracks = self._tracker.identify(objects.boxes, objects.classes)
        return Scene(labels, instances, objects, tracks, confidence)

    def forget(self) -> None:
        self._memory = Memory(self.settings.memory, self.settings.hold * NAT)
        self._tracker = Tracker()
