"""The segmenter: a figure/ground mask for each detected box."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.hough.forest import ELLIPSE, MAX_TREES, Forest
from ..models.hough.recent import RecentMasks
from ..models.hough.tables import Tables
from ..models.hough.votes import CpuVoter
from ..models.hough.windows import BOX, PATCH, pixel_boxes, stretch
from ..stream.messages import Detections, Figures, Frame


class HoughSegmenter:
    """Top-down segmentation by class-specific Hough forests (Floros et al., section 4)."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        forest: str = "forest.npz"  # its file in the model
        trees: Annotated[int, msgspec.Meta(ge=1, le=MAX_TREES)] = 4  # the most used for a box
        stride: Annotated[int, msgspec.Meta(ge=1, le=PATCH // 2)] = 4  # between patches
        keep: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.15  # seconds, for a steady box's mask
        device: Literal["cpu", "cuda"] = "cpu"

    def __init__(self, settings: Settings, model: Model) -> None:
        forests = Forest.load(model.file(settings.forest)).classes
        self.slots = {thing: slot for slot, thing in enumerate(forests)}
        self._recent = RecentMasks(settings.keep)
        if not forests:
            return
        tables = Tables.of(list(forests.values()), settings.trees)
        if settings.device == "cuda":
            from ..models.hough.gpu import GpuVoter  # slow to import

            self.voter = GpuVoter(tables, settings.stride)
        else:
            self.voter = CpuVoter(tables, settings.stride)

    def warm_up(self) -> None:
        classes = np.array(list(self.slots), np.uint8)
        boxes = np.tile(np.array([0, 0, 8, 8], np.float32), (len(classes), 1))
        frame = Frame(0.0, np.zeros((8, 8, 3), np.uint8), None, None)
        self.step(frame, Detections(boxes, classes, np.ones(len(classes), np.float32)))
        self.forget()

    def forget(self) -> None:
        self._recent.forget()

    def step(self, frame: Frame, detections: Detections) -> Figures:
        windows = pixel_boxes(detections.boxes, *frame.image.shape[:2])
        slots = [self.slots.get(thing) for thing in detections.classes.tolist()]
        masks = np.empty((len(slots), BOX, BOX), np.uint8)
        masks[:] = ELLIPSE  # for a class that the forest lacks
        if frame.flow is None:
            self._recent.forget()
        made = self._recent.lend(detections.boxes, detections.classes, frame.time, masks)
        due = np.flatnonzero(np.isnan(made)).tolist()
        if known := {row: slot for row in due if (slot := slots[row]) is not None}:
            rows = list(known)
            masks[rows] = self.voter.masks(frame.image, windows[rows], list(known.values()))
        made[due] = frame.time
        self._recent.keep(detections.boxes, detections.classes, masks, made)
        return Figures(detections, windows, stretch(masks, windows))


class GrabCutSegmenter:
    """The paper's baseline. Its masks are hard, which makes the CRF's clique that of eq. 3."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        pass

    def __init__(self, settings: Settings, model: Model) -> None:
        from ..models.grabcut import grabcut

        self._cut = grabcut

    def warm_up(self) -> None:
        pixel_boxes(np.zeros((1, 4)), 1, 1)

    def step(self, frame: Frame, detections: Detections) -> Figures:
        windows = pixel_boxes(detections.boxes, *frame.image.shape[:2])
        masks = [self._cut(frame.image, window).ravel() for window in windows]
        return Figures(detections, windows, np.concatenate([np.empty(0, np.uint8), *masks]))
