"""Fitting the weights for each row of the paper's table, by climbing short ladders of values."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from ...stream.messages import Figures, Frame, Unary
from ..datasets.metrics import Confusion
from ..deadline import NEVER, Deadline
from ..labelclass import LabelClass, thing_ids
from .expansion import minimise
from .labelling import Weights, build_energy
from .meanshift import segmentations
from .objects import NO_FIGURES

LEAST_GAIN = 0.03  # points: a step that gains less is noise
LADDERS = {
    "potts": (0.25, 0.5, 1.0, 2.0, 4.0),
    "segments": (0.25, 0.5, 1.0, 2.0, 4.0),
    # An easy split favours more, but on hard frames that erases the objects that have no box.
    "thing_bias": (0.0, 0.5, 1.0, 1.5),
    "objects": (0.5, 1.0, 2.0, 3.0, 4.5, 6.5, 10.0, 15.0),
    "object_threshold": (0.1, 0.2, 0.3, 0.45, 0.6),
    "object_tolerance": (0.3, 0.45, 0.6, 0.75, 0.9),
}
OBJECT_START = {
    "objects": 4.5,
    "object_threshold": 0.2,
    "object_tolerance": 0.75,
    "thing_bias": 1.0,
}


class Sample(NamedTuple):
    frame: Frame
    unary: Unary
    figures: dict[str, Figures]  # by the name of the row that uses them
    truth: np.ndarray  # (H, W) uint8


def fit_rows(
    samples: Sequence[Sample], classes: list[LabelClass], deadline: Deadline = NEVER
) -> dict[str, Weights]:
    """Weights for "pairwise", "segments" and each kind of figures, each from the row before.

    The score is the mean of the paper's two averages over classes, IoU and recall.
    """
    segments = [segmentations(sample.frame.image) for sample in samples]
    things = thing_ids(classes)

    def score(row: str, weights: Weights) -> float:
        confusion = Confusion([label.name for label in classes])
        for (frame, unary, figures, truth), own in zip(samples, segments, strict=True):
            shown = figures.get(row, NO_FIGURES)
            energy = build_energy(
                frame.image, unary.costs, weights, shown, segmentations=own, things=things
            )
            confusion.add(truth, minimise(energy))
        bar.update()
        scores = confusion.scores()
        return (scores.miou + scores.mean_recall) / 2

    rows, weights = {}, Weights(potts=1.0, segments=0.0, objects=0.0)
    with tqdm(desc="CRF weights", unit="trial", disable=None) as bar:
        for row, start in (("pairwise", {}), ("segments", {"segments": 1.0})):
            started = replace(weights, **start)
            rows[row] = weights = climb(partial(score, row), started, deadline.share(0.2))
        for left, row in zip(
            range(len(samples[0].figures), 0, -1), samples[0].figures, strict=True
        ):
            started = replace(weights, **OBJECT_START)
            rows[row] = climb(partial(score, row), started, deadline.share(1 / left))
    return rows


def climb(
    score: Callable[[Weights], float], weights: Weights, deadline: Deadline = NEVER
) -> Weights:
    """Take the best single step along a ladder until none gains. A term that is off stays off."""
    score = cache(score)
    off = tuple(term for term in ("segment", "object") if not getattr(weights, f"{term}s"))
    while not deadline.passed:
        steps = [
            replace(weights, **{name: ladder[rung]})
            for name, ladder in LADDERS.items()
            if not name.startswith(off)
            for rung in range(len(ladder))
            if abs(rung - ladder.index(getattr(weights, name))) == 1
        ]
        best = max(deadline.within(steps), key=score)
        if score(best) < score(weights) + LEAST_GAIN:
            break
        weights = best
    return weights
