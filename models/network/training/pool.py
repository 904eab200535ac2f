"""The examples at hand: read a few at a time, and never more than fit in a fixed memory."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...deadline import Deadline
from .examples import Example

MOST_BYTES = 1 << 30  # for each group
READING = 0.15  # the share of training's time that goes on reading more examples


class Group(NamedTuple):
    share: float  # of the draws
    sources: Sequence[Callable[[], Example]]


class _Shelf:
    """One group's examples. Once it is full, each new one replaces the oldest."""

    def __init__(self, group: Group, frequencies: np.ndarray, random: np.random.Generator) -> None:
        self.share, self._frequencies = group.share, frequencies
        self._waiting = deque(group.sources[i] for i in random.permutation(len(group.sources)))
        self._held: deque[tuple[Callable[[], Example], Example, float]] = deque()
        self._bytes = 0
        self.full = False

    @property
    def complete(self) -> bool:
        return not self._waiting

    def read(self) -> None:
        source = self._waiting.popleft()
        example = source()
        counts = np.bincount(example.labels[::2, ::2].ravel(), minlength=256)
        # Frames that are rich in rare classes come up more often.
        shares = counts[: len(self._frequencies)] / counts.sum()
        seen = self._frequencies > 0
        richness = (shares[seen] / self._frequencies[seen]).mean() if seen.any() else 1
        self._held.append((source, example, float(np.clip(richness, 0.1, 10)) ** 0.5))
        self._bytes += _size(example)
        while self._bytes > MOST_BYTES:
            source, example, _ = self._held.popleft()
            self._waiting.append(source)
            self._bytes -= _size(example)
            self.full = True

    def choose(self, random: np.random.Generator) -> Example:
        odds = np.array([odds for _, _, odds in self._held])
        return self._held[random.choice(len(odds), p=odds / odds.sum())][1]


class Pool:
    def __init__(
        self, groups: list[Group], pixels: np.ndarray, deadline: Deadline, seed: int = 0
    ) -> None:
        """`pixels` counts each class's. Examples are read until `deadline`, and later in turn."""
        self.random = np.random.default_rng(seed)
        self.frequencies = pixels / max(pixels.sum(), 1)
        self._shelves = [_Shelf(g, self.frequencies, self.random) for g in groups if g.sources]
        hungry = self._shelves
        while hungry:
            for shelf in hungry:
                shelf.read()
            hungry = [s for s in hungry if not (s.complete or s.full or deadline.passed)]
        self._next_read = time.monotonic()

    def choose(self, count: int) -> list[Example]:
        began = time.monotonic()
        hungry = [shelf for shelf in self._shelves if not shelf.complete]
        if hungry and began >= self._next_read:
            hungry[self.random.integers(len(hungry))].read()
            self._next_read = began + (time.monotonic() - began) / READING
        shares = np.array([shelf.share for shelf in self._shelves])
        chosen = self.random.choice(len(shares), count, p=shares / shares.sum())
        return [self._shelves[index].choose(self.random) for index in chosen]


def _size(example: Example) -> int:
    arrays = example.image, example.labels, example.beliefs
    return sum(array.nbytes for array in arrays if array is not None)
