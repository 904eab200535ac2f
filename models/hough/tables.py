"""The trees in use, laid out for the voting kernels."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..jit import kernel
from .forest import VOTES, ClassForest, Tree, pixel_offsets
from .windows import CORNERS, PATCH

SPACE = 2 * CORNERS - 1  # the voting space's side; its middle is the box's centre


class Tables(NamedTuple):
    """Leaf 0 stands for all those without votes. Every leaf is padded with votes of no weight."""

    roots: np.ndarray  # (classes, trees) uint32
    nodes: np.ndarray  # (nodes, 4) int32: two pixel offsets, the threshold, the first child
    leaves: np.ndarray  # (nodes,) uint32: each node's row of `votes`
    votes: np.ndarray  # (leaves, VOTES) int32: bytes y, x of the vote's own patch, and weight
    segments: np.ndarray  # (leaves * VOTES, 4) int64: Seg(v), 16 bits a row, four rows a word
    means: np.ndarray  # (classes, BOX, BOX) uint8

    @classmethod
    def of(cls, forests: Sequence[ClassForest], trees: int) -> Self:
        """Lay out the first `trees` trees of each class, or as many as all the classes have."""
        trees = min(trees, *(len(forest.trees) for forest in forests))
        used = [(tree, forest.figures) for forest in forests for tree in forest.trees[:trees]]
        joined = Tree.join([tree for tree, _ in used])
        roots = np.cumsum([0] + [len(tree.counts) for tree, _ in used[:-1]])
        thresholds = np.where(joined.children, joined.thresholds, 255)  # never exceeded
        children = np.arange(len(thresholds)) + joined.children

        voting = joined.counts > 0
        counts = joined.counts[voting]
        filled = np.arange(VOTES) < np.r_[0, counts][:, None]
        y, x = joined.corners.astype(np.int32)
        weights = np.repeat(joined.shares[voting] // counts, counts).astype(np.int32)
        votes = np.zeros(filled.shape, np.int32)
        votes[filled] = y | x << 8 | weights << 16
        segments = np.zeros((filled.size, 4), np.int64)
        segments[filled.ravel()] = np.concatenate(
            [_segments(figures, tree.sources, tree.corners.copy()) for tree, figures in used]
        ).view(np.int64)
        return cls(
            roots.astype(np.uint32).reshape(len(forests), trees),
            np.stack([*pixel_offsets(joined.tests), thresholds, children], 1).astype(np.int32),
            (voting.cumsum() * voting).astype(np.uint32),
            votes,
            segments,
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
    """(patches, 2) int64: the y, x at which patches start, `stride` apart and centred."""
    along = range((CORNERS - 1) % stride // 2, CORNERS, stride)
    return np.array([(y, x) for y in along for x in along], np.int64)
