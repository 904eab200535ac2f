"""What each pixel pays on its own: the unary, and the hold of the previous frame.

The unary is upsampled bilinearly, pixel centres aligned. Only its rows are widened ahead of time:
they are blended as they are read, so the full (classes, H, W) volume is never stored.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...stream.messages import FLOW_CELL, NAT
from ..jit import kernel

ODDS = np.exp(-np.arange(256) / NAT).astype(np.float32)
FAR = 1024  # more than any class can cost


class Evidence(NamedTuple):
    wide: np.ndarray  # (classes, h, W) uint8
    rows: np.ndarray  # (H, 4) uint16: the rows of `wide` above and below, and their shares of 256
    previous: np.ndarray  # (H, W) uint8
    hold: np.ndarray  # (H / FLOW_CELL, W) uint8


def gather_evidence(
    costs: np.ndarray,
    shape: tuple[int, int],
    previous: np.ndarray | None = None,
    hold: np.ndarray | None = None,
) -> Evidence:
    """Spread (classes, h, w) uint8 costs over a grid of `shape`.

    A pixel pays `hold`, (H/4, W/4) uint8, to differ from `previous`, (H, W) uint8.
    """
    height, width = shape
    cells = (-(-height // FLOW_CELL), -(-width // FLOW_CELL))
    if costs.dtype != np.uint8 or costs.ndim != 3 or not costs.size or len(costs) > 255:
        raise ValueError(f"costs must be up to 255 uint8 planes, not {costs.dtype} {costs.shape}")
    if previous is None and hold is None:
        previous, hold = np.zeros(shape, np.uint8), np.zeros(cells, np.uint8)
    if previous is None or hold is None or (previous.shape, hold.shape) != (shape, cells):
        raise ValueError(f"previous and hold go together, with shapes {shape} and {cells}")
    classes, h, w = costs.shape
    narrow = np.require(costs, requirements=["C", "W"]).reshape(classes * h, w)
    if width == 4 * w:
        wide = _widen_fourfold(narrow)
    else:
        wide = cv2.resize(narrow, (width, classes * h), interpolation=cv2.INTER_LINEAR_EXACT)
    return Evidence(
        wide.reshape(classes, h, width),
        _row_blends(h, height),
        np.require(previous, np.uint8, ["C", "W"]),
        np.ascontiguousarray(hold.repeat(FLOW_CELL, axis=1)[:, :width], np.uint8),
    )


@kernel
def _widen_fourfold(narrow: np.ndarray) -> np.ndarray:
    """What OpenCV's exact bilinear resize gives, many times faster, for the usual stride."""
    height, width = narrow.shape
    wide = np.empty((height, 4 * width), np.uint8)
    source, target = narrow.ravel(), wide.ravel()[2:]
    for i in range(len(source) - 1):
        left, right = source[i], source[i + 1]
        for phase in range(4):
            target[4 * i + phase] = ((7 - 2 * phase) * left + (1 + 2 * phase) * right + 4) >> 3
    for y in range(height):
        wide[y, 0] = wide[y, 1] = narrow[y, 0]
        wide[y, -1] = wide[y, -2] = narrow[y, -1]
    return wide


@kernel
def _row_blends(coarse: int, fine: int) -> np.ndarray:
    rows = np.empty((fine, 4), np.uint16)
    for y in range(fine):
        at = max(0, ((2 * y + 1) * coarse - fine) * 128 // fine)
        rows[y, 0], rows[y, 1] = at >> 8, min((at >> 8) + 1, coarse - 1)
        rows[y, 2], rows[y, 3] = 256 - (at & 255), at & 255
    return rows


@kernel
def _blend(above: int, below: int, shares: tuple[int, int]) -> np.int16:
    return np.int16(np.uint16(above * shares[0] + below * shares[1] + 128) >> 8)


@kernel
def best_labels(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cheapest class, (H, W) uint8, and its lead over the next, (H, W) int16."""
    wide, rows, previous, hold = evidence
    height, width = previous.shape
    labels = np.empty((height, width), np.uint8)
    margins = np.empty((height, width), np.int16)
    least = np.empty(width, np.int16)
    for y in range(height):
        best, second, before, held = labels[y], margins[y], previous[y], hold[y // FLOW_CELL]
        shares = rows[y, 2], rows[y, 3]
        for x in range(width):
            least[x] = second[x] = FAR
        for k in range(len(wide)):
            above, below, label = wide[k, rows[y, 0]], wide[k, rows[y, 1]], np.uint8(k)
            for x in range(width):
                kept = np.uint8(held[x] * (before[x] == label))
                cost = np.int16(_blend(above[x], below[x], shares) - kept)
                lowest, leader = least[x], best[x]
                second[x] = min(second[x], max(lowest, cost))
                best[x] = label if cost < lowest else leader
                least[x] = min(lowest, cost)
        for x in range(width):
            second[x] -= least[x]
    return labels, margins


@kernel
def costs_at(evidence: Evidence, pixels: np.ndarray) -> np.ndarray:
    """psi_i of eq. 1 with the hold, (classes, n) int32, at n flat pixel indices."""
    wide, rows, previous, hold = evidence
    classes, width = len(wide), np.uint32(wide.shape[2])
    costs = np.empty((classes, len(pixels)), np.int32)
    for i in range(len(pixels)):
        y, x = np.uint32(pixels[i]) // width, np.uint32(pixels[i]) % width
        above, below, shares = rows[y, 0], rows[y, 1], (rows[y, 2], rows[y, 3])
        before = previous[y, x]
        held = hold[y // FLOW_CELL, x] * (before < classes)
        for k in range(classes):
            costs[k, i] = _blend(wide[k, above, x], wide[k, below, x], shares) + held
        if held:
            costs[before, i] -= held
    return costs


@kernel
def label_probabilities(evidence: Evidence, labels: np.ndarray) -> np.ndarray:
    """255 p(label) under the unary alone, (H, W) uint8; 0 where the label is no class."""
    wide, rows = evidence.wide, evidence.rows
    height, width = labels.shape
    result = np.empty((height, width), np.uint8)
    own, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        chosen, shares = labels[y], (rows[y, 2], rows[y, 3])
        for x in range(width):
            own[x] = total[x] = 0
        for k in range(len(wide)):
            above, below = wide[k, rows[y, 0]], wide[k, rows[y, 1]]
            for x in range(width):
                value = ODDS[np.uint8(_blend(above[x], below[x], shares))]
                total[x] += value
                own[x] += value * np.float32(chosen[x] == k)
        for x in range(width):
            result[y, x] = np.uint8(255 * own[x] / total[x] + 0.5)
    return result
