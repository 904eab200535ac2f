"""One image's objects in the form that every format is read into, and the checks of their parts."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...stream.errors import InputError
from .names import tidy
from .shapes import Shape, is_box

Box = tuple[float, float, float, float]


class Region(NamedTuple):
    name: str
    shape: Shape
    order: tuple[float, float]  # of painting: by layer, then large before small


@dataclass
class Drawn:
    """One image's objects, as a file gives them. Two are equal if they draw the same."""

    file: Path = field(compare=False)
    image: str | None = field(compare=False)  # None where the file is named after its image
    size: tuple[float, float] | None  # of the image that they were drawn on, if stated
    shares: bool = False  # whether boxes are shares of the upright image, not pixels
    optional: bool = False  # as for a video's frame, which need not have been kept
    boxes: list[Box] = field(default_factory=list)  # x1, y1, x2, y2
    names: list[str] = field(default_factory=list)
    outlined: list[bool] = field(default_factory=list)  # whether each box has a region
    regions: list[Region] = field(default_factory=list)
    doubtful: dict[int, Region] = field(default_factory=dict)  # by box: those that look like one

    @property
    def bare(self) -> list[str]:
        """The names of the objects that have only a box."""
        return [name for name, has in zip(self.names, self.outlined, strict=True) if not has]

    def add(
        self, name: str, box: Box, shape: Shape | None = None, layer: float = 0, crowd: bool = False
    ) -> None:
        """A crowd has pixels, but no box."""
        area = (box[2] - box[0]) * (box[3] - box[1])
        order, sure = (layer, -area), shape is not None and not is_box(shape)
        if shape and sure:
            self.regions.append(Region(name, shape, order))
        elif shape and not crowd:
            self.doubtful[len(self.boxes)] = Region(name, shape, order)
        if not crowd:
            self.boxes.append(box)
            self.names.append(name)
            self.outlined.append(sure)

    def trust(self, names: Collection[str]) -> None:
        """Take the parallelograms of these classes for outlines."""
        for index, region in self.doubtful.items():
            if region.name in names:
                self.regions.append(region)
                self.outlined[index] = True

    def paint(self, labels: np.ndarray, ids: Mapping[str, int]) -> None:
        """The regions that have an id, on (H, W) uint8 labels of the size that was drawn on."""
        for name, shape, _ in sorted(self.regions, key=lambda region: region.order):
            try:
                if name in ids:
                    shape.paint(labels, ids[name])
            except ValueError as error:
                raise InputError(f"{self.file}: a mask for {self.image} {error}") from error


def around(points: Sequence[float]) -> Box:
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
