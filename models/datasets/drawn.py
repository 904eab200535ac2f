"""One image's boxes in the form that every format is read into, and the checks of their parts."""

import math
from pathlib import Path
from typing import NamedTuple

from .names import tidy

Box = tuple[float, float, float, float]


class Drawn(NamedTuple):
    """One image's boxes, as a file gives them."""

    file: Path
    image: str | None  # None where the file is named after its image
    size: tuple[float, float] | None  # of the image that they were drawn on, if stated
    boxes: list[Box]  # x1, y1, x2, y2
    names: list[str]
    shares: bool = False  # whether they are shares of the upright image, not pixels
    optional: bool = False  # as for a video's frame, which need not have been kept


def around(points: list[float]) -> Box:
    """The box around x, y, x, y, ..."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def stated_size(width: float | None, height: float | None) -> tuple[float, float] | None:
    return (width, height) if width and height and min(width, height) > 0 else None


def finite(text: str | None) -> float:
    if text is None:
        raise ValueError("a box lacks a coordinate")
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text.strip()} is not a number")
    return number


def class_name(text: str | None) -> str:
    if not text or not tidy(text):
        raise ValueError("a name is missing")
    return tidy(text)
