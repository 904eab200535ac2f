"""Counting what a dataset's frames hold, and judging the values that its table lacks."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from .legend import Reading
from .masks import Runs
from .names import few
from .photos import Photo

# Unknown pixels are strays up to these shares of a mask: those of one value, and all together.
STRAY_VALUE, STRAY_TOTAL = 0.001, 0.02
STRAY_PIXELS = 16  # so few are strays in a mask of any size


def is_stray(pixels: int, area: int) -> bool:
    """Whether one unknown value has so few of a mask's pixels that they may count as void."""
    return pixels <= max(STRAY_VALUE * area, STRAY_PIXELS)


class Survey(NamedTuple):
    """What some frames hold."""

    pixels: np.ndarray  # (classes,) int64
    boxes: np.ndarray  # (classes,) int64
    void: int  # pixels, strays included
    stray: int  # pixels of no known colour or id
    notes: list[str]  # lines to show the user


class Census:
    def __init__(self, classes: int) -> None:
        self.misfits: list[str] = []
        self._pixels, self._boxes = np.zeros(256, np.int64), np.zeros(classes, np.int64)
        self._unknown: dict[str, Path] = {}  # each value, and the first mask that holds it
        self._refused, self._strays, self._black = 0, Counter[Path](), 0
        self._turned, self._emptied = dict[Path, None](), list[Path]()
        self._renumbered: list[Path] = []

    def add_mask(self, path: Path, photo: Photo, reading: Reading) -> None:
        photo.is_sideways(reading.runs.shape, path)
        self._note_turn(photo)
        np.add.at(self._pixels, reading.labels, reading.runs.counts())
        self._black += reading.black
        self._renumbered += [path] * reading.renumbered
        area, unknown = photo.width * photo.height, Counter(reading.unknown)
        large = [v for v, count in unknown.most_common() if not is_stray(count, area)]
        if large or unknown.total() > max(STRAY_TOTAL * area, STRAY_PIXELS):
            self._refused += 1
            for value in large or [value for value, _ in unknown.most_common(3)]:
                self._unknown.setdefault(value, path)
        elif unknown:
            self._strays[path] = unknown.total()

    def add_labels(self, labels: np.ndarray) -> None:
        runs = Runs(labels)
        self._pixels[runs.keys] += runs.counts()

    def add_boxes(self, photo: Photo, classes: np.ndarray, drawn: int) -> None:
        """`drawn` counts the boxes before those with no area in the image were dropped."""
        self._note_turn(photo)
        self._boxes += np.bincount(classes, minlength=len(self._boxes))
        self._emptied += [photo.path] * (drawn > len(classes))

    def survey(self, table: str, notes: list[str]) -> Survey:
        """Raise if a size or a value was wrong."""
        problems = [f"sizes differ: {few(self.misfits, 2)}"] if self.misfits else []
        if self._unknown:
            values = few(f"{value} in {path}" for value, path in self._unknown.items())
            masks = "1 mask has" if self._refused == 1 else f"{self._refused:,} masks have"
            problems.append(
                f"{masks} values that are not in {table}: {values}."
                " List them in classes.csv, with the name void if they are no class"
            )
        if problems:
            raise InputError("; ".join(problems))
        notes, stray = list(notes), self._strays.total()
        if stray:
            worst = few(path for path, _ in self._strays.most_common())
            notes.append(f"Stray pixels of unknown values, read as void: {stray:,} in {worst}")
        if self._black:
            share = self._black / self._pixels.sum()
            notes.append(f"Black is not in {table}, so it is void: {share:.1%} of the pixels")
        if self._renumbered:
            notes.append(
                f"Palettes are read by colour, though their indices are other ids of {table}:"
                f" {few(self._renumbered)}. To read the indices, take the colours out of the table"
            )
        if self._emptied:
            notes.append(f"Boxes with no area inside the image are left out: {few(self._emptied)}")
        if self._turned:
            notes.append(f"Labels are taken to fit these as EXIF turns them: {few(self._turned)}")
        pixels = self._pixels[: len(self._boxes)]
        return Survey(pixels, self._boxes, int(self._pixels[UNLABELLED]), stray, notes)

    def _note_turn(self, photo: Photo) -> None:
        """Sizes cannot show which way up the labels of these photos were drawn."""
        if photo.orientation > 1 and (photo.orientation < 5 or photo.width == photo.height):
            self._turned[photo.path] = None
