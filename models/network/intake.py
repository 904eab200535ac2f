"""From an image to the input of the user's own network."""

import cv2
import numpy as np

from ...stream.errors import InputError
from ...stream.video.pixels import resize
from .card import CARD, SIDES, Card
from .sessions import Session

MULTIPLE = 32  # of a free side: networks halve their input up to five times
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


class Intake:
    """The graph gives the layout, the type and any fixed side. The card gives the rest."""

    def __init__(self, session: Session, card: Card) -> None:
        if len(inputs := session.get_inputs()) != 1:
            names = ", ".join(one.name for one in inputs) or "nothing"
            raise InputError(f"{card.file} must take one image, but takes {names}")
        self._name, kind, declared = inputs[0].name, inputs[0].type, inputs[0].shape
        shape = [side if isinstance(side, int) and side > 0 else None for side in declared]
        self._batched, self.channels_last = len(shape) == 4, shape[-1:] == [3]
        *batch, channels, height, width = _planar(shape, self.channels_last)
        if batch not in ([], [1], [None]) or channels not in (3, None):
            layouts = "[1, 3, height, width] or [1, height, width, 3]"
            raise InputError(f"{card.file} must take one colour image, {layouts}, not {declared}")
        if kind not in TYPES:
            raise InputError(f"{card.file} must take float32, float16 or uint8, not {kind}")
        self._tables = _tables(card, TYPES[kind])
        self._order = (0, 1, 2) if card.channels == "rgb" else (2, 1, 0)
        self.size: tuple[int | None, int | None] = card.shape or (width, height)  # None is free
        if width not in (None, self.size[0]) or height not in (None, self.size[1]):
            fixed = f"{width or 'any'}x{height or 'any'}"
            raise InputError(f"{card.file} takes {fixed}, but {CARD} says {card.size}")
        if any(side and side not in SIDES for side in self.size):
            limits = f"sides must be from {SIDES[0]} to {SIDES[-1]}"
            raise InputError(f"{card.file} takes {declared}: {limits}")

    def size_for(self, image: np.ndarray) -> tuple[int, int]:
        width, height = (
            fixed or MULTIPLE * max(round(side / MULTIPLE), 1)
            for fixed, side in zip(self.size, image.shape[1::-1], strict=True)
        )
        return width, height

    def feed(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The graph's input for an (H, W, 3) uint8 RGB image, which is stretched to fit."""
        planes = cv2.split(resize(image, self.size_for(image)))
        tensor = np.empty((3, *planes[0].shape), self._tables.dtype)
        for out, table, channel in zip(tensor, self._tables, self._order, strict=True):
            cv2.LUT(planes[channel], table, out)
        tensor = cv2.merge(list(tensor)) if self.channels_last else tensor
        return {self._name: tensor[None] if self._batched else tensor}


def _planar(shape: list[int | None], channels_last: bool) -> list[int | None]:
    """The shape with its channels before its sides. One that is no image's gets 0 channels."""
    if len(shape) < 3:
        return [0, 0, 0]
    return [*shape[:-3], 3, *shape[-3:-1]] if channels_last else shape


def _tables(card: Card, kind: type) -> np.ndarray:
    """(3, 256): what each of the network's channels is given for each byte."""
    if kind is np.uint8 and (card.range or 255, card.mean, card.std) != (255, 0, 1):
        raise InputError(
            f"{card.file} takes bytes as they are: drop range, mean and std from {CARD}"
        )
    if kind is not np.uint8 and card.range is None:
        raise InputError(
            f"{card.file} takes floats, so {CARD} must say how its training scaled pixels: "
            "range = 1 or 255, and any mean and std"
        )
    mean, std = (np.broadcast_to(figures, 3)[:, None] for figures in (card.mean, card.std))
    return ((np.arange(256) * ((card.range or 255) / 255) - mean) / std).astype(kind)
