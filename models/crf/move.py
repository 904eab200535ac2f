"""The graph of one expansion move, reduced to the nodes that might take the new label.

A node on the sink's side of the cut switches to alpha.
"""

from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel
from .problem import Problem


class State(NamedTuple):
    """A labelling of a problem's nodes, and what the moves need to know about it."""

    labels: np.ndarray  # (n,) uint8
    bars: np.ndarray  # (n,) int32: a node never switches to a label whose unary is this or more
    branches: np.ndarray  # (cliques, classes) int64: the value of each label's branch in eq. 4
    node_times: np.ndarray  # (n,) int32: the last move that changed the node or a neighbour
    clique_times: np.ndarray  # (cliques,) int32: the last move that changed a member


class Graph(NamedTuple):
    """Its vertices are `nodes`, then the cliques' auxiliary ones."""

    nodes: np.ndarray  # uint32
    costs: np.ndarray  # (vertices,) int64: of the sink's side, over the source's
    ends: np.ndarray  # (2, edges) uint32
    capacities: np.ndarray  # (2, edges) int64: forward and backward


@kernel
def movable_nodes(problem: Problem, state: State, alpha: int) -> np.ndarray:
    """The nodes that the best move may switch: the argument of `persistency`, for staying put."""
    unary, neighbours, weights, firsts, cliques, shares, gammas, caps = problem
    labels, bars, offered = state.labels, state.bars, unary[alpha]
    count = len(labels)
    doubtful = np.empty(count, np.bool_)  # not barred from switching
    for i in range(count):
        doubtful[i] = (offered[i] < bars[i]) & (labels[i] != alpha)
    stack, nodes = np.empty(count + 1, np.uint32), np.empty(count, np.uint32)
    tempted = depth = found = 0
    for i in range(count):
        stack[np.uint32(tempted)] = i
        tempted += doubtful[i]
    slack, rooms = np.zeros(count, np.int32), np.empty((count, 4), np.int32)
    for t in range(tempted):
        i = stack[t]
        spare = offered[i] - unary[labels[i], i]
        for side in range(4):
            j = neighbours[i, side]
            cost, rooms[i, side] = _edge(weights[i, side], labels[i], labels[j], alpha, doubtful[j])
            spare += cost
        for m in range(firsts[i], firsts[i + 1]):
            spare -= shares[m] * (gammas[cliques[m], alpha] < caps[cliques[m]])
        slack[i], stack[np.uint32(depth)] = spare, i
        depth += spare < 0
    while depth:
        depth -= 1
        i = stack[np.uint32(depth)]
        debt = -slack[i]
        for side in range(4):
            j = neighbours[i, side]
            loan = max(0, min(debt, slack[j], rooms[i, side]))
            rooms[i, side] -= loan
            rooms[j, side ^ 1] += loan
            slack[j] -= loan
            debt -= loan
        slack[i] = -debt
        if debt:
            nodes[np.uint32(found)] = i
            found += 1
            for side in range(4):
                j = neighbours[i, side]
                before = slack[j]
                slack[j] -= rooms[i, side]
                stack[np.uint32(depth)] = j
                depth += (before >= 0) & (slack[j] < 0)
    return nodes[:found]


@kernel
def _edge(weight: int, label: Any, other: Any, alpha: int, movable: Any) -> tuple[int, int]:
    """A Potts edge as what one end pays to switch, and what either pays to switch alone."""
    unlike = other != label
    capacity = (weight >> unlike) * movable
    return capacity - weight if movable else weight * ((other != alpha) - unlike), capacity


@kernel
def move_graph(problem: Problem, state: State, alpha: int, nodes: np.ndarray) -> Graph:
    """The graph whose cuts cost what switching some of `nodes` does, with all others staying.

    Eq. 4 is min(cap, alpha's branch) + min(cap, the dominant label's branch) - cap, as at most one
    of the two is below the cap. Each minimum takes one auxiliary vertex.
    """
    unary, neighbours, weights, firsts, cliques, shares, _, caps = problem
    labels, branches = state.labels, state.branches
    vertices = np.full(len(labels), -1, np.int32)
    reach = np.zeros(len(caps), np.int64)  # how far alpha's branch can fall
    memberships = 0
    for v, i in enumerate(nodes):
        vertices[i] = v
        for m in range(firsts[i], firsts[i + 1]):
            reach[cliques[m]] += shares[m]
            memberships += 1
    costs = np.empty(len(nodes) + 2 * len(caps), np.int64)
    most = 2 * len(nodes) + 2 * memberships + 1
    ends, capacities = np.empty((2, most), np.uint32), np.empty((2, most), np.int64)
    auxiliary = np.full((len(caps), 2), -1, np.int32)
    count, edges = len(nodes), 0
    for v, i in enumerate(nodes):
        label = labels[i]
        cost = unary[alpha, i] - unary[label, i]
        for side in range(4):
            j = neighbours[i, side]
            own, capacity = _edge(weights[i, side], label, labels[j], alpha, vertices[j] >= 0)
            cost += own
            e = np.uint32(edges)
            ends[0, e], ends[1, e] = v, vertices[j]
            capacities[0, e] = capacities[1, e] = capacity
            edges += vertices[j] > v
        for m in range(firsts[i], firsts[i + 1]):
            c, share = cliques[m], shares[m]
            for leaving in range(2):
                room = caps[c] - branches[c, label if leaving else alpha]
                fall = 0 if leaving else reach[c]
                if room + fall <= 0:  # capped whatever switches
                    continue
                if room + fall >= reach[c]:  # never capped
                    cost += share if leaving else -share
                    continue
                if auxiliary[c, leaving] < 0:
                    auxiliary[c, leaving], costs[count] = count, room if leaving else -room - fall
                    count += 1
                ends[leaving, edges], ends[1 - leaving, edges] = v, auxiliary[c, leaving]
                capacities[0, edges], capacities[1, edges] = share, 0
                edges += 1
        costs[v] = cost
    return Graph(nodes, costs[:count], ends[:, :edges], capacities[:, :edges])
