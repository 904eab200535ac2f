"""The reader: a decoded frame becomes the working image, with its motion."""

from typing import Annotated

import msgspec
import numpy as np

from ..models.folder import Model
from ..models.motion.flow import Flow
from ..stream.messages import LARGEST_SIDE, WORKING_SIDE, Frame, Picture
from ..stream.video.decoded import Decoded

MULTIPLE = 8


class Reader:
    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        height: Annotated[int, msgspec.Meta(ge=32, le=LARGEST_SIDE)] = WORKING_SIDE  # the shorter
        pictures: bool = False  # pass on the full-size pixels, which only the overlay needs
        record: bool = False  # pass on each frame as a recording stores it
        motion: bool = True

    def __init__(self, settings: Settings, model: Model) -> None:
        self._settings = settings
        self.forget()

    def forget(self) -> None:
        self._flow = Flow() if self._settings.motion else None

    def warm_up(self) -> None:
        if self._flow:
            flow, image = Flow(), np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
            for _ in range(2):
                flow.step(image)

    def step(self, decoded: Decoded) -> tuple[Picture, Frame]:
        pixels = decoded.pixels
        image = pixels.rgb(*working_size(*pixels.shown, self._settings.height))
        flow, trust = self._flow.step(image) if self._flow else (None, None)
        yuv = pixels.i420() if self._settings.pictures else None
        footage = None
        if self._settings.record:
            from ..stream.recording.footage import store_frame

            footage = store_frame(decoded, image)
        picture = Picture(
            decoded.number, decoded.time, decoded.duration, decoded.name, *pixels.size, yuv, footage
        )
        return picture, Frame(decoded.time, image, flow, trust)


def working_size(width: int, height: int, shorter_side: int) -> tuple[int, int]:
    scale = shorter_side / min(width, height) / MULTIPLE
    return round(width * scale) * MULTIPLE, round(height * scale) * MULTIPLE
