"""Voting and back-projection as CUDA kernels, from the same steps as on the CPU."""

import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import cuda as _cuda

from ...stream.errors import InputError
from . import votes as steps
from .channels import channels
from .forest import DEPTH, VOTES
from .tables import SPACE, Tables, patch_corners
from .votes import WORDS
from .windows import BOX, MARGIN, PATCH, SIDE, cut

cuda: Any = _cuda  # its intrinsics have no types outside a kernel
THREADS = 64  # in a block

# A frame's few boxes cannot fill a large GPU, and the user can do nothing about that.
warnings.filterwarnings("ignore", message=".*Grid size .* under-utilization")


def _on_device(step: Any) -> Callable[..., Any]:
    return cuda.jit(device=True)(step.py_func)


descend, landing = _on_device(steps.descend), _on_device(steps.landing)
strongest, contribution = _on_device(steps.strongest), _on_device(steps.contribution)
back_project, evidence = _on_device(steps.back_project), _on_device(steps.evidence)
probability = _on_device(steps.probability)


@cuda.jit
def _vote(
    roots: np.ndarray,
    nodes: np.ndarray,
    leaf_of: np.ndarray,
    votes: np.ndarray,
    corners: np.ndarray,
    slots: np.ndarray,
    windows: np.ndarray,
    leaves: np.ndarray,
    spaces: np.ndarray,
) -> None:
    """One thread for each box, patch and tree."""
    boxes, patches, trees = leaves.shape
    thread = cuda.grid(1)
    box, patch, tree = thread // (patches * trees), thread // trees % patches, thread % trees
    if box < boxes:
        node = roots[slots[box], tree]
        for _ in range(DEPTH):
            node = descend(nodes, windows[box], corners[patch, 0], corners[patch, 1], node)
        leaves[box, patch, tree] = leaf_of[node]
        for j in range(VOTES):
            y, x, weight = landing(votes[leaf_of[node], j], corners[patch, 0], corners[patch, 1])
            if weight > 0:
                cuda.atomic.add(spaces, (box, y, x), np.int32(weight))


@cuda.jit
def _find_peaks(spaces: np.ndarray, peaks: np.ndarray) -> None:
    """One thread for each box."""
    box = cuda.grid(1)
    if box < len(peaks):
        peaks[box, 0], peaks[box, 1] = strongest(spaces[box])


@cuda.jit
def _project(
    votes: np.ndarray,
    segments: np.ndarray,
    corners: np.ndarray,
    leaves: np.ndarray,
    peaks: np.ndarray,
    summed: np.ndarray,
) -> None:
    """One thread for each box and patch."""
    boxes, patches, trees = leaves.shape
    thread = cuda.grid(1)
    box, patch = thread // patches, thread % patches
    sums = cuda.local.array(WORDS, numba.int64)
    if box < boxes:
        for word in range(WORDS):
            sums[word] = 0
        top, left, total = corners[patch, 0], corners[patch, 1], 0
        for tree in range(trees):
            leaf = np.int64(leaves[box, patch, tree])
            for j in range(VOTES):
                y, x, weight = landing(votes[leaf, j], top, left)
                weight = contribution(weight, y - peaks[box, 0], x - peaks[box, 1])
                if weight > 0:
                    back_project(segments, leaf * VOTES + j, weight, sums)
                    total += weight
        for y in range(PATCH):
            for x in range(PATCH):
                cuda.atomic.add(summed, (box, top + y, left + x), evidence(sums, total, y, x))


@cuda.jit
def _normalise(means: np.ndarray, slots: np.ndarray, summed: np.ndarray, masks: np.ndarray) -> None:
    """One thread for each box and row."""
    thread = cuda.grid(1)
    box, y = thread // BOX, thread % BOX
    if box < len(masks):
        for x in range(BOX):
            mean = means[slots[box], y, x]
            masks[box, y, x] = probability(summed[box, y + MARGIN, x + MARGIN], mean)


def _launch(function: Any, threads: int, *arguments: Any) -> None:
    function[-(-threads // THREADS), THREADS](*arguments)


class GpuVoter:
    """Gives exactly what CpuVoter gives. The tables stay on the device."""

    def __init__(self, tables: Tables, stride: int) -> None:
        if not cuda.is_available():
            raise InputError("device cuda needs an NVIDIA GPU and scenelabel's cuda extra")
        self.tables = Tables(*(cuda.to_device(np.ascontiguousarray(table)) for table in tables))
        self.corners = cuda.to_device(patch_corners(stride))

    def masks(self, image: np.ndarray, boxes: np.ndarray, slots: list[int]) -> np.ndarray:
        """(n, BOX, BOX) uint8 255 p(figure) for (n, 4) int32 boxes and their rows of the tables."""
        roots, nodes, leaf_of, votes, segments, means = self.tables
        corners = self.corners
        count, patches, trees = len(boxes), corners.shape[0], roots.shape[1]
        if not count:
            return np.empty((0, BOX, BOX), np.uint8)
        windows = cuda.to_device(np.stack([channels(cut(image, box)).ravel() for box in boxes]))
        rows = cuda.to_device(np.array(slots, np.int64))
        spaces = cuda.to_device(np.zeros((count, SPACE, SPACE), np.int32))
        summed = cuda.to_device(np.zeros((count, SIDE, SIDE), np.int64))
        leaves = cuda.device_array((count, patches, trees), np.uint32)
        peaks = cuda.device_array((count, 2), np.int64)
        masks = cuda.device_array((count, BOX, BOX), np.uint8)
        forest = roots, nodes, leaf_of, votes
        _launch(_vote, count * patches * trees, *forest, corners, rows, windows, leaves, spaces)
        _launch(_find_peaks, count, spaces, peaks)
        _launch(_project, count * patches, votes, segments, corners, leaves, peaks, summed)
        _launch(_normalise, count * BOX, means, rows, summed, masks)
        return masks.copy_to_host()
