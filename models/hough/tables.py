"""The trees in use, laid out for the voting kernels."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..jit import kernel
from .forest import ClassForest, Tree, pixel_offsets
from .windows import CORNERS, PATCH

SPACE = 2 * CORNERS - 1  # the voting space's side; its middle is the box's centre
WORDS = PATCH * PATCH // 4


class Tables(NamedTuple):
    roots: np.ndarray  # (classes, trees) uint32
    nodes: np.ndarray  # (nodes, 4) int32: two pixel offsets, the threshold, the first child
    starts: np.ndarray  # (nodes + 1,) uint32: each node's first vote
    votes: np.ndarray  # (votes, 3) uint8: y, x of the vote's patch in its own window, and w
    segments: np.ndarray  # (votes, 4) int64: Seg(v), 16 bits a row, four rows a word
    means: np.ndarray  # (classes, BOX, BOX) uint8

    @classmethod
    def of(cls, forests: Sequence[ClassForest], trees: int) -> Self:
        """Lay out the first `trees` trees of each class, or as many as all the classes have."""
        trees = min(trees, *(len(forest.trees) for forest in forests))
        used = [(tree, forest.figures) for forest in forests for tree in forest.trees[:trees]]
        parts = zip(*(tree for tree, _ in used), strict=True)
        joined = Tree(*(np.concatenate(part, axis=-1) for part in parts))
        roots = np.cumsum([0] + [len(tree.counts) for tree, _ in used[:-1]])
        thresholds = np.where(joined.children, joined.thresholds, 255)  # never exceeded
        children = np.arange(len(thresholds)) + joined.children
        weights = np.repeat(joined.shares // np.maximum(joined.counts, 1), joined.counts)
        segments = [
            _segments(figures, tree.sources.copy(), tree.corners.copy()) for tree, figures in used
        ]
        return cls(
            roots.astype(np.uint32).reshape(len(forests), trees),
            np.stack([*pixel_offsets(joined.tests), thresholds, children], 1).astype(np.int32),
            np.r_[0, joined.counts.cumsum()].astype(np.uint32),
            np.stack([*joined.corners, weights], 1),
            np.concatenate(segments).view(np.int64),
            np.stack([forest.mean for forest in forests]),
        )


@kernel
def _segments(figures: np.ndarray, sources: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """(votes, PATCH) uint16: each vote's figure/ground patch, cut from its figure."""
    rows = np.empty((len(sources), PATCH), np.uint16)
    last = figures.shape[2] - 1
    for vote in range(len(sources)):
        top, byte, bit = corners[0, vote], corners[1, vote] // 8, corners[1, vote] % 8
        for y in range(PATCH):
            bits = 0
            for i in range(3):
                bits |= np.int64(figures[sources[vote], top + y, min(byte + i, last)]) << 8 * i
            rows[vote, y] = bits >> bit
    return rows


def patch_corners(stride: int) -> np.ndarray:
    """Where patches start along each axis of the window: `stride` apart, and centred."""
    return np.arange((CORNERS - 1) % stride // 2, CORNERS, stride)
