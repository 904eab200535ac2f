"""The figures of `blobs.py`. Each pools the pixels of all frames, and leaves out the void ones."""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

from collections.abc import Callable
from typing import Any

import numpy as np
from blobs_rows import Trial

from scenelabel.models.blobs.model import BlobModel
from scenelabel.stream.messages import UNLABELLED

SCORED = "car", "pedestrian"
BINS, MOST_EVIDENCE = 2000, 10  # evidence is ranked in this many steps, from minus to plus that


class Iou:
    """Of the labels that `method` gives with each of `choices`, pooled."""

    def __init__(self, method: Callable[[Trial, Any], np.ndarray], *choices: Any) -> None:
        self._method, self._choices = method, choices
        self._counts = np.zeros((len(SCORED), 2), np.int64)

    def add(self, trial: Trial, things: list[int]) -> None:
        truth = trial.truth.labels
        for choice in self._choices:
            labels = self._method(trial, choice)
            for counts, thing in zip(self._counts, things, strict=True):
                real, said = truth == thing, (labels == thing) & (truth != UNLABELLED)
                counts += np.count_nonzero(real & said), np.count_nonzero(real | said)

    def figures(self) -> np.ndarray:
        return 100 * self._counts[:, 0] / self._counts[:, 1]


class Precision:
    """The average precision of single patches, ranked by their words. It needs no threshold."""

    def __init__(self, model: BlobModel) -> None:
        self._model = model
        self._counts = np.zeros((len(SCORED), 2, BINS), np.int64)  # the class's patches, and all

    def add(self, trial: Trial, things: list[int]) -> None:
        truth, evidence = trial.centres(), trial.field(self._model).evidence
        for counts, thing in zip(self._counts, things, strict=True):
            own = evidence[..., self._model.categories(np.array(thing))]
            ranks = np.clip((1 - own / MOST_EVIDENCE) * BINS / 2, 0, BINS - 1).astype(int)
            counts += [
                np.bincount(ranks[s], None, BINS) for s in (truth == thing, truth != UNLABELLED)
            ]

    def figures(self) -> np.ndarray:
        right, taken = self._counts.cumsum(2).transpose(1, 0, 2)
        return 100 * (self._counts[:, 0] * right / np.maximum(taken, 1)).sum(1) / right[:, -1]


Column = Iou | Precision
