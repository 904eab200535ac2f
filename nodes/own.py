"""Stages for the user's own ONNX network. They need none of the bundled weights."""

from typing import Annotated

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.hough.windows import pixel_boxes
from ..models.network.card import CARD
from ..models.network.regions import find_regions, region_masks
from ..stream.errors import InputError
from ..stream.messages import Detections, Figures, Frame, Unary
from .cores import NETWORK_THREADS

_DUMMY_COSTS = np.zeros((2, 4, 4), np.uint8)


class _NoSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class OnnxUnary:
    """Runs the network on every frame."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        threads: Annotated[int, msgspec.Meta(ge=0, le=256)] = 0  # 0 suits the number of cores

    def __init__(self, settings: Settings, model: Model) -> None:
        from ..models.network.own import OwnNetwork

        if not (card := model.card):
            raise InputError(f'the unary "onnx" needs --model, with a folder that holds {CARD}')
        self._network = OwnNetwork(model.file(card.file), card, settings.threads or NETWORK_THREADS)

    def step(self, frame: Frame) -> Unary:
        return Unary(self._network.costs(frame.image), None)


class RegionDetector:
    """Boxes the regions that the unary gives to a thing's class."""

    Settings = _NoSettings

    def __init__(self, settings: _NoSettings, model: Model) -> None:
        self._things = model.things

    def warm_up(self) -> None:
        find_regions(_DUMMY_COSTS, [0], 8, 8)

    def step(self, shape: tuple[int, ...], costs: np.ndarray) -> Detections:
        return find_regions(costs, self._things, shape[0], shape[1])


class RegionSegmenter:
    """A box's figure is what the unary gives to the box's class."""

    Settings = _NoSettings

    def __init__(self, settings: _NoSettings, model: Model) -> None:
        pass

    def warm_up(self) -> None:
        one = Detections(
            np.zeros((1, 4), np.float32), np.zeros(1, np.uint8), np.ones(1, np.float32)
        )
        self.step((8, 8), _DUMMY_COSTS, one)

    def step(self, shape: tuple[int, ...], costs: np.ndarray, detections: Detections) -> Figures:
        windows = pixel_boxes(detections.boxes, shape[0], shape[1])
        masks = region_masks(costs, detections.classes, windows, shape[0], shape[1])
        return Figures(detections, windows, masks)
