"""One boosted classifier of a chain in which each reads the beliefs of the one before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .clusters import WORDS, indicators
from .features import MEASUREMENTS
from .learners import Learners, in_nats, sum_votes
from .shapes import integrals_of, respond

APPEARANCE = MEASUREMENTS + sum(WORDS.values())  # planes; one for each class follows them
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
    learners: Learners
    weight: float = 1  # of each vote: below 1 where the learners of several folds are averaged

    @cached_property
    def _table(self) -> np.ndarray:
        return in_nats(self.learners.votes) * np.float32(self.weight)

    def improve(self, integrals: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """This stage's (classes, h, w) float32 scores, from the previous stage's."""
        tests, thresholds, _ = self.learners
        sums = sum_votes(respond(integrals, self.filters), tests, thresholds, self._table)
        return np.float32(CARRIED) * scores + sums.T[: len(scores)].reshape(scores.shape)
