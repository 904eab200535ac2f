"""Where in its box an object lies, by words that carry shape and context. A Gaussian cannot say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked
from ..detection.training import Example
from ..jit import kernel
from .crops import SIDE, SIZE, cropped, describe_box
from .patches import COLOUR, Patches
from .trees import LEAF, Trees
from .words import count_words

ROUNDS, TESTS = 4, 100
STEP = 1 / 6  # each tree's share of the log odds. This is part of the model's file format.
MOST_BOXES = 16  # of a frame, to learn from
DENSITY = 10  # patches sampled from a box in a round, for each cell of its mean side
LATER_ERROR = 0.25  # about a patch's mean error after the first round, which starts at a half
MISS = 1.35  # what figure taken for ground costs, where the reverse costs 1
SMOOTHING = 16.0  # patches of all the categories together, added to each word of each
REACH, ALIKE = 4, 6.0  # cells share their odds this far, and by half at this distance in Lab
PREFIX = "outline."  # of the arrays' names in a file


@dataclass(frozen=True)
class Outlines:
    trees: Trees
    counts: np.ndarray  # (words, L + 1, 2) uint32: ground and figure. Category 0 has none.

    @classmethod
    def flat(cls, things: int) -> Self:
        return cls(Trees([LEAF]), np.zeros((1, things + 1, 2), np.uint32))

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        things: Sequence[int],
        share: int,
        random: np.random.Generator,
    ) -> Self:
        """Boosting, on up to about `share` patches of each example a round. No box, no outline.

        A round draws patches in proportion to their errors so far. Among those, the odds of figure
        are the true odds over the present ones, so each round's log odds add to the last.
        """
        outlines = cls.flat(len(things))
        for _ in range(ROUNDS):
            drawn = (outlines._mistakes(one, things, share, random) for one in examples)
            descriptors, columns = map(np.concatenate, zip(*drawn, strict=True))
            trees = Trees.fit(descriptors, columns % 2, random, tests=TESTS, part=slice(0, SIZE))
            counts = count_words(trees, descriptors, columns, 2 * len(things) + 2)
            counts = np.concatenate([outlines.counts, counts.reshape(len(counts), -1, 2)])
            outlines = cls(Trees(outlines.trees.trees + trees.trees), counts)
            del descriptors
        return outlines

    def log_odds(self, patches: Patches, boxes: np.ndarray, categories: np.ndarray) -> np.ndarray:
        """(n, SIDE, SIDE) float32 of figure to ground, for (n, 4) grid boxes.

        A category that no mask showed goes by the counts of all the others.
        """
        odds = np.empty((len(boxes), SIDE, SIDE), np.float32)
        for own, box, category in zip(odds, boxes, categories, strict=True):
            cells = describe_box(patches.image, box)
            lab = cells[:, COLOUR].reshape(SIDE, SIDE, 3).astype(np.float32)
            own[:] = _shared(self._votes(cells, category).reshape(SIDE, SIDE), lab)
        return odds

    def _votes(self, descriptors: np.ndarray, category: int) -> np.ndarray:
        return STEP * self._odds[category].take(self.trees.words(descriptors)).sum(1)

    def _mistakes(
        self, example: Example, things: Sequence[int], share: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Descriptors drawn in proportion to their errors, and 2 category + figure for each."""
        views = _views(example, things, random)
        if not views:
            return np.empty((0, SIZE), np.uint8), np.empty(0, np.int64)
        descriptors, figures, categories, sides = map(np.stack, zip(*views, strict=True))
        chances = 1 / (1 + np.exp(-np.stack([*map(self._votes, descriptors, categories)])))
        errors = (sides[:, None] * np.where(figures, MISS * (1 - chances), chances)).ravel()
        usual = SIDE**2 * (LATER_ERROR if self.counts.any() else 0.5)
        step = usual / min(DENSITY, share / sides.sum())
        # Even steps through the running total, so that few patches are drawn twice
        totals = errors.cumsum()
        some = np.searchsorted(totals[:-1], np.arange(random.random() * step, totals[-1], step))
        columns = 2 * categories[:, None] + figures
        return descriptors.reshape(-1, SIZE)[some], columns.ravel()[some]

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


def _views(
    example: Example, things: Sequence[int], random: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray, int, float]]:
    """For boxes and their mirror images: the cells' descriptors and truth, category and side."""
    patches, classes = Patches(example.image), np.asarray(example.classes)
    boxes, views = patches.on_grid(example.boxes), []
    sides = np.sqrt(np.maximum(boxes[:, 2:] - boxes[:, :2], 0).prod(1))
    chosen = random.permutation(np.flatnonzero(np.isin(classes, things) & (sides > 0)))[:MOST_BOXES]
    image, labels, columns = patches.image, example.labels, patches.shape[1]
    zoom = np.tile(np.divide(patches.size, patches.shape)[::-1], 2)
    for _ in range(2):
        for box, thing, side in zip(boxes[chosen], classes[chosen], sides[chosen], strict=True):
            figure = cropped(labels, zoom * box, SIDE, 0, cv2.INTER_NEAREST).ravel() == thing
            if figure.any():  # or else the labels say nothing of this box
                category = list(things).index(thing) + 1
                views.append((describe_box(image, box), figure, category, side))
        image, labels = cv2.flip(image, 1), cv2.flip(labels, 1)
        boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (columns, 0, columns, 0)
    return views


@kernel
def _shared(odds: np.ndarray, lab: np.ndarray) -> np.ndarray:
    """A joint bilateral filter of (h, w) odds, by a Gaussian in place and a Cauchy in colour."""
    rows, columns = odds.shape
    means, bell = np.empty_like(odds), np.empty(REACH + 1)
    for step in range(REACH + 1):
        bell[step] = np.exp(-2 * (step / REACH) ** 2)
    for y in range(rows):
        for x in range(columns):
            total = mass = 0.0
            for v in range(max(y - REACH, 0), min(y + REACH + 1, rows)):
                for u in range(max(x - REACH, 0), min(x + REACH + 1, columns)):
                    distance = ALIKE * ALIKE
                    for k in range(3):
                        distance += (lab[v, u, k] - lab[y, x, k]) ** 2
                    weight = bell[abs(v - y)] * bell[abs(u - x)] / distance
                    total, mass = total + weight * odds[v, u], mass + weight
            means[y, x] = total / mass
    return means
