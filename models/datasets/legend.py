"""What a dataset's mask values mean.

One mask can be ambiguous, so whether ids or colours count is settled once for each way of storing
masks, from a sample of them all.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ..labelclass import Colour
from .masks import BLACK, PALETTE, Runs, Value, kind_of, read_mask
from .names import BACKGROUND
from .tables import MAX_ID, Entry

SAMPLE = 16  # masks that are not blank
WHITE = (255, 255, 255)
_STRAY = -1


class _By(Enum):
    NUMBER, GREY, BINARY, COLOUR = range(4)


class Reading(NamedTuple):
    runs: Runs
    labels: np.ndarray  # (keys,) uint8
    unknown: dict[str, int]  # pixels by value, as a message would name it
    black: int  # pixels that are void only because the table does not list black
    renumbered: bool  # whether its palette's indices would give other classes than its colours


class Legend:
    def __init__(self, entries: Sequence[Entry], labels: Sequence[int], masks: list[Path]) -> None:
        """`labels` holds each entry's class id, and `masks` are all the dataset's."""
        self._masks, self._ways = masks, dict[str, _By]()
        self._ids, self._colours = dict[int | None, int](), dict[Colour | None, int]()
        self._shared: dict[Colour | None, str] = {}
        for entry, label in zip(entries, labels, strict=True):
            if entry.id is not None:
                self._ids[entry.id] = label
            if entry.colour and self._colours.setdefault(entry.colour, label) != label:
                first = next(one.name for one in entries if one.colour == entry.colour)
                self._shared[entry.colour] = f"{first} and {entry.name}"

    def read(self, path: Path) -> Reading:
        kind, runs, values = read_mask(path)
        if kind not in self._ways:
            way = self._choose(kind, SAMPLE)
            # White could also be void around a rare class 1, which only all the masks would show.
            self._ways[kind] = self._choose(kind, len(self._masks)) if way == _By.BINARY else way
        by, labels, unknown, black = self._ways[kind], [], Counter[str](), 0
        for value, count in zip(values, runs.counts().tolist(), strict=True):
            if by == _By.COLOUR and value.colour in self._shared:
                both = self._shared[value.colour]
                raise InputError(f"{path} holds {value.colour}, the colour of both {both}")
            label = (
                self._by_colour(value, kind) if by == _By.COLOUR else self._by_id(value, by, kind)
            )
            if label == _STRAY:
                unknown[_describe(value, by)] += count
            elif by == _By.COLOUR and value.colour == BLACK and BLACK not in self._colours:
                black += count
            labels.append(UNLABELLED if label == _STRAY else label)
        renumbered = (kind, by) == (PALETTE, _By.COLOUR) and any(
            self._ids.get(value.number, label) != label != UNLABELLED
            for value, label in zip(values, labels, strict=True)
        )
        return Reading(runs, np.array(labels, np.uint8), unknown, black, renumbered)

    def _by_colour(self, value: Value, kind: str) -> int:
        padding = kind == PALETTE and value.number == UNLABELLED
        if padding and (value.colour == BLACK or value.colour not in self._colours):
            return UNLABELLED
        return self._colours.get(value.colour, UNLABELLED if value.colour == BLACK else _STRAY)

    def _by_id(self, value: Value, by: _By, kind: str) -> int:
        if value.clear and (kind, by) != (PALETTE, _By.NUMBER):
            return self._ids[0] if by == _By.BINARY else UNLABELLED
        number = value.number if by == _By.NUMBER else value.grey
        if by == _By.BINARY:
            return self._ids[int(number == 255)] if number in (0, 255) else _STRAY
        return self._ids.get(number, UNLABELLED if number in (UNLABELLED, MAX_ID) else _STRAY)

    def _sample(self, kind: str, most: int) -> tuple[Counter[Value], bool]:
        """Pixels by value, and whether a palette gave two indices one colour.

        Blank masks tell nothing, and most are blank where a class is rare.
        """
        seen, repeats, telling = Counter[Value](), False, 0
        for path in random.Random(0).sample(self._masks, len(self._masks)):
            if kind_of(path) == kind:
                _, runs, values = read_mask(path)
                seen.update(dict(zip(values, runs.counts().tolist(), strict=True)))
                repeats |= kind == PALETTE and _repeats_a_colour(values)
                if (telling := telling + (len(values) > 1)) == most:
                    break
        return seen, repeats

    def _choose(self, kind: str, most: int) -> _By:
        seen, repeats = self._sample(kind, most)
        if repeats:
            return _By.NUMBER
        telling = {value: count for value, count in seen.items() if value.colour != BLACK}
        colours = sum(n for value, n in telling.items() if value.colour in self._colours)
        greys = sum(n for value, n in telling.items() if value.grey in self._ids)
        white = sum(n for value, n in telling.items() if value.colour == WHITE)
        if colours - white * (WHITE in self._colours and greys > 0) > greys:  # 255 may be void
            return _By.COLOUR
        others = sum(telling.values()) - white - greys  # soft edges also hold a few 1s
        classes = {number for number, label in self._ids.items() if label != UNLABELLED}
        binary = classes <= {0, 1} <= self._ids.keys() and UNLABELLED not in self._ids
        if binary and greys <= others < white:
            return _By.BINARY
        if kind != PALETTE:
            coloured = sum(n for value, n in telling.items() if value.grey is None)
            return _By.COLOUR if coloured > greys or not self._ids else _By.NUMBER
        if greys > max(others, 0):
            return _By.GREY
        return _By.NUMBER if self._ids and _one_palette(seen) else _By.COLOUR


def discover(masks: list[Path]) -> list[Entry]:
    """A table for masks that have none: one class for each value that covers an area."""
    found: dict[str, set[Value]] = {}
    for path in tqdm(masks, "Finding classes", unit="mask", leave=False, disable=None):
        kind, runs, values = read_mask(path)
        solid = (value for value, keep in zip(values, runs.solid(), strict=True) if keep)
        found.setdefault(kind, set()).update(solid)
        if len(found[kind]) > MAX_ID:
            break  # far more than a model can have
    palette, values = found.pop(PALETTE, set()), set[Value]().union(*found.values())
    greys = {value.grey for value in values | palette}
    if None not in greys and (len(greys) > 1 or not palette):
        return _levels(sorted(grey for grey in greys if grey is not None))
    if _one_palette(palette) and all(value.number is not None for value in values):
        shown = {value.number: value.colour for value in palette}
        numbers = sorted({value.number or 0 for value in values | palette} - {UNLABELLED})
        return [Entry(f"class {number}", number, shown.get(number)) for number in numbers]
    colours = sorted({value.colour or BLACK for value in values | palette})
    return [Entry(f"#{bytes(c).hex()}" if any(c) else BACKGROUND, None, c) for c in colours]


def _levels(levels: list[int]) -> list[Entry]:
    if levels == [0, 255]:
        return [Entry(BACKGROUND, 0), Entry("foreground", 255)]
    if levels and levels[-1] in (UNLABELLED, MAX_ID):
        # White is void after ids such as 0, 1, 2, but a class after levels such as 0, 85, 170.
        *steps, last = [0, *(above - below for below, above in pairwise(levels))]
        levels = levels if last <= 1.5 * max(steps, default=-1) else levels[:-1]
    return [Entry(f"class {level}", level) for level in levels]


def _one_palette(values: Iterable[Value]) -> bool:
    """Whether each index keeps its colour, as it does not once an optimiser has sorted them."""
    return all(count == 1 for count in Counter(value.number for value in values).values())


def _repeats_a_colour(values: list[Value]) -> bool:
    colours = [value.colour for value in values if value.number != UNLABELLED and not value.clear]
    return len(set(colours)) < len(colours)


def _describe(value: Value, by: _By) -> str:
    number = value.number if by == _By.NUMBER else value.grey
    as_colour = number is None or (by == _By.COLOUR and value.colour)
    return f"colour {value.colour}" if as_colour else f"id {number}"
