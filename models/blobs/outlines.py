"""Where in its box an object lies, by words that carry shape and context. A Gaussian cannot say."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked
from ..detection.training import Example
from .crops import SIDE, SIZE, cropped, describe_box
from .patches import Patches
from .trees import Trees
from .words import count_words

TESTS = 100
MOST_BOXES = 16  # of a frame, to learn from
DENSITY = 10  # patches sampled from a box, for each cell of its mean side
SMOOTHING = 4.0  # patches of all the categories together, added to each word of each
PREFIX = "outline."  # of the arrays' names in a file


@dataclass(frozen=True)
class Outlines:
    trees: Trees
    counts: np.ndarray  # (words, L + 1, 2) uint32: ground and figure. Category 0 has none.

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        things: Sequence[int],
        share: int,
        random: np.random.Generator,
    ) -> Self:
        """From about `share` patches of each example at most. With no box, outlines are flat."""
        parts = [(np.empty((0, SIZE), np.uint8), np.empty(0, np.int64))]
        parts += [part for one in examples for part in _samples(one, things, share, random)]
        descriptors, columns = map(np.concatenate, zip(*parts, strict=True))
        del parts
        trees = Trees.fit(descriptors, columns % 2, random, tests=TESTS, part=slice(0, SIZE))
        counts = count_words(trees, descriptors, columns, 2 * len(things) + 2)
        return cls(trees, counts.reshape(len(counts), -1, 2))

    def log_odds(self, patches: Patches, boxes: np.ndarray, categories: np.ndarray) -> np.ndarray:
        """(n, SIDE, SIDE) float32 of figure to ground, for (n, 4) grid boxes.

        A category that no mask showed goes by the counts of all the others.
        """
        odds = np.empty((len(boxes), SIDE, SIDE), np.float32)
        for own, box, category in zip(odds, boxes, categories, strict=True):
            words = self.trees.words(describe_box(patches.image, box))
            own[:] = self._odds[category].take(words).mean(1).reshape(SIDE, SIDE)
        return odds

    @cached_property
    def _odds(self) -> np.ndarray:
        pooled = self.counts.sum(1, keepdims=True) + 0.5
        ground, figure = (self.counts + SMOOTHING * pooled / pooled.sum(2, keepdims=True)).T
        return np.log(figure / ground).astype(np.float32, order="C")

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = self.trees.arrays() | {"counts": self.counts}
        return {PREFIX + name: array for name, array in arrays.items()}

    @classmethod
    def read(cls, file: NpzFile, things: int) -> Self:
        trees = Trees.read(file, PREFIX, SIZE)
        shape = sum(trees.sizes), things + 1, 2
        return cls(trees, checked(file, PREFIX + "counts", np.uint32, shape))


def _samples(
    example: Example, things: Sequence[int], share: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Descriptors from each box and from its mirror image, and 2 category + figure for each."""
    patches, classes = Patches(example.image), np.asarray(example.classes)
    boxes = patches.on_grid(example.boxes)
    sides = np.sqrt(np.maximum(boxes[:, 2:] - boxes[:, :2], 0).prod(1))
    chosen = random.permutation(np.flatnonzero(np.isin(classes, things) & (sides > 0)))[:MOST_BOXES]
    density = min(DENSITY, share / (2 * sides[chosen].sum() + 1))
    image, labels, columns = patches.image, example.labels, patches.shape[1]
    zoom = np.tile(np.divide(patches.size, patches.shape)[::-1], 2)
    for _ in range(2):
        for box, thing, side in zip(boxes[chosen], classes[chosen], sides[chosen], strict=True):
            figure = cropped(labels, zoom * box, SIDE, 0, cv2.INTER_NEAREST).ravel() == thing
            if figure.any():  # or else the labels say nothing of this box
                some = random.permutation(SIDE * SIDE)[: int(density * side) + 1]
                category = list(things).index(thing) + 1
                yield describe_box(image, box)[some], 2 * category + figure[some]
        image, labels = cv2.flip(image, 1), cv2.flip(labels, 1)
        boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (columns, 0, columns, 0)
