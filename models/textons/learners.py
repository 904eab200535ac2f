"""Weak learners that all classes share, and the strong classifier that is their sum."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .lanes import LANES, add_lanes, padded

DEPTH = 7
LEAVES = 1 << DEPTH
STEP = 1 / 64  # nats in one unit of a vote
CHUNK = 2048  # cells whose bins stay in the cache together


class Learners(NamedTuple):
    """Full binary trees. Node i, from 1, leads to 2i, or to 2i + 1 above its level."""

    tests: np.ndarray  # (rounds, LEAVES) uint16: the filter that each node reads
    levels: np.ndarray  # (rounds, LEAVES) uint8: the last bin that leads to 2i
    votes: np.ndarray  # (rounds, LEAVES, classes) int8: what each leaf adds to each class's score


def in_nats(votes: np.ndarray) -> np.ndarray:
    """Votes as float32, padded to whole vectors."""
    table = np.zeros((*votes.shape[:2], padded(votes.shape[2])), np.float32)
    table[..., : votes.shape[2]] = votes * np.float32(STEP)
    return table


@kernel
def descend(
    bins: np.ndarray, start: int, tests: np.ndarray, levels: np.ndarray, nodes: np.ndarray
) -> None:
    """Fill uint8 `nodes` with LEAVES + the leaf that one learner gives each cell from `start`.

    Testing every node, in vectors, is faster than following each cell's path.
    """
    nodes[:] = 1
    flat = bins.ravel()
    for node in range(1, LEAVES):
        first, level = np.uint64(tests[node] * bins.shape[1] + start), levels[node]
        here, child = np.uint8(node), np.uint8(2 * node)
        for i in range(np.uint64(len(nodes))):
            now, then = nodes[i], np.uint8(child + (flat[first + i] > level))
            nodes[i] = then if now == here else now


@kernel
def sum_votes(
    bins: np.ndarray, tests: np.ndarray, levels: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """H(class) = sum over rounds of h(class): (cells, lanes) float32, for a table `in_nats`."""
    cells, lanes = bins.shape[1], table.shape[2]
    scores, buffer = np.zeros((cells, lanes), np.float32), np.empty(CHUNK, np.uint8)
    for start in range(0, cells, CHUNK):
        nodes = buffer[: min(CHUNK, cells - start)]
        for learner in range(len(tests)):
            descend(bins, start, tests[learner], levels[learner], nodes)
            for lane in range(0, lanes, LANES):
                for i in range(len(nodes)):
                    leaf = (learner - 1) * LEAVES + nodes[i]
                    add_lanes(scores, (start + i) * lanes + lane, table, leaf * lanes + lane)
    return scores
