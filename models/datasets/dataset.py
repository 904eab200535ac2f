"""A labelled dataset, whatever its layout on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ...stream.video.stills import open_image
from ..folder import LabelClass


class Item(NamedTuple):
    """One frame. `boxes` is the file that annotates it: read them with `Dataset.boxes`."""

    name: str
    image: Path
    mask: Path | None
    boxes: Path | None = None


class Survey(NamedTuple):
    """What some frames hold."""

    pixels: np.ndarray  # (classes,) int64
    boxes: np.ndarray  # (classes,) int64
    void: int  # pixels, strays included
    stray: int  # pixels of no known colour or id
    notes: list[str]  # lines to show the user


@dataclass(frozen=True)
class Dataset:
    root: Path
    layout: str
    classes: list[LabelClass]
    splits: dict[str, list[Item]]
    notes: list[str] = field(default_factory=list)

    def split(self, name: str) -> list[Item]:
        if name not in self.splits:
            raise InputError(f"{self.root} has no {name} split, only {', '.join(self.splits)}")
        return self.splits[name]

    def labels(self, item: Item) -> np.ndarray:
        """(H, W) uint8 class ids, with void as UNLABELLED."""
        if item.mask is None:
            raise InputError(f"{item.image} has no mask")
        with open_image(item.mask) as mask:
            ids = np.array(mask)
        return np.where(ids < len(self.classes), ids, UNLABELLED).astype(np.uint8)

    def boxes(self, item: Item) -> tuple[np.ndarray, np.ndarray] | None:
        """(n, 4) float32 x1, y1, x2, y2 and (n,) uint8 classes, or None if not annotated."""
        return None

    def check(self, items: Sequence[Item]) -> Survey:
        counts = np.zeros(256, np.int64)
        for item in items:
            counts += np.bincount(self.labels(item).ravel(), minlength=256)
        pixels = counts[: len(self.classes)]
        return Survey(pixels, np.zeros_like(pixels), int(counts[UNLABELLED]), 0, self.notes)
