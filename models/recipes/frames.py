"""The frames of a dataset that training learns from, and those that it is judged on."""

import hashlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from msgspec.structs import replace

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED, WORKING_SIDE
from ...stream.outputs.result import scale_map
from ...stream.outputs.resume import fingerprint
from ...stream.video.stills import read_image
from ..datasets.camvid import CLASSES
from ..datasets.dataset import Dataset, Item
from ..datasets.instances import object_boxes
from ..datasets.names import class_id, few, key
from ..datasets.survey import Survey
from ..labelclass import LabelClass, thing_ids
from ..network.training.examples import NO_BOXES, Boxer, Boxes, Example, resized
from . import guesses

T = TypeVar("T")

RUNS = 6  # without a val split, one run of frames in this many is set aside
MOST_HELD_OUT = 200
LISTED = 40  # names in a message
ENDINGS = b"\xff\xd9", b"IEND\xaeB`\x82"  # of a whole JPEG and PNG


@dataclass(frozen=True)
class Frames:
    dataset: Dataset
    classes: list[LabelClass]
    masked: list[Item]
    boxed: list[Item]  # those with boxes and no mask
    held_out: list[Item]
    set_aside: bool  # whether those were taken from the training frames

    @classmethod
    def of(cls, dataset: Dataset, things: list[str] | None) -> Self:
        """`things` are names, in place of the dataset's own. No `test` split is ever read."""
        items = dataset.splits.get("all") or dataset.split("train")
        masked, boxed = _by_kind(items)
        if not masked and not boxed:
            raise InputError(f"no training frame in {dataset.root} has a mask or boxes")
        val_masked, val_boxed = _by_kind(dataset.splits.get("val", []))
        held_out = val_masked or ([] if masked else val_boxed)
        if set_aside := not held_out:
            held_out = _every_sixth(masked if len(masked) > 1 else boxed)
            gone = set(held_out)
            masked, boxed = ([one for one in some if one not in gone] for some in (masked, boxed))
        classes = dataset.classes if things is None else _with_things(dataset.classes, things)
        return cls(dataset, classes, masked, boxed, held_out, set_aside)

    @property
    def things(self) -> list[int]:
        return thing_ids(self.classes)

    @cached_property
    def guessed(self) -> list[Item]:
        """The frames whose masks a model must make, since some object has only a box."""
        return [item for item in self.boxed if item.image not in self.dataset.outlined]

    @cached_property
    def known(self) -> list[Item]:
        """The frames whose labels are the user's."""
        return self.masked + [item for item in self.boxed if item.image in self.dataset.outlined]

    @cached_property
    def familiar(self) -> bool:
        """Whether all classes are CamVid's, of which none depends on its side or its hue."""
        return len(shared_classes(self.classes, CLASSES)) == len(self.classes)

    @cached_property
    def survey(self) -> Survey:
        return self.dataset.check(self.masked + self.boxed)

    @cached_property
    def boxed_things(self) -> list[int]:
        """Those whose objects the boxes annotate."""
        return [thing for thing in self.things if self.survey.boxes[thing]]

    @cached_property
    def digest(self) -> str:
        """Of the frames and their labels. It survives a move or a copy."""
        digest, items = hashlib.sha256(), self.masked + self.boxed + self.held_out
        for item in items:
            digest.update(f"{item.name!a} {fingerprint(item.image)}".encode())
        for path in dict.fromkeys(path for item in items for path in (item.mask, item.boxes)):
            digest.update(path.read_bytes() if path else b"")
        return digest.hexdigest()[:16]

    def check(self) -> list[str]:
        """Refuse what cannot be learnt. Returns lines that tell what the frames hold."""
        survey, names = self.survey, np.array([label.name for label in self.classes])
        unseen = self.dataset.check(self.held_out)
        for item in self.masked + self.boxed + self.held_out:
            _refuse_truncated(item.image)
        if self.guessed and not self.boxed_things:
            raise InputError("some frames have only boxes, and no box is of a class among --things")
        if self.boxed and len(self.boxed_things) == len(names):
            raise InputError("every class has boxes: add one for the background")
        if not self.boxed and not survey.pixels.any():
            raise InputError(f"the training masks in {self.dataset.root} have no labelled pixel")
        if (
            masks := [item.mask for item in self.held_out if item.mask]
        ) and not unseen.pixels.any():
            raise InputError(f"the validation masks have no labelled pixel: {few(masks)}")
        lines = [
            f"Training frames: {len(self.known)} with masks, {len(self.guessed)} with only boxes.",
            f"{len(names)} classes: {few(names, LISTED)}.",
            f"Things: {few(names[self.things], LISTED) or 'none (name them with --things)'}.",
            *dict.fromkeys(survey.notes + unseen.notes),
        ]
        if not self.shown.all():
            lines.append(f"No training frame shows: {few(names[~self.shown], LISTED)}.")
        source = "set aside" if self.set_aside else "in the val split"
        return [*lines, f"Validation frames: {len(self.held_out)} {source}."]

    @cached_property
    def shown(self) -> np.ndarray:
        """(classes,) bool: those that some training frame has."""
        shown = self.survey.pixels > 0
        shown[self.boxed_things] = True
        if self.boxed and self.background is not None:
            shown[self.background] = True
        return shown

    @property
    def background(self) -> int | None:
        """The class of all that lies outside the boxes, unless masks can tell several apart."""
        others = [label for label in range(len(self.classes)) if label not in self.boxed_things]
        if not self.masked:  # the rest are things whose boxes go unused
            others = [label for label in others if not self.dataset.classes[label].thing][:1]
        return others[0] if len(others) == 1 else None

    def annotated(
        self, item: Item, side: int, bare: bool = False
    ) -> tuple[np.ndarray, Boxes | None]:
        """The image with its shorter side cut down to `side`, and any boxes of things in it."""
        whole = read_image(item.image)
        image, found = resized(whole, side), self.dataset.boxes(item, bare)
        if found is None:
            return image, None
        kept = np.isin(found[1], self.things)
        scale = np.tile(np.divide(image.shape[1::-1], whole.shape[1::-1]), 2)
        return image, ((found[0][kept] * scale).astype(np.float32), found[1][kept])

    def boxed_frame(self, item: Item) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The image at the working size, and the boxes and classes of things with no outline."""
        image, found = self.annotated(item, WORKING_SIDE, bare=True)
        boxes, classes = found or NO_BOXES
        return image, boxes, classes

    def with_outlines(self, item: Item, labels: np.ndarray) -> np.ndarray:
        """The user's outlines over a model's (h, w) labels, and any background around them."""
        own = scale_map(self.dataset.regions(item), *labels.shape[::-1])
        labels = np.where(own == UNLABELLED, labels, own)
        if self.background is not None:
            labels[labels == UNLABELLED] = self.background
        return labels

    def example(self, item: Item, side: int, model: Path, boxer: Boxer | None = None) -> Example:
        """A frame with only boxes takes its labels from the model's folder."""
        image, found = self.annotated(item, side)
        guessed = not item.mask and item.image not in self.dataset.outlined
        if guessed:
            labels = guesses.read(model, item, self.classes)
        elif item.mask:
            labels = self.dataset.labels(item)
        else:
            labels = self.with_outlines(item, np.full(image.shape[:2], UNLABELLED, np.uint8))
        labels = scale_map(labels, *image.shape[1::-1])
        parts = [found] if found else []
        if item.mask:
            rest = [thing for thing in self.things if not found or thing not in self.boxed_things]
            parts.append(boxer(image, labels, rest) if boxer else object_boxes(labels, rest))
        boxes, classes = map(np.concatenate, zip(*parts, strict=True))
        return Example(image, labels, boxes, classes, partial=not item.mask, guessed=guessed)


def shared_classes(ours: list[LabelClass], theirs: list[LabelClass]) -> dict[int, int]:
    """Their ids by ours, where names mean the same: a person is a pedestrian, a bus no car."""
    own, others = ([label.name for label in classes] for classes in (ours, theirs))
    ids = {index: class_id(name, others) for index, name in enumerate(own)}
    return {a: b for a, b in ids.items() if b is not None and class_id(others[b], own) == a}


def spread(items: Sequence[T]) -> list[T]:
    """A fixed order, in which the first few items are a fair sample."""
    return [items[index] for index in np.random.default_rng(0).permutation(len(items))]


def thinned(items: Sequence[T], most: int) -> list[T]:
    """Up to `most` items, evenly spaced and in their order."""
    count = min(len(items), most)
    return [items[math.ceil(index * len(items) / count)] for index in range(count)]


def _by_kind(items: list[Item]) -> tuple[list[Item], list[Item]]:
    return [one for one in items if one.mask], [one for one in items if one.boxes and not one.mask]


def _refuse_truncated(image: Path) -> None:
    """Decoding every photo would take too long, so only those with another ending are."""
    with image.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        if not file.read().endswith(ENDINGS):
            read_image(image)


def _every_sixth(items: list[Item]) -> list[Item]:
    """In runs, since neighbouring frames are alike. Of two to five frames, the last."""
    run = max(len(items) // (10 * RUNS), 1)
    chosen = [item for index, item in enumerate(items) if index // run % RUNS == RUNS - 1]
    return thinned(chosen, MOST_HELD_OUT) or items[1:][-1:]


def _with_things(classes: list[LabelClass], things: list[str]) -> list[LabelClass]:
    known = {key(label.name) for label in classes}
    for name in things:
        if key(name) not in known:
            names = few((label.name for label in classes), LISTED)
            raise InputError(f"--things names {name!r}, which is not among the classes: {names}")
    wanted = {key(name) for name in things}
    return [replace(label, thing=key(label.name) in wanted) for label in classes]
