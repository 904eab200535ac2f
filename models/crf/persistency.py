"""Fix the pixels whose label is certain before any graph is cut.

Take a set of pixels, each with its cheapest label. Imposing those labels on any labelling cannot
raise the energy if every pixel's margin covers its debts: its edges that leave the set or join
two labels, and its weight in the cliques that may favour another label. Edges within one region
of the set owe nothing, so even a faint margin fixes a region's inside; and since such an edge is
cut whenever just one of its ends strays, one end may lend the other up to its weight. The set is
what remains after a flood from the pixels that cannot pay.
"""

from typing import Any

import numpy as np

from ..jit import kernel
from .energy import FINE, Energy, Hypotheses
from .evidence import best_labels

FREE = 255  # never a class
LARGEST_LOAN = 127  # fits int8
DEEPEST = 8192  # debts stop counting here, which keeps them within int16


def fix_labels(energy: Energy) -> np.ndarray:
    """(H, W) uint8 labels that a global minimum shares, and FREE where that is not proven."""
    labels, slack = best_labels(energy.evidence)
    slack -= min(energy.pull, DEEPEST)
    _charge_hypotheses(energy.hypotheses, labels, slack)
    flat, width = (labels.reshape(-1), slack.reshape(-1)), labels.shape[1]
    edges = energy.edges.reshape(2, -1)
    _charge_edges(*flat, edges[0], 1)
    _charge_edges(*flat, edges[1], width)
    _flood(*flat, edges, width, np.flatnonzero(slack < 0))
    return labels


@kernel
def _charge_hypotheses(hypotheses: Hypotheses, labels: np.ndarray, slack: np.ndarray) -> None:
    windows, starts, masks, classes, slopes, _ = hypotheses
    for d in range(len(windows)):
        x1, y1, x2, y2 = windows[d, 0], windows[d, 1], windows[d, 2], windows[d, 3]
        own, slope = classes[d], np.int32(slopes[d])
        for y in range(y1, y2):
            row, spare = labels[y, x1:x2], slack[y, x1:x2]
            mask = masks[starts[d] + (y - y1) * (x2 - x1) :]
            for x in range(len(row)):
                debt = np.int32(slope * mask[x] + FINE - 1) // FINE * (row[x] != own)
                spare[x] = max(np.int32(spare[x] - debt), np.int32(-DEEPEST))


@kernel
def _charge_edges(labels: np.ndarray, slack: np.ndarray, weights: np.ndarray, step: int) -> None:
    others = labels[step:]
    for end in (slack, slack[step:]):
        for p in range(len(others)):
            end[p] -= weights[p] * (labels[p] != others[p])


@kernel
def _flood(
    labels: np.ndarray, slack: np.ndarray, edges: np.ndarray, width: int, debtors: np.ndarray
) -> None:
    stack = np.empty(len(labels) + 1, np.uint32)
    loans = np.zeros(edges.shape, np.int8)  # what an edge's first pixel has from its second
    for debtor in debtors:
        stack[0], depth = debtor, 1
        while depth:
            depth -= 1
            p = stack[depth]
            label, debt = labels[p], -slack[p]
            for side in range(4):
                q, axis, first, sign = neighbour(p, side, width, len(labels))
                room = min(edges[axis, first], LARGEST_LOAN) - sign * loans[axis, first]
                loan = max(0, min(debt, slack[q], room)) * (labels[q] == label)
                loans[axis, first] += sign * loan
                slack[q] -= loan
                debt -= loan
            slack[p] = -debt
            if not debt:
                continue
            labels[p] = FREE
            for side in range(4):
                q, axis, first, sign = neighbour(p, side, width, len(labels))
                before = slack[q]
                slack[q] -= (edges[axis, first] - sign * loans[axis, first]) * (labels[q] == label)
                stack[depth] = q
                depth += (before >= 0) & (slack[q] < 0)


@kernel
def neighbour(p: int, side: int, width: int, size: int) -> tuple[Any, int, Any, int]:
    """The flat pixel on one of four sides; the edge's axis and first pixel; 1 if p is that, or -1.

    Past the border it wraps around, along an edge of weight zero.
    """
    axis, sign = side >> 1, 1 - 2 * (side & 1)
    q = p + sign * (width if axis else 1)
    q = np.uint32(q + size * ((q < 0) - (q >= size)))
    return q, axis, np.uint32(p) if sign > 0 else q, sign
