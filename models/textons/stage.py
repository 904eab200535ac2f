"""One boosted classifier of a chain in which each reads the beliefs of the one before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .clusters import WORDS, indicators
from .features import MEASUREMENTS
from .learners import Learners, in_nats, sum_votes
from .linear import Linear, linear_votes
from .shapes import binned, integrals_of, respond

APPEARANCE = MEASUREMENTS + sum(WORDS.values())  # planes; one for each class follows them
BLOCK = 32  # filters whose responses stay in the cache together
CARRIED = 0.5  # the share of the previous stage's scores that a stage starts from


def integral_planes(measurements: np.ndarray, maps: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What shape filters read: measurements, words, and the probabilities that `scores` give."""
    return integrals_of(np.concatenate([measurements, indicators(maps), beliefs(scores)]))


def beliefs(scores: np.ndarray) -> np.ndarray:
    """255 times the softmax of (classes, h, w) scores, as uint8."""
    odds = np.exp(scores - scores.max(axis=0))
    return (odds * (255 / odds.sum(axis=0)) + 0.5).astype(np.uint8)


@dataclass(frozen=True)
class Stage:
    filters: np.ndarray  # (n, 2, 5) int16
    thresholds: np.ndarray  # (n, BINS - 1) int16
    linear: Linear
    learners: Learners
    weight: float = 1  # of each vote: below 1 where the learners of several folds are averaged

    @cached_property
    def _table(self) -> np.ndarray:
        return in_nats(self.learners.votes) * np.float32(self.weight)

    def improve(self, integrals: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """This stage's (classes, h, w) float32 scores, from the previous stage's."""
        bins = np.empty((len(self.filters), scores[0].size), np.uint8)
        for start in range(0, len(bins), BLOCK):
            some = slice(start, start + BLOCK)
            bins[some] = binned(respond(integrals, self.filters[some]), self.thresholds[some])
        votes = linear_votes(bins, *self.linear)
        votes += sum_votes(bins, *self.learners[:2], self._table).T[: len(scores)]
        return np.float32(CARRIED) * scores + votes.reshape(scores.shape)


def average(stages: list[Stage]) -> Stage:
    """The stage whose scores are the mean of those of `stages`, which share their filters."""
    linear = (np.mean(parts, axis=0) for parts in zip(*(s.linear for s in stages), strict=True))
    learners = map(np.concatenate, zip(*(stage.learners for stage in stages), strict=True))
    first = stages[0]
    return Stage(
        first.filters, first.thresholds, Linear(*linear), Learners(*learners), 1 / len(stages)
    )
