"""Joint boosting: each round fits one learner to the softmax loss of all classes at once."""

from collections.abc import Callable

import numpy as np

from ..deadline import NEVER, Deadline
from ..jit import kernel
from .lanes import LANES, add_lanes, padded
from .learners import CHUNK, DEPTH, LEAVES, STEP, Learners, descend
from .shapes import BINS

CANDIDATES = 128  # filters tried in a round
SEARCHED = 40_000  # samples that choose a round's tests; all of them set its votes
FEWEST_ROUNDS = 5  # however short the time
SHRINKAGE = 0.2
DAMPING = 8.0  # added to every sum of second derivatives
MAX_STEP = 2.5  # nats, before shrinkage


def boost(
    bins: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
    rounds: int,
    random: np.random.Generator,
    tick: Callable[[], object] = lambda: None,
    deadline: Deadline = NEVER,
) -> Learners:
    """Fit learners that improve (n, classes) float32 `scores` of n samples with uint8 `labels`."""
    count, classes = scores.shape
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    slopes, curvatures = np.zeros((2, count, padded(classes + 1)), np.float32)
    errors, leaves = np.empty(count, np.float32), np.zeros(count, np.uint8)
    learners = Learners(
        np.zeros((rounds, LEAVES), np.uint16),
        np.zeros((rounds, LEAVES), np.uint8),
        np.zeros((rounds, LEAVES, classes), np.int8),
    )
    factors, merit = np.ones((LEAVES, classes), np.float32), np.ones(len(bins))
    done = 0
    for tests, levels, votes in deadline.within(zip(*learners, strict=True), FEWEST_ROUNDS):
        _derivatives(odds, factors, leaves, labels, slopes, curvatures, errors)
        # Search among the worst-fitted samples, weighted so that their sums stay unbiased.
        chances = np.minimum(errors * np.float32(SEARCHED / errors.sum()), 1)
        rows = np.flatnonzero(random.random(count, np.float32) < chances)
        # Filters that have served are likelier to be tried again.
        tried = np.argsort(random.exponential(size=len(bins)) / merit)[:CANDIDATES]
        searched = slopes[rows] / chances[rows, None]
        chosen, levels[:], gains = _grow(_gather(bins, tried, rows), searched, classes)
        tests[:] = tried[chosen]
        earned = np.bincount(chosen, gains, len(tried))
        merit[tried] = 0.5 * merit[tried] + 0.5 * (0.15 + earned / (earned.mean() + 1e-9))

        first, second = _leaf_sums(bins, tests, levels, slopes, curvatures, leaves)[..., :classes]
        steps = np.clip(first / (second + DAMPING), -MAX_STEP, MAX_STEP)
        votes[:] = np.rint(steps * SHRINKAGE / STEP)
        factors = np.exp(votes * np.float32(STEP))
        done += 1
        tick()
    return Learners(*(part[:done] for part in learners))


@kernel
def _derivatives(
    odds: np.ndarray,
    factors: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Apply the last round's votes; then y - p, and p (1 - p) with its sum as one more slope."""
    classes, one = odds.shape[1], np.float32(1)
    for i in range(len(odds)):
        total = summed = np.float32(0)
        for k in range(classes):
            total += odds[i, k] * factors[leaves[i], k]
        share = one / total
        for k in range(classes):
            p = max(odds[i, k] * factors[leaves[i], k] * share, np.float32(1e-12))
            odds[i, k], slopes[i, k], curvatures[i, k] = p, -p, p * (one - p)
            summed += p * (one - p)
        slopes[i, labels[i]] += one
        slopes[i, classes] = summed
        errors[i] = slopes[i, labels[i]] + np.float32(0.01)


@kernel
def _gather(bins: np.ndarray, filters: np.ndarray, rows: np.ndarray) -> np.ndarray:
    gathered = np.empty((len(rows), len(filters)), np.uint8)
    for start in range(0, len(rows), CHUNK):
        some, out = rows[start : start + CHUNK], gathered[start : start + CHUNK]
        for column in range(len(filters)):
            source = bins[filters[column]]
            for i in range(len(some)):
                out[i, column] = source[np.uint64(some[i])]
    return gathered


@kernel
def _grow(
    bins: np.ndarray, slopes: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's column of (n, candidates) `bins`, the last bin that goes left, and the gain."""
    columns, levels = np.zeros(LEAVES, np.int64), np.full(LEAVES, BINS - 1, np.uint8)
    gains = np.zeros(LEAVES)
    histogram = _histogram(bins, slopes, np.arange(len(bins)))
    pending = [(1, np.arange(len(bins)), histogram)]
    while pending:
        node, rows, histogram = pending.pop()
        columns[node], levels[node], gains[node] = _best_split(histogram, classes)
        if node >= 1 << (DEPTH - 1):
            continue
        above = bins[:, columns[node]][rows] > levels[node]
        side = int(2 * above.sum() < len(rows))  # count the smaller child, and subtract it
        few, many = rows[above == side], rows[above != side]
        counted = _histogram(bins, slopes, few)
        rest, taken = histogram.ravel(), counted.ravel()
        for i in range(len(rest)):
            rest[i] -= taken[i]
        pending.append((2 * node + 1 - side, many, histogram))
        pending.append((2 * node + side, few, counted))
    return columns, levels, gains


@kernel
def _histogram(bins: np.ndarray, slopes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    candidates, lanes = bins.shape[1], slopes.shape[1]
    histogram = np.zeros((candidates, BINS, lanes), np.float32)
    for row in rows:
        own = bins[row]
        for lane in range(0, lanes, LANES):
            for column in range(candidates):
                at = (column * BINS + own[column]) * lanes + lane
                add_lanes(histogram, at, slopes, row * lanes + lane)
    return histogram


@kernel
def _best_split(histogram: np.ndarray, classes: int) -> tuple[int, int, float]:
    """Maximise, over both sides and all classes, the sum of (sum of slopes)^2 / curvature."""
    total = histogram[0].sum(axis=0)
    unsplit = (total[:classes] ** 2).sum() / (total[classes] + DAMPING)
    best, left, lanes = (0, BINS - 1, 0.0), np.empty_like(total), len(total)
    for column in range(len(histogram)):
        left[:] = 0
        for level in range(BINS - 1):
            for lane in range(0, lanes, LANES):
                add_lanes(left, lane, histogram, (column * BINS + level) * lanes + lane)
            below = above = np.float32(0)
            for k in range(classes):
                below += left[k] * left[k]
                above += (total[k] - left[k]) * (total[k] - left[k])
            weight, rest = left[classes], total[classes] - left[classes]
            gain = below / (weight + DAMPING) + above / (rest + DAMPING) - unsplit
            if gain > best[2] and min(weight, rest) > 1:
                best = (column, level, gain)
    return best


@kernel
def _leaf_sums(
    bins: np.ndarray,
    tests: np.ndarray,
    levels: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    leaves: np.ndarray,
) -> np.ndarray:
    """Send every sample to its leaf; (2, LEAVES, lanes) sums of slopes and of curvatures."""
    lanes = slopes.shape[1]
    sums = np.zeros((2, LEAVES, lanes), np.float32)
    for start in range(0, len(leaves), CHUNK):
        descend(bins, start, tests, levels, leaves[start : start + CHUNK])
    for i in range(len(leaves)):
        leaves[i] -= LEAVES
    for lane in range(0, lanes, LANES):
        for i in range(len(leaves)):
            add_lanes(sums, leaves[i] * lanes + lane, slopes, i * lanes + lane)
            add_lanes(sums, (LEAVES + leaves[i]) * lanes + lane, curvatures, i * lanes + lane)
    return sums
