"""The detector: a scored box for each object."""

from typing import Annotated

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.network.centres import decode
from ..stream.errors import InputError
from ..stream.messages import Detections, Unary


class CentreDetector:
    """Reads the boxes that the unary's network has already found, and so shares its work."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.4

    def __init__(self, settings: Settings, model: Model) -> None:
        self._threshold = settings.threshold
        self._things = np.array(model.things, np.uint8)

    def warm_up(self) -> None:
        decode(np.zeros((len(self._things) + 4, 2, 2), np.float32), self._threshold)

    def step(self, unary: Unary) -> Detections:
        if unary.centres is None:
            raise InputError('the detector "centres" needs a network as the unary')
        boxes, kinds, scores = decode(unary.centres, self._threshold)
        return Detections(boxes, self._things[kinds], scores)
