"""The vote that a stage starts from: a weighted sum of every filter's bin.

Trees read a few filters each, so they are slow to gather evidence that is spread thinly over many.
"""

from typing import NamedTuple

import numpy as np

from ..deadline import NEVER, Deadline
from ..jit import kernel

STEPS = 1500
STEP_SECONDS = 1e-4  # for each class
BATCH = 512
RATE = 0.004
DECAY = 0.004  # the penalty on squared weights, for bins scaled to unit variance
CHUNK = 512  # cells whose scores stay in the cache together


class Linear(NamedTuple):
    slopes: np.ndarray  # (filters, classes) float32, in nats for each bin
    offsets: np.ndarray  # (classes,) float32


@kernel
def linear_votes(bins: np.ndarray, slopes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(classes, n) float32 scores of (filters, n) uint8 bins."""
    scores = np.empty((len(offsets), bins.shape[1]), np.float32)
    sums, values = np.empty((len(offsets), CHUNK), np.float32), np.zeros(CHUNK, np.float32)
    for start in range(0, bins.shape[1], CHUNK):
        count = min(CHUNK, bins.shape[1] - start)
        sums[:] = 0
        for index in range(len(bins)):
            own = bins[index, start : start + count]
            for i in range(count):
                values[i] = own[i]
            for k in range(len(offsets)):
                row, slope = sums[k], slopes[index, k]
                for i in range(count):
                    row[i] += slope * values[i]
        for k in range(len(offsets)):
            for i in range(count):
                scores[k, start + i] = sums[k, i] + offsets[k]
    return scores


def fit_linear(
    bins: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
    random: np.random.Generator,
    deadline: Deadline = NEVER,
) -> Linear:
    """Softmax regression by Adam, on top of the (n, classes) `scores` of (n, filters) `bins`."""
    some = bins[random.integers(len(bins), size=8 * BATCH)].astype(np.float32)
    mean, spread = some.mean(axis=0), some.std(axis=0) + np.float32(1)
    weights, momentum, power = np.zeros((3, len(mean) + 1, scores.shape[1]), np.float32)
    steps = deadline.affords(STEP_SECONDS * max(scores.shape[1], 10), STEPS // 15, STEPS)
    for step in range(steps):
        rows = random.integers(len(bins), size=BATCH)
        centred = bins[rows] - mean
        logits = scores[rows] + centred @ (weights[:-1] / spread[:, None]) + weights[-1]
        errors = np.exp(logits - logits.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(BATCH), labels[rows]] -= 1
        gradient = np.vstack([centred.T @ errors / spread[:, None], errors.sum(axis=0)]) / BATCH
        gradient[:-1] += DECAY * weights[:-1]
        momentum += 0.1 * (gradient - momentum)
        power += max(0.01, 1 / (step + 1)) * (gradient**2 - power)
        weights -= RATE * (1 - step / steps) * momentum / (np.sqrt(power) + 1e-8)
    slopes = weights[:-1] / spread[:, None]
    return Linear(slopes, weights[-1] - mean @ slopes)
