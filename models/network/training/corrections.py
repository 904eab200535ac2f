"""Masks and boxes made by models, each corrected by the other and by any annotated people."""

from typing import NamedTuple

import numpy as np

from ....stream.messages import UNLABELLED
from ...boxes import areas, overlaps, window
from ...datasets.cvat import Person
from .examples import LEAST_FILL, Boxes, fill

VEHICLES, CYCLES = ("car", "truck", "bus", "train"), ("bicycle", "motorcycle")
SURE = 0.7
PERSON_FILL = 0.35  # about the share of a tight box that a thin walker covers


class Proposal(NamedTuple):
    name: str  # COCO's
    score: float
    box: list[float]  # as fractions of the image's width and height


class Known(NamedTuple):
    """The ids of the classes that these rules are about, for those that the dataset has."""

    road: int | None = None
    sign: int | None = None
    car: int | None = None
    pedestrian: int | None = None
    bicyclist: int | None = None
    lorries: bool = True  # whether they and buses count as cars

    @property
    def walkers(self) -> list[int]:
        return [label for label in (self.pedestrian, self.bicyclist) if label is not None]

    @property
    def things(self) -> list[int]:
        return self.walkers if self.car is None else [self.car, *self.walkers]


def objects(
    proposals: list[Proposal], labels: np.ndarray, people: list[Person], known: Known
) -> Boxes:
    """One box for each object that `labels` bears out, in its pixels, and the boxes' classes."""
    whole = [person.box for person in people if person.whole and known.pedestrian is not None]
    annotated = _scaled(whole, labels)
    found = [(box, known.pedestrian) for box in annotated]
    cycles = _boxes(proposals, CYCLES, labels)
    for box in _distinct(_boxes(proposals, ("person",), labels, SURE)):
        if not known.walkers or (overlaps(box[None], annotated) > 0.3).any():
            continue
        label = known.walkers[np.argmax([fill(labels, box, one) for one in known.walkers])]
        shared = overlaps(box[None], cycles)[0]
        if label == known.bicyclist and (shared > 0.1).any():
            both = np.stack([box, cycles[shared.argmax()]])
            box = np.hstack([both[:, :2].min(0), both[:, 2:].max(0)])
        found.append((box, label))
    found += [(box, known.car) for box in _distinct(_boxes(proposals, VEHICLES, labels, SURE))]
    found = [
        (box, label)
        for index, (box, label) in enumerate(found)
        if label is not None
        and (
            index < len(annotated)
            or fill(labels, box, label) > LEAST_FILL
            or fill(labels, box, UNLABELLED) > 0.6
        )
    ]
    boxes = np.array([box for box, _ in found], np.float32).reshape(-1, 4)
    return boxes, np.array([label for _, label in found], np.uint8)


def corrected(
    logits: np.ndarray, proposals: list[Proposal], people: list[Person], known: Known
) -> np.ndarray:
    """A teacher's (classes, H, W) logits, made to agree with the boxes."""
    logits = logits.copy()
    plane = logits[0]
    if known.lorries and known.car is not None and known.sign is not None:
        for box in _boxes(proposals, ("truck", "bus"), plane, 0.5):
            inside = logits[:, *window(box)]  # lettering on a lorry is no sign
            inside[known.car] = np.logaddexp(inside[known.car], inside[known.sign])
            inside[known.sign] -= 3
    persons, cycles = _boxes(proposals, ("person",), plane), _boxes(proposals, CYCLES, plane)
    ridden = cycles[(overlaps(cycles, persons) > 0.15).any(1)]
    walkers = [persons, ridden, _scaled([person.box for person in people], plane)]
    for labels, boxes in (
        ([] if known.car is None else [known.car], _boxes(proposals, VEHICLES, plane)),
        (known.walkers, np.vstack(walkers)),
    ):
        # A thing that no box supports is most often the camera's own car.
        unsupported = np.ones(plane.shape, bool)
        for box in boxes:
            unsupported[window(box + np.array([-3, -3, 3, 3]))] = False
        if known.road is not None:
            low = np.arange(len(plane))[:, None] > 0.75 * len(plane)
            bonnet = unsupported & low & np.isin(logits.argmax(0), labels)
            logits[known.road][bonnet] = logits.max(0)[bonnet] + 3
        for label in labels:
            logits[label][unsupported] -= 10
    for box in _scaled([person.box for person in people if person.whole], plane):
        _insist_on_pedestrian(logits[:, *window(box)], known)
    return logits


def _insist_on_pedestrian(logits: np.ndarray, known: Known) -> None:
    if known.pedestrian is None or not logits.size:
        return
    own = logits[known.pedestrian]
    if known.bicyclist is not None:
        own[:] = np.logaddexp(own, logits[known.bicyclist])
        logits[known.bicyclist] -= 10
    central = 1 - 0.8 * np.linspace(-1, 1, logits.shape[2]) ** 2
    needed = (logits.max(0) - own) / central
    own += central * min(float(np.quantile(needed, PERSON_FILL)), 8)


def _scaled(fractions: list[list[float]], plane: np.ndarray) -> np.ndarray:
    return np.array(fractions).reshape(-1, 4) * np.tile(plane.shape[::-1], 2)


def _boxes(
    proposals: list[Proposal], names: tuple[str, ...], plane: np.ndarray, least: float = 0
) -> np.ndarray:
    """Best first, less the wide, low boxes that DETR puts on the camera's own car."""
    ranked = sorted(proposals, key=lambda proposal: -proposal.score)
    chosen = [box for name, score, box in ranked if name in names and score >= least]
    return _scaled([b for b in chosen if b[3] < 0.88 or b[2] - b[0] < 0.6], plane)


def _distinct(boxes: np.ndarray) -> np.ndarray:
    """Drop repeats, and boxes around a row of objects that have their own."""
    boxes = boxes[~np.tril(overlaps(boxes, boxes) > 0.6, -1).any(1)]
    shared, sizes = overlaps(boxes, boxes), areas(boxes)
    within = shared / (1 + shared) * (sizes[:, None] + sizes) > 0.85 * sizes
    np.fill_diagonal(within, False)
    return boxes[(within.sum(1) < 2) | (within @ sizes < 0.6 * sizes)]
