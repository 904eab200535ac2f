"""Vocabularies by k-means (section 3.1): a SIFT word and a hue word for each patch."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked
from .patches import HUE, SIFT, SIZE

PARTS = ((SIFT, 2000), (HUE, 100))  # each vocabulary's part of the descriptor, and its words
POINTS = 25  # sampled for each word
ITERATIONS = 8
CHUNK = 512  # points whose distances are held at once


class KMeans(NamedTuple):
    starts: np.ndarray  # (J,) uint16: where each vocabulary's part of the descriptor begins
    centres: list[np.ndarray]  # (words, the part's length) uint8 for each

    @classmethod
    def fit(
        cls,
        descriptors: np.ndarray,
        random: np.random.Generator,
        parts: Sequence[tuple[slice, int]] = PARTS,
    ) -> Self:
        centres = []
        for part, count in parts:
            some = random.permutation(len(descriptors))[: POINTS * count]
            centres.append(np.rint(_lloyd(descriptors[some, part], count)).astype(np.uint8))
        return cls(np.array([part.start for part, _ in parts], np.uint16), centres)

    @property
    def sizes(self) -> list[int]:
        return [len(centres) for centres in self.centres]

    @property
    def power(self) -> float:
        """Of each word in eq. 11. The vocabularies see different things, so each counts in full."""
        return 1.0

    def words(self, descriptors: np.ndarray) -> np.ndarray:
        """(n, J) int32. Words are numbered through all the vocabularies."""
        words = [
            _nearest(descriptors[:, start : start + centres.shape[1]], centres)
            for start, centres in zip(self.starts.tolist(), self.centres, strict=True)
        ]
        return (np.stack(words, 1) + np.cumsum([0, *self.sizes[:-1]])).astype(np.int32)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"starts": self.starts} | {f"centres.{j}": c for j, c in enumerate(self.centres)}

    @classmethod
    def read(cls, file: NpzFile) -> Self:
        starts = checked(file, "starts", np.uint16, (None,))
        centres = [checked(file, f"centres.{j}", np.uint8, (None,) * 2) for j in range(len(starts))]
        ends = starts + np.array([own.shape[1] for own in centres])
        if not centres or not all(own.size for own in centres) or ends.max() > SIZE:
            raise ValueError("its centres do not fit a descriptor")
        return cls(starts, centres)


def _lloyd(points: np.ndarray, count: int) -> np.ndarray:
    """The centres of (n, d) points in random order. Fewer than `count` points are their own."""
    centres = points[:count].astype(np.float32)
    for _ in range(ITERATIONS):
        words = _nearest(points, centres)
        order = words.argsort()
        used, firsts, sizes = np.unique(words[order], return_index=True, return_counts=True)
        centres[used] = np.add.reduceat(points[order], firsts, dtype=np.float32) / sizes[:, None]
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    across = centres.T.astype(np.float32)
    halves, words = (across**2).sum(0) / 2, np.empty(len(points), np.int64)
    for start in range(0, len(points), CHUNK):
        nearness = points[start : start + CHUNK].astype(np.float32) @ across
        nearness -= halves
        words[start : start + CHUNK] = nearness.argmax(1)
    return words
