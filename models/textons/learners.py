"""Weak learners that all classes share, and the strong classifier that is their sum."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .lanes import LANES, add_lanes, padded

DEPTH = 7
LEAVES = 1 << DEPTH
STEP = 1 / 64  # nats in one unit of a vote
CHUNK = 256  # cells whose responses stay in the cache together


class Learners(NamedTuple):
    """Full binary trees. Node i, from 1, leads to 2i, or to 2i + 1 above its threshold."""

    tests: np.ndarray  # (rounds, LEAVES) uint16: the filter that each node reads
    thresholds: np.ndarray  # (rounds, LEAVES) int16
    votes: np.ndarray  # (rounds, LEAVES, classes) int8: what each leaf adds to each class's score


def in_nats(votes: np.ndarray) -> np.ndarray:
    """Votes as float32, padded to whole vectors."""
    table = np.zeros((*votes.shape[:2], padded(votes.shape[2])), np.float32)
    table[..., : votes.shape[2]] = votes * np.float32(STEP)
    return table


@kernel
def descend(
    responses: np.ndarray, start: int, tests: np.ndarray, thresholds: np.ndarray, nodes: np.ndarray
) -> None:
    """Fill uint8 `nodes` with the leaves that one learner gives the cells from `start` on."""
    flat, cells, first = responses.ravel(), np.uint64(responses.shape[1]), np.uint64(start)
    nodes[:] = 1
    for _ in range(DEPTH):
        for i in range(np.uint64(len(nodes))):
            node = nodes[i]
            nodes[i] = 2 * node + (flat[tests[node] * cells + first + i] > thresholds[node])
    for i in range(len(nodes)):
        nodes[i] -= LEAVES


@kernel
def sum_votes(
    responses: np.ndarray, tests: np.ndarray, thresholds: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """H(class) = sum over rounds of h(class): (cells, lanes) float32, for a table `in_nats`."""
    cells, lanes = responses.shape[1], table.shape[2]
    scores, buffer = np.zeros((cells, lanes), np.float32), np.empty(CHUNK, np.uint8)
    for start in range(0, cells, CHUNK):
        leaves = buffer[: min(CHUNK, cells - start)]
        for learner in range(len(tests)):
            descend(responses, start, tests[learner], thresholds[learner], leaves)
            for lane in range(0, lanes, LANES):
                for i in range(len(leaves)):
                    leaf = learner * LEAVES + leaves[i]
                    add_lanes(scores, (start + i) * lanes + lane, table, leaf * lanes + lane)
    return scores
