"""The detector: a scored box for each object."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.network.centres import decode
from ..stream.errors import InputError
from ..stream.messages import Detections, Frame, Picture

if TYPE_CHECKING:
    from ..models.detection.detector import Search


class CentreDetector:
    """Reads the boxes that the unary's network has already found, and so shares its work."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.45

    def __init__(self, settings: Settings, model: Model) -> None:
        self._threshold = settings.threshold
        self._things = np.array(model.things, np.uint8)

    def warm_up(self) -> None:
        decode(np.zeros((len(self._things) + 4, 2, 2), np.float32), 16, 16, self._threshold)

    def step(self, shape: tuple[int, ...], centres: np.ndarray | None) -> Detections:
        if centres is None:
            raise InputError('the detector "centres" needs a network as the unary')
        boxes, kinds, scores = decode(centres, shape[0], shape[1], self._threshold)
        return Detections(boxes, self._things[kinds], scores)


class _SearchingDetector:
    """Searches the image itself, for the classes that its file knows."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.1

    def __init__(self, settings: Settings, model: Model, file: str, search: "type[Search]") -> None:
        from ..models.detection.detector import Detector

        self._settings, self._classes = settings, len(model.classes)
        self._detector = Detector.load(model.file(file), search).only(set(range(self._classes)))

    def warm_up(self) -> None:
        noise = np.random.default_rng(0).integers(0, 256, (240, 64, 3), np.uint8)
        self._detector.detect(noise, np.zeros((self._classes, 2, 2), np.uint8), 0)

    def step(self, frame: Frame, costs: np.ndarray) -> Detections:
        return self._detector.detect(frame.image, costs, self._settings.threshold)


class HogDetector(_SearchingDetector):
    """Linear templates that slide over HOG features."""

    def __init__(self, settings: _SearchingDetector.Settings, model: Model) -> None:
        from ..models.hog.search import HogSearch

        super().__init__(settings, model, "hog.npz", HogSearch)


class HoughDetector(_SearchingDetector):
    """Hough forests whose patches vote for objects' centres, at many scales."""

    def __init__(self, settings: _SearchingDetector.Settings, model: Model) -> None:
        from ..models.hough.search import HoughSearch

        super().__init__(settings, model, "hough-detector.npz", HoughSearch)


class CocoDetector:
    """The user's own boxes."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        file: str | None = None

    def __init__(self, settings: Settings, model: Model) -> None:
        from ..models.datasets.coco import CocoBoxes

        if not settings.file:
            raise InputError(
                'the detector "coco" needs its boxes: set detector.file to a JSON file'
            )
        self._boxes = CocoBoxes(Path(settings.file), [label.name for label in model.classes])

    def step(self, picture: Picture, frame: Frame) -> Detections:
        height, width, _ = frame.image.shape
        return self._boxes.of(picture.name, (picture.width, picture.height), (width, height))

    def close(self) -> None:
        self._boxes.check_matched()
