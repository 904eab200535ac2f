"""A trained TextonBoost classifier, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..archive import checked, read_archive, write_archive
from ..network.costs import costs_of
from .clusters import WORDS, word_maps
from .features import DIMENSIONS, describe, working_size
from .learners import LEAVES, Learners
from .linear import Linear
from .shapes import BINS, REACH, integrals_of
from .stage import APPEARANCE, Stage, beliefs, integral_planes

FORMAT = 1


@dataclass(frozen=True)
class TextonBoost:
    vocabularies: list[np.ndarray]  # (words, dimensions) float32 for each kind of descriptor
    stages: list[Stage]
    prior: np.ndarray  # (classes,) float32 nats, which undo part of training's class balance

    def scores(self, image: np.ndarray) -> np.ndarray:
        """(classes, 80, w) float32 log probabilities, up to a constant in each cell.

        The grid spans the (H, W, 3) uint8 RGB image, which may have any size.
        """
        descriptors, measurements = describe(working_size(image))
        scores = np.zeros((len(self.prior), *measurements.shape[1:]), np.float32)
        maps = word_maps(descriptors, self.vocabularies)
        integrals = integral_planes(measurements, maps, scores)
        for stage in self.stages:
            integrals[APPEARANCE:] = integrals_of(beliefs(scores))
            scores = stage.improve(integrals, scores)
        return np.ascontiguousarray(scores + self.prior[:, None, None])

    def costs(self, image: np.ndarray) -> np.ndarray:
        """`scores` as `Unary.costs`."""
        return costs_of(self.scores(image))

    def save(self, path: Path | str) -> None:
        arrays = {"prior": self.prior}
        arrays |= dict(zip(WORDS, self.vocabularies, strict=True))
        arrays["weights"] = np.array([stage.weight for stage in self.stages], np.float32)
        for index, stage in enumerate(self.stages):
            own = {"filters": stage.filters, "thresholds": stage.thresholds}
            own |= stage.linear._asdict() | stage.learners._asdict()
            arrays |= {f"{index}.{name}": array for name, array in own.items()}
        write_archive(path, FORMAT, arrays)

    @classmethod
    def load(cls, path: Path | str, classes: int) -> Self:
        """Read a classifier, and check every index in it: the kernels check none."""
        with read_archive(path, FORMAT, "TextonBoost model") as file:
            prior = checked(file, "prior", np.float32, (None,))
            weights = checked(file, "weights", np.float32, (None,)).tolist()
            if len(prior) != classes:
                raise ValueError(f"it has {len(prior)} classes, not {classes}")
            if not weights:
                raise ValueError("it has no stage")
            return cls(
                [checked(file, k, np.float32, (WORDS[k], DIMENSIONS[k])) for k in WORDS],
                [_stage(file, index, classes, weight) for index, weight in enumerate(weights)],
                prior,
            )


def _stage(file: np.lib.npyio.NpzFile, index: int, classes: int, weight: float) -> Stage:
    filters = checked(file, f"{index}.filters", np.int16, (None, 2, 5))
    least, most = [0, *[-REACH] * 4], [APPEARANCE + classes - 1, *[REACH] * 4]
    if ((filters < least) | (filters > most)).any():
        raise ValueError(f"{index}.filters is out of range")
    tests = checked(file, f"{index}.tests", np.uint16, (None, LEAVES), len(filters))
    levels = checked(file, f"{index}.levels", np.uint8, tests.shape)
    votes = checked(file, f"{index}.votes", np.int8, (*tests.shape, classes))
    thresholds = checked(file, f"{index}.thresholds", np.int16, (len(filters), BINS - 1))
    slopes = checked(file, f"{index}.slopes", np.float32, (len(filters), classes))
    linear = Linear(slopes, checked(file, f"{index}.offsets", np.float32, (classes,)))
    return Stage(filters, thresholds, linear, Learners(tests, levels, votes), weight)
