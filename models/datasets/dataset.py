"""A labelled dataset, whatever its layout on disk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ...stream.video.decoded import MAX_PIXELS
from ..labelclass import LabelClass
from .cityscapes import read_instances
from .drawn import Drawn
from .folders import split_named
from .legend import Legend
from .names import BACKGROUND, few
from .photos import MisfitError, Photo
from .survey import Census, Survey


class Item(NamedTuple):
    """One frame. `boxes` is the file that annotates it: read them with `Dataset.boxes`.

    Where that file's outlines label the whole frame, it is the `mask` too.
    """

    name: str
    image: Path
    mask: Path | None
    boxes: Path | None = None


@dataclass(frozen=True)
class Dataset:
    root: Path
    layout: str
    classes: list[LabelClass]
    splits: dict[str, list[Item]]
    legend: Legend
    table: str  # where the masks' classes come from, for messages
    drawn: dict[Path, Drawn] = field(default_factory=dict)  # by image
    box_ids: dict[str | int, int] = field(default_factory=dict)  # by box name or instance label
    orphans: dict[str, list[str]] = field(default_factory=dict)  # labels with no image, by split
    unlabelled: tuple[str, ...] = ()  # splits that have only images
    notes: list[str] = field(default_factory=list)
    counted_as: dict[int, int] = field(default_factory=dict)  # classes that masks do not tell apart
    region_ids: dict[str, int] = field(default_factory=dict)  # by the name of an outline
    outlined: frozenset[Path] = frozenset()  # images with no mask file, whose objects have outlines

    def split(self, name: str) -> list[Item]:
        name = split_named(name) or name  # its folder may be valid/ or training/
        if name not in self.splits:
            lack = f"no labels for its {name}" if name in self.unlabelled else f"no {name}"
            raise InputError(f"{self.root} has {lack} split, only {', '.join(self.splits)}")
        return self.splits[name]

    def labels(self, item: Item) -> np.ndarray:
        """(H, W) uint8 class ids of the upright image. Void and stray pixels are UNLABELLED."""
        if item.mask is None:
            raise InputError(f"{item.image} has no mask")
        if item.image in self.outlined:
            return self.regions(item, self.region_ids[BACKGROUND])
        reading = self.legend.read(item.mask)
        return Photo.open(item.image).upright_mask(reading.runs.paint(reading.labels), item.mask)

    def regions(self, item: Item, rest: int = UNLABELLED) -> np.ndarray:
        """(H, W) uint8 class ids inside the upright image's outlines, and `rest` outside them."""
        photo, drawn = Photo.open(item.image), self.drawn.get(item.image)
        if not (drawn and drawn.regions):
            return np.full((photo.height, photo.width), rest, np.uint8)
        width, height = map(math.ceil, drawn.size or (photo.width, photo.height))
        if width * height > MAX_PIXELS:
            raise InputError(f"{drawn.file} says {width}x{height}, which is too large an image")
        drawn.paint(labels := np.full((height, width), rest, np.uint8), self.region_ids)
        return photo.upright_drawing(labels, drawn.file)

    def boxes(self, item: Item, bare: bool = False) -> tuple[np.ndarray, np.ndarray] | None:
        """(n, 4) float32 x1, y1, x2, y2 in the upright image and (n,) uint8 classes.

        None if the item has no box annotation. `bare` leaves out the objects that have outlines.
        """
        if item.boxes is None:
            return None
        photo = Photo.open(item.image)
        if drawn := self.drawn.get(item.image):
            boxes, names, size = np.array(drawn.boxes).reshape(-1, 4), drawn.names, drawn.size
            boxes = boxes * np.tile([photo.width, photo.height], 2) if drawn.shares else boxes
        else:
            boxes, names, size = read_instances(item.boxes)
        boxes = photo.upright_boxes(boxes, size, item.boxes).astype(np.float32)
        classes = np.array([self.box_ids.get(name, -1) for name in names], int)
        kept = (classes >= 0) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        if bare and drawn:
            kept &= ~np.array(drawn.outlined, bool)
        return boxes[kept], classes[kept].astype(np.uint8)

    def check(self, items: Sequence[Item]) -> Survey:
        """Read each item's labels once, and refuse what would be misread.

        Unpaired files are refused anywhere in the items' splits.
        """
        self._check_pairs(items)
        census = Census(len(self.classes))
        for item in tqdm(items, "Checking", unit="frame", leave=False, disable=None):
            photo, drawn = Photo.open(item.image), self.drawn.get(item.image)
            try:
                if item.mask and item.image not in self.outlined:
                    census.add_mask(item.mask, photo, self.legend.read(item.mask))
                elif item.mask:
                    census.add_labels(self.labels(item))
                elif drawn and drawn.regions:
                    census.add_labels(self.regions(item))
                if found := self.boxes(item):
                    names = drawn.names if drawn else []
                    census.add_boxes(photo, found[1], sum(name in self.box_ids for name in names))
            except MisfitError as error:
                census.misfits.append(str(error))
        return census.survey(self.table, self.notes)

    def _check_pairs(self, items: Sequence[Item]) -> None:
        chosen = {item.image for item in items}
        touched = [s for s, own in self.splits.items() if any(i.image in chosen for i in own)]
        frames = [item for split in touched for item in self.splits[split]]
        problems = {
            "images with no mask or boxes": [i.image for i in frames if not (i.mask or i.boxes)],
            "labels with no image": [o for s in ("", *touched) for o in self.orphans.get(s, [])],
        }
        if found := [f"{what}: {few(files)}" for what, files in problems.items() if files]:
            raise InputError("; ".join(found))
