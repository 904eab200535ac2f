"""The energy of eqs. 1 and 8, as integers on the pixel grid.

Per-pixel terms are bytes in the unary's unit, 1/16 nat. Clique weights and totals are in a unit
`FINE` times smaller, so that a figure probability can weight a pixel without rounding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .evidence import Evidence, costs_at

FINE = 256


class Segments(NamedTuple):
    """Robust P^N cliques that favour any one label (eq. 2), from any number of segmentations."""

    firsts: np.ndarray  # (n + 1,) uint32: segment c is members[firsts[c] : firsts[c + 1]]
    members: np.ndarray  # uint32 flat pixel indices
    slopes: np.ndarray  # (n,) int64: gamma_max / Q, the cost of one dissenting pixel
    caps: np.ndarray  # (n,) int64: gamma_max, less than half the segment's dissent would cost


class Hypotheses(NamedTuple):
    """Generalized robust P^N cliques that each favour one detection's class (eqs. 3 to 7)."""

    windows: np.ndarray  # (n, 4) int64
    starts: np.ndarray  # (n,) int64: where each window's mask begins
    masks: np.ndarray  # uint8: the weights w_i
    classes: np.ndarray  # (n,) uint8
    slopes: np.ndarray  # (n,) int64: theta_k, the cost of one unit of dissenting weight
    limits: np.ndarray  # (n,) int64: Q, the dissenting weight that refutes the detection


class Energy(NamedTuple):
    """Segments are made on demand, since only those near a doubtful pixel can matter."""

    evidence: Evidence
    edges: np.ndarray  # (2, H, W) uint8 Potts weights, rightward and downward; 0 at the border
    segments: Callable[[np.ndarray], Segments]  # at least those that hold the given flat pixels
    pull: int  # a bound on the slopes of any pixel's segments together, in the unary's unit
    hypotheses: Hypotheses

    def of(self, labels: np.ndarray) -> int:
        """E(y) of eq. 8 for (H, W) uint8 labels. For measuring: the solver never needs it."""
        pixels = np.arange(labels.size)
        total = costs_at(self.evidence, pixels)[labels.ravel(), pixels].sum(dtype=np.int64)
        total += self.edges[0, :, :-1][labels[:, :-1] != labels[:, 1:]].sum(dtype=np.int64)
        total += self.edges[1, :-1][labels[:-1] != labels[1:]].sum(dtype=np.int64)
        total *= FINE

        firsts, members, slopes, caps = self.segments(pixels)
        sizes = np.diff(firsts)
        counts = np.zeros((len(sizes), int(labels.max()) + 1), np.int64)
        np.add.at(counts, (np.arange(len(sizes)).repeat(sizes), labels.ravel()[members]), 1)
        total += np.minimum(caps, slopes * (sizes - counts.max(axis=1))).sum()

        windows, starts, masks, *terms = self.hypotheses
        for (x1, y1, x2, y2), start, own, slope, limit in zip(windows, starts, *terms, strict=True):
            dissents = (labels[y1:y2, x1:x2] != own).ravel()
            total += slope * min(limit, int(masks[start : start + dissents.size][dissents].sum()))
        return int(total)
