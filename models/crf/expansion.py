"""Alpha-expansion, with PyMaxflow cutting the reduced graphs."""

import maxflow
import numpy as np

from ..jit import kernel
from .energy import Energy
from .move import State, movable_nodes, move_graph
from .persistency import FREE, fix_labels
from .problem import Problem, first_guess, fold

CYCLES = 1  # with a network's unary, later cycles change next to nothing


def minimise(energy: Energy, cycles: int = CYCLES) -> np.ndarray:
    """(H, W) uint8 labels, after `cycles` rounds of moves or once no move improves them."""
    labels = fix_labels(energy)
    pixels = np.flatnonzero(labels == FREE)
    problem = fold(energy, labels, pixels)
    state = start(problem, first_guess(energy.evidence, problem.unary, pixels))
    classes = len(problem.unary)
    time = last_change = 0
    while time < min(last_change + classes, cycles * classes):
        if expand(problem, state, time % classes, time, time - classes):
            last_change = time
        time += 1
    labels.reshape(-1)[pixels] = state.labels
    return labels


def expand(problem: Problem, state: State, alpha: int, time: int, since: int) -> bool:
    """Make the best move to `alpha`, last made at time `since`. True if the energy fell."""
    nodes = movable_nodes(problem, state, alpha)
    if since >= 0:
        nodes = _disturbed(problem, state, nodes, since)
    if not len(nodes):
        return False
    nodes, costs, ends, capacities = move_graph(problem, state, alpha, nodes)
    graph = maxflow.GraphInt(len(costs), ends.shape[1])
    vertices = graph.add_nodes(len(costs))
    graph.add_grid_tedges(vertices, costs, 0)
    graph.add_edges(ends[0], ends[1], capacities[0], capacities[1])
    graph.maxflow()
    # Ties stay with the source, so that any switch lowers the energy and the moves come to an end.
    return _switch(problem, state, alpha, time, nodes, graph.get_grid_segments(vertices))


@kernel
def start(problem: Problem, labels: np.ndarray) -> State:
    """The state of (n,) uint8 `labels`, which the moves will change in place."""
    unary, _, weights, firsts, cliques, shares, gammas, caps = problem
    bars, branches = np.empty(len(labels), np.int32), gammas.copy()
    totals = np.zeros(len(caps), np.int64)
    for i, label in enumerate(labels):
        bars[i] = unary[label, i] + weights[i, 0] + weights[i, 1] + weights[i, 2] + weights[i, 3]
        for m in range(firsts[i], firsts[i + 1]):
            bars[i] += shares[m]
            totals[cliques[m]] += shares[m]
            branches[cliques[m], label] -= shares[m]
    for c in range(len(caps)):
        for k in range(len(unary)):
            branches[c, k] += totals[c]
    times = np.zeros(len(labels), np.int32), np.zeros(len(caps), np.int32)
    return State(labels, bars, branches, times[0], times[1])


@kernel
def _switch(
    problem: Problem, state: State, alpha: int, time: int, nodes: np.ndarray, switches: np.ndarray
) -> bool:
    unary, neighbours, _, firsts, cliques, shares, _, _ = problem
    labels, bars, branches, node_times, clique_times = state
    changed = False
    for v, i in enumerate(nodes):
        if switches[v]:
            bars[i] += unary[alpha, i] - unary[labels[i], i]
            for m in range(firsts[i], firsts[i + 1]):
                branches[cliques[m], labels[i]] += shares[m]
                branches[cliques[m], alpha] -= shares[m]
                clique_times[cliques[m]] = time
            for side in range(4):
                node_times[neighbours[i, side]] = time
            labels[i], node_times[i], changed = alpha, time, True
    return changed


@kernel
def _disturbed(problem: Problem, state: State, nodes: np.ndarray, since: int) -> np.ndarray:
    """Those of `nodes` that are linked, through others of them, to a change after time `since`.

    The rest still stand as the last move to this label left them, so they have nothing to gain.
    """
    _, neighbours, _, firsts, cliques, _, _, caps = problem
    node_times, clique_times = state.node_times, state.clique_times
    # Union-find over places in `nodes`, counted from 1: the set of 0 is the disturbed one.
    parents = np.empty(len(nodes) + 1, np.uint32)
    places, anchors = np.zeros(len(node_times), np.uint32), np.zeros(len(caps), np.uint32)
    parents[0] = 0
    for v, i in enumerate(nodes):
        parents[v + 1] = root = np.uint32((v + 1) * (node_times[i] <= since))
        for link in range(4 + firsts[i + 1] - firsts[i]):
            if link < 4:
                other = places[neighbours[i, link]]
                if not other:
                    continue
            else:
                c = cliques[firsts[i] + link - 4]
                anchors[c] = anchors[c] or v + 1
                other = np.uint32(anchors[c] * (clique_times[c] <= since))
            while parents[other] != other:
                parents[other] = parents[parents[other]]
                other = parents[other]
            parents[max(root, other)] = min(root, other)
            root = min(root, other)
        places[i] = v + 1
    found = 0
    for v, i in enumerate(nodes):
        parents[v + 1] = parents[parents[v + 1]]  # a parent comes before its children
        nodes[found] = i
        found += parents[v + 1] == 0
    return nodes[:found]
