"""The small problem over the free pixels, with the fixed ones folded into its terms."""

from typing import NamedTuple

import numpy as np

from ...stream.messages import FLOW_CELL
from ..jit import kernel
from .energy import FINE, Energy, Hypotheses, Segments
from .evidence import Evidence, costs_at
from .grouping import group
from .objects import weight_off
from .persistency import FREE, neighbour


class Problem(NamedTuple):
    """Eq. 8 over n nodes, in fine units and up to a constant.

    Clique c costs min(caps[c], min over k of gammas[c, k] + the weight of its nodes not labelled
    k), which is eq. 4 with theta taken into the weights. No labelling may bring two of a clique's
    branches below its cap.
    """

    unary: np.ndarray  # (classes, n) int32
    neighbours: np.ndarray  # (n, 4) uint32: sides s and s ^ 1 are opposite; itself where none
    weights: np.ndarray  # (n, 4) int32, even; 0 to itself
    firsts: np.ndarray  # (n + 1,) uint32: node i's memberships are firsts[i] to firsts[i + 1]
    cliques: np.ndarray  # (memberships,) uint32
    shares: np.ndarray  # (memberships,) int32: theta w_i
    gammas: np.ndarray  # (cliques, classes) int64
    caps: np.ndarray  # (cliques,) int64: gamma_max


def fold(energy: Energy, labels: np.ndarray, pixels: np.ndarray) -> Problem:
    """The problem left by (H, W) `labels`, which are FREE at the ascending flat `pixels`."""
    unary = costs_at(energy.evidence, pixels)
    unary *= FINE
    nodes = np.empty(labels.size, np.uint32)
    nodes[pixels] = np.arange(len(pixels))
    flat, width = labels.reshape(-1), labels.shape[1]
    edges = _fold_edges(unary, energy.edges.reshape(2, -1), flat, width, pixels, nodes)
    off = weight_off(energy.hypotheses, labels, FREE)
    members, cliques, shares, gammas, caps = _fold_cliques(
        unary, energy.segments(pixels), energy.hypotheses, off, flat, width, pixels, nodes
    )
    firsts, order = group(members, len(pixels))
    return Problem(unary, *edges, firsts, cliques[order], shares[order], gammas, caps)


@kernel
def first_guess(evidence: Evidence, unary: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(n,) uint8: the previous label where it has any hold, and otherwise the cheapest."""
    previous, hold = evidence.previous, evidence.hold
    guess, least = np.zeros(len(pixels), np.uint8), unary[0].copy()
    for k in range(1, len(unary)):
        for i in range(len(pixels)):
            cost, lowest, leader = unary[k, i], least[i], guess[i]
            guess[i] = k if cost < lowest else leader
            least[i] = min(cost, lowest)
    width = np.uint32(previous.shape[1])
    for i in range(len(pixels)):
        y, x = np.uint32(pixels[i]) // width, np.uint32(pixels[i]) % width
        if hold[y // FLOW_CELL, x] and previous[y, x] < len(unary):
            guess[i] = previous[y, x]
    return guess


@kernel
def _fold_edges(
    unary: np.ndarray,
    edges: np.ndarray,
    labels: np.ndarray,
    width: int,
    pixels: np.ndarray,
    nodes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Link free neighbours; an edge to a fixed pixel rewards that pixel's label in `unary`."""
    count = len(pixels)
    neighbours, weights = np.empty((count, 4), np.uint32), np.empty((count, 4), np.int32)
    for i in range(count):
        for side in range(4):
            q, axis, first, _ = neighbour(pixels[i], side, width, len(labels))
            weight, free, node = FINE * edges[axis, first], labels[q] == FREE, nodes[q]
            neighbours[i, side] = node if free & (weight > 0) else np.uint32(i)
            weights[i, side] = weight * free
            unary[np.uint8(labels[q] * (not free)), i] -= weight * (not free)
    return neighbours, weights


@kernel
def _fold_cliques(
    unary: np.ndarray,
    segments: Segments,
    hypotheses: Hypotheses,
    off: np.ndarray,
    labels: np.ndarray,
    width: int,
    pixels: np.ndarray,
    nodes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Raise each gamma_k by the fixed pixels that dissent from k, and list the free members.

    A clique that is then stuck at its cap is dropped, and one that cannot pass it is linear, so it
    goes into `unary`. Gives the others' memberships (node, clique, share), gammas and caps.
    """
    firsts, members, slopes, segment_caps = segments
    windows, starts, masks, classes, thetas, limits = hypotheses
    most = len(members) + len(masks) + 1
    who, where, shares = (
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
        np.empty(most, np.int32),
    )
    caps = np.empty(len(slopes) + len(windows), np.int64)
    gammas, counts = np.empty((len(caps), len(unary)), np.int64), np.zeros(FREE + 1, np.int32)
    kept = begin = 0
    for c in range(len(caps)):
        end, d = begin, c - len(slopes)
        if d < 0:
            for m in range(firsts[c], firsts[c + 1]):
                label = labels[members[m]]
                counts[label] += 1
                who[np.uint32(end)] = members[m]
                end += label == FREE
            for m in range(begin, end):
                who[m], shares[m] = nodes[who[m]], slopes[c]
            fixed = firsts[c + 1] - firsts[c] - (end - begin)
            caps[kept] = segment_caps[c]
            for k in range(len(unary)):
                gammas[kept, k], counts[k] = slopes[c] * (fixed - counts[k]), 0
        else:
            x1, y1, x2, y2 = windows[d, 0], windows[d, 1], windows[d, 2], windows[d, 3]
            y = y1
            for i in range(len(pixels)):
                if y1 * width <= pixels[i] < y2 * width:
                    while pixels[i] >= (y + 1) * width:
                        y += 1
                    x = pixels[i] - y * width
                    if x1 <= x < x2:
                        who[end] = i
                        shares[end] = thetas[d] * masks[starts[d] + (y - y1) * (x2 - x1) + x - x1]
                        end += shares[end] > 0
            caps[kept] = thetas[d] * limits[d]
            for k in range(len(unary)):
                gammas[kept, k] = thetas[d] * off[d] if k == classes[d] else caps[kept]
        leader = total = 0
        for k in range(len(unary)):
            leader = k if gammas[kept, k] < gammas[kept, leader] else leader
        for m in range(begin, end):
            where[m] = kept
            total += shares[m]
        room = caps[kept] - gammas[kept, leader]
        if room >= total:
            for m in range(begin, end):
                unary[leader, who[m]] -= shares[m]
        elif room > 0:
            kept, begin = kept + 1, end
    return who[:begin], where[:begin], shares[:begin], gammas[:kept], caps[:kept]
