"""The category models, which are all that images share, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ...stream.messages import UNLABELLED
from ..archive import checked, read_archive, write_archive
from ..jit import kernel
from .kmeans import KMeans
from .outlines import Outlines
from .trees import LEAF, Trees

FILE, FORMAT = "blobs.npz", 1
SMOOTHING = 1.0  # patches added to each word of each category, on average
NEAR_SHARE = 0.1  # of the background that lies around things


@dataclass(frozen=True)
class BlobModel:
    """Category 0 is the background, and category l is the class `things[l - 1]`."""

    things: np.ndarray  # (L,) uint8 class ids
    vocabulary: Trees | KMeans
    counts: np.ndarray  # (words, 2L + 1) uint32: by category, then for each thing's ground
    areas: np.ndarray  # (L + 1,) uint64: each category's patches in the training frames
    outlines: Outlines

    def evidence(self, words: np.ndarray, boxed: bool) -> np.ndarray:
        """(n, L + 1) float32 for (n, J) words: the sum of log p(w^j | l) / p(w^j | background).

        Each term is weighed by the vocabulary's power.
        For `boxed` patches, the background is the ground that was seen in boxes of category l.
        """
        return _sum_rows(self._ratios[boxed], words)

    def categories(self, classes: np.ndarray) -> np.ndarray:
        """The (n,) int64 categories of class ids, with 0 for one that is no thing here."""
        return category_table(self.things)[classes].astype(np.int64)

    @property
    def rarities(self) -> np.ndarray:
        """(L + 1,) float64: the log of the background's area over each category's."""
        return np.log((self.areas[0] + 1) / (self.areas + 1))

    @cached_property
    def likelihoods(self) -> np.ndarray:
        """(words, 2L + 1) p(w | l). Smoothing draws each category towards all of them together."""
        tables = []
        for counts in np.split(self.counts, np.cumsum(self.vocabulary.sizes)[:-1]):
            pooled = counts.sum(1, keepdims=True) + 1.0
            smoothed = counts + SMOOTHING * pooled / pooled.mean()
            tables.append(smoothed / smoothed.sum(0))
        return np.concatenate(tables)

    @cached_property
    def _ratios(self) -> list[np.ndarray]:
        far, things, near = np.split(self.likelihoods, [1, 1 + len(self.things)], axis=1)
        mixed = far + NEAR_SHARE * (near - far).sum(1, keepdims=True) / max(len(self.things), 1)
        ratios, power = (things / mixed, things / near), self.vocabulary.power
        return [np.pad(power * np.log(r), [(0, 0), (1, 0)]).astype(np.float32) for r in ratios]

    def save(self, path: Path | str) -> None:
        own = {"things": self.things, "counts": self.counts, "areas": self.areas}
        write_archive(path, FORMAT, own | self.vocabulary.arrays() | self.outlines.arrays())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with read_archive(path, FORMAT, "blob model") as file:
            things = checked(file, "things", np.uint8, (None,), UNLABELLED)
            vocabulary = (Trees if "leaves" in file else KMeans).read(file)
            counts = checked(
                file, "counts", np.uint32, (sum(vocabulary.sizes), 2 * len(things) + 1)
            )
            areas = checked(file, "areas", np.uint64, (len(things) + 1,))
            return cls(things, vocabulary, counts, areas, Outlines.read(file, len(things)))


def blank_model(things: Sequence[int]) -> BlobModel:
    """A model that has seen nothing: its one word is no evidence for anything."""
    counts = np.zeros((1, 2 * len(things) + 1), np.uint32)
    areas = np.zeros(len(things) + 1, np.uint64)
    outlines = Outlines.flat(len(things))
    return BlobModel(np.array(things, np.uint8), Trees([LEAF]), counts, areas, outlines)


def category_table(things: np.ndarray) -> np.ndarray:
    """(256,) uint8: each class id's category."""
    table = np.zeros(256, np.uint8)
    table[things] = np.arange(1, len(things) + 1)
    return table


@kernel
def _sum_rows(table: np.ndarray, words: np.ndarray) -> np.ndarray:
    sums = np.empty((len(words), table.shape[1]), np.float32)
    for i in range(len(words)):
        for category in range(table.shape[1]):
            total = np.float32(0)
            for j in range(words.shape[1]):
                total += table[np.uint32(words[i, j]), category]
            sums[i, category] = total
    return sums
