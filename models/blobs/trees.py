"""Vocabularies by randomized trees (section 4): each tree's leaves are its words."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked
from ..jit import kernel
from ..splits import JUDGES, MIN_CHILD, best_split
from .patches import SIZE

TREES, LEAVES, TESTS = 8, 4000, 50
PATCHES = 200_000  # the most that one tree grows on
SHARE = 0.6  # and the most as a share, so that words are also counted on patches it never saw
DEPTH = 32


class Tree(NamedTuple):
    """Nodes in breadth-first order. A component over its threshold leads to the second child."""

    components: np.ndarray  # (nodes,) uint16
    thresholds: np.ndarray  # (nodes,) uint8
    splits: np.ndarray  # (nodes,) bool: the children of the k-th split are nodes 2k + 1 and 2k + 2


LEAF = Tree(np.zeros(1, np.uint16), np.zeros(1, np.uint8), np.zeros(1, bool))  # with one word


class Trees:
    def __init__(self, trees: list[Tree]) -> None:
        self.trees = trees
        self.sizes = [len(tree.splits) // 2 + 1 for tree in trees]
        self.power = 1 / len(trees)  # of each word in eq. 11: all the trees see one descriptor
        components, thresholds, splits = self._joined = Tree(
            *map(np.concatenate, zip(*trees, strict=True))
        )
        self._roots = np.cumsum([0] + [len(tree.splits) for tree in trees[:-1]]).astype(np.uint32)
        firsts = np.concatenate([
            root + 2 * tree.splits.cumsum() - 1
            for root, tree in zip(self._roots, trees, strict=True)
        ])  # fmt: skip
        # A leaf leads to itself, so that all trees can take a step together with no branch.
        nexts = np.where(splits, firsts, np.arange(len(splits)))
        tests = components.astype(np.int64) << 8 | np.where(splits, thresholds, 255)
        self._nodes = (nexts << 32 | tests).astype(np.uint64)
        self._words = (np.cumsum(~splits) - 1).astype(np.int32)

    @classmethod
    def fit(
        cls,
        descriptors: np.ndarray,
        categories: np.ndarray,
        random: np.random.Generator,
        trees: int = TREES,
        leaves: int = LEAVES,
        tests: int = TESTS,
        part: slice = slice(0, SIZE),
    ) -> Self:
        """Grow and prune trees that tell (n,) categories from this part of their descriptors."""
        grown, count = [], min(PATCHES, int(SHARE * len(categories)))
        kinds = np.unique(categories, return_inverse=True)[1].astype(np.int64)
        for _ in range(trees):
            some = random.permutation(len(kinds))[:count]
            *tree, counts = _grow(descriptors, kinds, some, part.start, part.stop, tests, random)
            grown.append(prune(Tree(*tree), counts, leaves))
        return cls(grown)

    def words(self, descriptors: np.ndarray) -> np.ndarray:
        """(n, J) int32. Words are numbered through all the trees."""
        return _descend(descriptors, self._roots, self._nodes, self._words)

    def arrays(self) -> dict[str, np.ndarray]:
        return self._joined._asdict() | {"leaves": np.array(self.sizes, np.uint32)}

    @classmethod
    def read(cls, file: NpzFile, prefix: str = "", size: int = SIZE) -> Self:
        """Read trees, and check every index in them: the kernel checks none."""
        nodes = 2 * checked(file, prefix + "leaves", np.uint32, (None,)).astype(np.int64) - 1
        shape = (int(nodes.sum()),)
        if not len(nodes) or nodes.min() < 1:
            raise ValueError("it needs trees, none of them empty")
        joined = (
            checked(file, prefix + "components", np.uint16, shape, size),
            checked(file, prefix + "thresholds", np.uint8, shape),
            checked(file, prefix + "splits", np.bool_, shape),
        )
        parts = [np.split(array, nodes.cumsum()[:-1]) for array in joined]
        trees = [Tree(*arrays) for arrays in zip(*parts, strict=True)]
        for tree in trees:
            parents = np.flatnonzero(tree.splits)
            firsts = np.arange(1, len(tree.splits), 2)
            if len(parents) != len(firsts) or (parents >= firsts).any():
                raise ValueError("splits is not a tree")
        return cls(trees)


def information(counts: np.ndarray) -> np.ndarray:
    """Eq. 10, H(S) + H(C) - H(S, C), for (..., 2, categories) counts of a test's outcomes."""

    def entropy(shares: np.ndarray) -> np.ndarray:
        return -(shares * np.log(np.maximum(shares, 1e-300))).sum(-1)

    joint = counts / counts.sum((-2, -1), keepdims=True)
    return entropy(joint.sum(-1)) + entropy(joint.sum(-2)) - entropy(joint).sum(-1)


def prune(tree: Tree, counts: np.ndarray, leaves: int) -> Tree:
    """Undo the last split with the least information over its patches, until `leaves` are left.

    `counts` is (nodes, categories). A split lasts as long as the best one at or below it.
    """
    parents = np.flatnonzero(tree.splits)
    outcomes = counts[1:].reshape(len(parents), 2, counts.shape[1])
    worth = np.zeros(len(counts))
    worth[parents] = information(outcomes) * outcomes.sum((1, 2))
    for _ in range(DEPTH):
        worth[parents] = np.maximum(worth[parents], np.maximum(worth[1::2], worth[2::2]))
    splits = np.zeros_like(tree.splits)
    splits[parents[np.argsort(-worth[parents], kind="stable")[: leaves - 1]]] = True
    kept = np.r_[True, splits[parents].repeat(2)]
    return Tree((tree.components * splits)[kept], (tree.thresholds * splits)[kept], splits[kept])


@kernel
def _grow(
    descriptors: np.ndarray,
    categories: np.ndarray,
    patches: np.ndarray,
    first: int,
    last: int,
    tests: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A whole tree on patches in random order, and how many of each category reach each node.

    The test that leaves the least entropy is the one with the most information in eq. 10.
    """
    most, kinds = 2 * (len(patches) // MIN_CHILD) + 1, 1
    for patch in patches:
        kinds = max(kinds, categories[patch] + 1)
    components, thresholds = np.zeros(most, np.uint16), np.zeros(most, np.uint8)
    splits, counts = np.zeros(most, np.bool_), np.zeros((most, kinds), np.int64)
    spans = np.zeros((most, 3), np.int64)  # of `patches`, and the depth
    spans[0, 1], node, nodes = len(patches), -1, 1
    tried, cuts = np.empty(tests, np.uint16), np.empty((1, tests), np.int16)
    responses, seconds = np.empty((JUDGES, tests), np.int16), np.empty(len(patches), np.int64)
    while node + 1 < nodes:
        node += 1
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        own, commonest = patches[start:end], 0
        for patch in own:
            counts[node, categories[patch]] += 1
            commonest = max(commonest, counts[node, categories[patch]])
        if commonest == len(own) or len(own) < 2 * MIN_CHILD or depth == DEPTH:
            continue
        judges = min(len(own), JUDGES)
        targets = np.zeros((judges, kinds), np.int16)
        for test in range(tests):
            tried[test] = first + int(random.random() * (last - first))
            cuts[0, test] = descriptors[own[int(random.random() * judges)], tried[test]]
        for i in range(judges):
            targets[i, categories[own[i]]] = 1
            for test in range(tests):
                responses[i, test] = descriptors[np.uint64(own[i]), tried[test]]
        _, best = best_split(responses[:judges], cuts, targets, True)
        if best < 0:
            continue
        components[node], thresholds[node], splits[node] = tried[best], cuts[0, best], True
        below = above = 0
        for patch in own:  # stable, so that a child's first patches are again a random sample
            second = descriptors[patch, tried[best]] > cuts[0, best]
            own[below] = seconds[above] = patch
            below, above = below + 1 - second, above + second
        for i in range(above):
            own[below + i] = seconds[i]
        spans[nodes, 0], spans[nodes, 1], spans[nodes, 2] = start, start + below, depth + 1
        spans[nodes + 1, 0], spans[nodes + 1, 1], spans[nodes + 1, 2] = (
            start + below,
            end,
            depth + 1,
        )
        nodes += 2
    return components[:nodes], thresholds[:nodes], splits[:nodes], counts[:nodes]


@kernel
def _descend(
    descriptors: np.ndarray, roots: np.ndarray, nodes: np.ndarray, words: np.ndarray
) -> np.ndarray:
    """A node's 64 bits are its first child (32), its component (24) and its threshold (8)."""
    found, at = np.empty((len(descriptors), len(roots)), np.int32), np.empty(len(roots), np.uint32)
    for i in range(len(descriptors)):
        descriptor, moved = descriptors[i], True
        for j in range(len(roots)):
            at[j] = roots[j]
        while moved:
            moved = False
            for j in range(len(roots)):
                node = nodes[at[j]]
                second = descriptor[np.uint16(node >> 8)] > np.uint8(node)
                child = np.uint32((node >> 32) + second)
                moved |= child != at[j]
                at[j] = child
        for j in range(len(roots)):
            found[i, j] = words[at[j]]
    return found
