"""Growing one Hough tree (Gall and Lempitsky, 2009)."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from ..splits import JUDGES, best_split
from .channels import CHANNELS
from .forest import DEPTH, TEST_RANGES, VOTES, Tree, pixel_offsets
from .windows import CUT, PATCH

MIN_PATCHES = 60  # a node with fewer is a leaf
TESTS = 192  # tried at each node
THRESHOLDS = 4  # tried for each test


class Windows(NamedTuple):
    """One class's training windows: those around its objects, then those of background."""

    channels: np.ndarray  # (windows, 32, CUT, CUT) uint8
    figures: np.ndarray  # (objects, SIDE, SIDE) bool


def grow(windows: Windows, patches: np.ndarray, random: np.random.Generator) -> Tree:
    """Grow a tree on (n, 3) int64 patches in random order: each one's window and corner y, x."""
    flat = windows.channels.reshape(-1)
    tests, thresholds, children, shares, votes = [], [], [], [], []
    waiting = deque([(patches, 0)])
    while waiting:
        patches, depth = waiting.popleft()
        voters = patches[patches[:, 0] < len(windows.figures)]
        split = None
        if depth < DEPTH and len(patches) >= MIN_PATCHES and len(voters):
            split = _choose_split(windows, patches, voters, random)
        test, threshold = split or (np.zeros(5, np.uint8), 0)
        tests.append(test)
        thresholds.append(threshold)
        children.append(len(waiting) + 1 if split else 0)
        shares.append(0 if split else round(255 * len(voters) / max(len(patches), 1)))
        votes.append(voters[: 0 if split else VOTES])
        if split:
            second = _responses(flat, patches, pixel_offsets(test[:, None]))[:, 0] > threshold
            waiting += [(patches[~second], depth + 1), (patches[second], depth + 1)]
    kept = np.concatenate(votes)
    return Tree(
        np.stack(tests, 1),
        np.array(thresholds, np.int16),
        np.array(children, np.uint16),
        np.array(shares, np.uint8),
        np.array([len(leaf) for leaf in votes], np.uint8),
        kept[:, 0].astype(np.uint16),
        kept[:, 1:].T.astype(np.uint8),
    )


def _choose_split(
    windows: Windows, patches: np.ndarray, voters: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, int] | None:
    """The best of some random tests, by class entropy or by offset variance, as a coin falls."""
    judges = patches[:JUDGES]
    targets = _classes(windows.figures, judges, *random.integers(PATCH, size=2))
    by_entropy = random.random() < 0.5 and targets.sum(0).max() < 0.95 * len(judges)
    if not by_entropy:
        judges = voters[:JUDGES]
        targets = judges[:, 1:].astype(np.int16)
    tests = (random.random((5, TESTS)) * TEST_RANGES).astype(np.uint8)
    responses = _responses(windows.channels.reshape(-1), judges, pixel_offsets(tests))
    thresholds = responses[random.integers(len(judges), size=THRESHOLDS)]
    row, test = best_split(responses, thresholds, targets, by_entropy)
    return None if test < 0 else (tests[:, test], int(thresholds[row, test]))


@kernel
def _classes(figures: np.ndarray, patches: np.ndarray, y: int, x: int) -> np.ndarray:
    """(n, 3) one-hot: a patch is of background, or has an object's ground or figure at y, x."""
    classes = np.zeros((len(patches), 3), np.int16)
    for i in range(len(patches)):
        window, top, left = patches[i, 0], patches[i, 1], patches[i, 2]
        classes[i, 1 + figures[window, top + y, left + x] if window < len(figures) else 0] = 1
    return classes


@kernel
def _responses(flat: np.ndarray, patches: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(patches, tests) int16: each test's first pixel less its second."""
    responses = np.empty((len(patches), offsets.shape[1]), np.int16)
    for i in range(len(patches)):
        patch = flat[(patches[i, 0] * CHANNELS * CUT + patches[i, 1]) * CUT + patches[i, 2] :]
        for test in range(offsets.shape[1]):
            first, second = patch[np.uint32(offsets[0, test])], patch[np.uint32(offsets[1, test])]
            responses[i, test] = np.int16(first) - np.int16(second)
    return responses
