"""The segmenter: a soft figure/ground mask for each detected box."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.hough.forest import MAX_TREES, Forest
from ..models.hough.tables import Tables
from ..models.hough.votes import CpuVoter
from ..models.hough.windows import PATCH, pixel_boxes, stretch
from ..stream.errors import InputError
from ..stream.messages import Detections, Figures, Frame


class HoughSegmenter:
    """Top-down segmentation by class-specific Hough forests (Floros et al., section 4)."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        trees: Annotated[int, msgspec.Meta(ge=1, le=MAX_TREES)] = 4  # the most used for a box
        stride: Annotated[int, msgspec.Meta(ge=1, le=PATCH // 2)] = 4  # between patches
        device: Literal["cpu", "cuda"] = "cpu"

    def __init__(self, settings: Settings, model: Model) -> None:
        path = model.file("forest.npz")
        forests = Forest.load(path).classes
        if not model.things:
            raise InputError(f"the model in {model.folder} has no thing class to segment")
        for thing in model.things:
            if thing not in forests:
                raise InputError(f"{path} has no trees for {model.classes[thing].name}")
        self.slots = {thing: slot for slot, thing in enumerate(model.things)}
        tables = Tables.of([forests[thing] for thing in model.things], settings.trees)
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

    def step(self, frame: Frame, detections: Detections) -> Figures:
        windows = pixel_boxes(detections.boxes, *frame.image.shape[:2])
        try:
            slots = [self.slots[thing] for thing in detections.classes.tolist()]
        except KeyError as error:
            raise InputError(f"a box has class {error}, which is not a thing") from error
        masks = self.voter.masks(frame.image, windows, slots)
        return Figures(detections, windows, stretch(masks, windows))
