"""A trained forest for each thing class, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked, read_archive, write_archive
from .channels import CHANNELS
from .windows import BOX, CORNERS, CUT, PATCH, SIDE

FORMAT = 1
DEPTH = 15
VOTES = 8  # the most that a leaf keeps
MAX_TREES = 64
TEST_RANGES = np.c_[[CHANNELS, *[PATCH] * 4]]  # of each row of `Tree.tests`

_ACROSS = (np.arange(1 - BOX, BOX, 2) / BOX) ** 2
# The mask of a class that no forest knows: 255 p(figure)
ELLIPSE = np.where(_ACROSS[:, None] + _ACROSS <= 1, 191, 64).astype(np.uint8)


class Tree(NamedTuple):
    """Nodes in breadth-first order, and the votes of their leaves end to end.

    A patch goes to the second child if its first pixel exceeds its second by over the threshold.
    """

    tests: np.ndarray  # (5, nodes) uint8: channel, then y, x of two pixels of the patch
    thresholds: np.ndarray  # (nodes,) int16
    children: np.ndarray  # (nodes,) uint16: how far on the first child is; 0 at a leaf
    shares: np.ndarray  # (nodes,) uint8: 255 times the share of a leaf's patches from objects
    counts: np.ndarray  # (nodes,) uint8: a leaf's votes
    sources: np.ndarray  # (votes,) uint16: the figure that each vote's patch was cut from
    corners: np.ndarray  # (2, votes) uint8: y, x of that patch in the figure's window

    @classmethod
    def join(cls, trees: list[Self]) -> Self:
        return cls(*(np.concatenate(part, axis=-1) for part in zip(*trees, strict=True)))


class ClassForest(NamedTuple):
    trees: list[Tree]
    figures: np.ndarray  # (n, SIDE, SIDE / 8) uint8: the training windows' masks, in little bits
    mean: np.ndarray  # (BOX, BOX) uint8: 255 p(figure) before the image is seen


def pixel_offsets(tests: np.ndarray, height: int = CUT, width: int = CUT) -> np.ndarray:
    """(2, n) int32: where (5, n) tests' pixels lie in flat channels, from a patch's corner."""
    wide = tests.astype(np.int32)
    return (wide[0] * height + wide[1::2]) * width + wide[2::2]


@dataclass(frozen=True)
class Forest:
    classes: dict[int, ClassForest]  # by class id

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"classes": np.array(list(self.classes), np.uint8)}
        for thing, (trees, figures, mean) in self.classes.items():
            sizes = np.array([[len(tree.counts), len(tree.sources)] for tree in trees], np.uint32)
            own = Tree.join(trees)._asdict() | {"sizes": sizes, "figures": figures, "mean": mean}
            arrays |= {f"{thing}.{name}": array for name, array in own.items()}
        return arrays

    @classmethod
    def read(cls, file: NpzFile) -> Self:
        """Read a forest, and check every index in it: the kernels check none."""
        things = checked(file, "classes", np.uint8, (None,))
        return cls({thing: _read_class(file, thing) for thing in things.tolist()})

    def save(self, path: Path | str) -> None:
        write_archive(path, FORMAT, self.arrays())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with read_archive(path, FORMAT, "Hough forest") as file:
            return cls.read(file)


def _read_class(file: NpzFile, thing: int) -> ClassForest:
    sizes = checked(file, f"{thing}.sizes", np.uint32, (None, 2)).astype(np.int64)
    if not 1 <= len(sizes) <= MAX_TREES or not sizes[:, 0].all():
        raise ValueError(f"class {thing} needs 1 to {MAX_TREES} trees, none of them empty")
    nodes, votes = sizes.sum(0).tolist()
    figures = checked(file, f"{thing}.figures", np.uint8, (None, SIDE, SIDE // 8))
    by_node = [
        checked(file, f"{thing}.tests", np.uint8, (5, nodes), TEST_RANGES),
        checked(file, f"{thing}.thresholds", np.int16, (nodes,)),
        checked(file, f"{thing}.children", np.uint16, (nodes,)),
        checked(file, f"{thing}.shares", np.uint8, (nodes,)),
        checked(file, f"{thing}.counts", np.uint8, (nodes,), VOTES + 1),
    ]
    by_vote = [
        checked(file, f"{thing}.sources", np.uint16, (votes,), len(figures)),
        checked(file, f"{thing}.corners", np.uint8, (2, votes), CORNERS),
    ]
    node_ends, vote_ends = sizes.cumsum(0)[:-1].T
    parts = [np.split(array, node_ends, axis=-1) for array in by_node]
    parts += [np.split(array, vote_ends, axis=-1) for array in by_vote]
    trees = [Tree(*arrays) for arrays in zip(*parts, strict=True)]
    for tree in trees:
        splits = np.flatnonzero(tree.children)
        if (splits + tree.children[splits] + 1 >= len(tree.children)).any():
            raise ValueError(f"{thing}.children is out of range")
        if tree.counts.sum() != len(tree.sources):
            raise ValueError(f"{thing}.counts does not match its votes")
    return ClassForest(trees, figures, checked(file, f"{thing}.mean", np.uint8, (BOX, BOX)))
