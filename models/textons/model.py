"""A trained TextonBoost classifier, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...stream.errors import InputError
from ..hough.forest import _DAMAGE, MAX_BYTES, _array
from ..network.costs import costs_of
from .clusters import WORDS, word_maps
from .features import DIMENSIONS, describe, working_size
from .learners import LEAVES, Learners
from .shapes import REACH, integrals_of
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
        arrays = {"format": np.array(FORMAT), "prior": self.prior}
        arrays |= dict(zip(WORDS, self.vocabularies, strict=True))
        arrays["weights"] = np.array([stage.weight for stage in self.stages], np.float32)
        for index, stage in enumerate(self.stages):
            own = stage.learners._asdict() | {"filters": stage.filters}
            arrays |= {f"{index}.{name}": array for name, array in own.items()}
        with Path(path).open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path | str, classes: int) -> Self:
        """Read a classifier, and check every index in it: the kernels check none."""
        try:
            with np.lib.npyio.NpzFile(Path(path).open("rb"), own_fid=True) as file:
                if sum(member.file_size for member in file.zip.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MB")
                if not np.array_equal(file["format"], FORMAT):
                    raise ValueError(f"its format is not {FORMAT}")
                prior, weights = _finite(file, "prior", (None,)), _finite(file, "weights", (None,))
                if len(prior) != classes:
                    raise ValueError(f"it has {len(prior)} classes, not {classes}")
                if not len(weights):
                    raise ValueError("it has no stage")
                return cls(
                    [_finite(file, kind, (WORDS[kind], DIMENSIONS[kind])) for kind in WORDS],
                    [_stage(file, i, classes, weight) for i, weight in enumerate(weights.tolist())],
                    prior,
                )
        except _DAMAGE as error:
            raise InputError(f"{path} is not a usable TextonBoost model: {error}") from error


def _finite(file: np.lib.npyio.NpzFile, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    array = _array(file, name, np.float32, shape)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array


def _stage(file: np.lib.npyio.NpzFile, index: int, classes: int, weight: float) -> Stage:
    filters = _array(file, f"{index}.filters", np.int16, (None, 2, 5))
    least, most = [0, *[-REACH] * 4], [APPEARANCE + classes - 1, *[REACH] * 4]
    if ((filters < least) | (filters > most)).any():
        raise ValueError(f"{index}.filters is out of range")
    tests = _array(file, f"{index}.tests", np.uint16, (None, LEAVES), len(filters))
    thresholds = _array(file, f"{index}.thresholds", np.int16, tests.shape)
    votes = _array(file, f"{index}.votes", np.int8, (*tests.shape, classes))
    return Stage(filters, Learners(tests, thresholds, votes), weight)
