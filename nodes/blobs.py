"""The segmenter as the blob model of Larlus, Verbeek and Jurie (2008)."""

from typing import Literal

import msgspec
import numpy as np

from ..models.blobs.model import FILE, BlobModel
from ..models.blobs.segment import View, instances
from ..models.folder import Model
from ..models.hough.windows import pixel_boxes
from ..stream.errors import InputError
from ..stream.messages import Detections, Figures, Frame


class BlobSegmenter:
    """It remembers nothing, and seeds its sampler afresh for each frame."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        start: Literal["detections", "patches"] = "detections"
        hold: bool = True  # keep each blob to its detection; a start from patches has none

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings, self._model = settings, BlobModel.load(model.file(FILE))
        if self._model.things.max(initial=0) >= len(model.classes):
            raise InputError(f"{model.file(FILE)} has a class that its model lacks")

    def warm_up(self) -> None:
        frame = Frame(0.0, np.zeros((8, 8, 3), np.uint8), None, None)
        box, thing = np.array([[0, 0, 8, 8]], np.float32), np.zeros(1, np.uint8)
        self.step(frame, Detections(box, thing, np.ones(1, np.float32)))

    def step(self, frame: Frame, detections: Detections) -> Figures:
        model, size = self._model, frame.image.shape[:2]
        boxes, categories = detections.boxes, model.categories(detections.classes)
        detected = self._settings.start == "detections"
        held = detected and self._settings.hold
        if held and not len(boxes):
            return Figures(detections, np.empty((0, 4), np.int32), np.empty(0, np.uint8))
        view = View(frame.image)
        if held:
            windows, figures = view.hold(model, boxes, categories)
        else:
            field, known = view.field(model), categories > 0
            posterior = view.search(field, (boxes[known], categories[known]) if detected else None)
            blobs, detections = instances(posterior, field, model, size)
            windows = pixel_boxes(detections.boxes, *size)
            figures = [posterior.figure(*pair, size) for pair in zip(blobs, windows, strict=True)]
        masks = np.concatenate([np.empty(0, np.uint8), *map(np.ravel, figures)])
        return Figures(detections, windows, masks)
