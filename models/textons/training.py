"""Training TextonBoost: vocabularies first, then one stage after another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ..deadline import NEVER, Deadline
from .boosting import boost
from .clusters import WORDS, cluster, word_maps
from .features import MEASUREMENTS, describe, working_size
from .linear import Linear, fit_linear, linear_votes
from .model import TextonBoost
from .shapes import binned, centred_filters, choose_thresholds, random_filters, respond
from .stage import APPEARANCE, CARRIED, Stage, average, integral_planes
from .views import Variations, cell_labels

ROUNDS = (100, 100, 400)
VIEWS = 7  # of each image, the first of them unchanged
MAX_CELLS = 22_000_000  # in all views together, which bounds time and memory
CLASS_COST = 1 / 80  # how much each class beyond 11 adds to a cell's time and memory
CELL_SECONDS = 1.5e-5  # about what a cell costs in all stages, on one core
FEWEST_CELLS = 60_000
SAMPLED = 0.04  # the share of the cells that a stage learns from
SURVEYED = 40  # views that set the vocabularies and the thresholds
BALANCE = 0.6  # a cell is sampled as its class's frequency to minus this power
KEPT_BALANCE = 0.4  # the part of that power which the finished model keeps
TRUST = 0.7  # the share of the linear vote that boosting starts from
FOLDS = 2
RUNS = 12  # stretches of consecutive images, dealt to the folds in turn


class Example(Protocol):
    @property
    def image(self) -> np.ndarray: ...  # (H, W, 3) uint8 RGB
    @property
    def labels(self) -> np.ndarray: ...  # (H, W) uint8


@dataclass
class _View:
    measurements: np.ndarray
    maps: np.ndarray
    labels: np.ndarray
    scores: np.ndarray  # (classes, h, w) float16, from learners that never saw this image
    fold: int

    def integrals(self) -> np.ndarray:
        return integral_planes(self.measurements, self.maps, self.scores.astype(np.float32))


def train(
    examples: Iterable[Example],
    classes: int,
    seed: int = 0,
    rounds: Sequence[int] = ROUNDS,
    views: int = VIEWS,
    mirrored: bool = True,
    deadline: Deadline = NEVER,
) -> TextonBoost:
    """Fit one stage for each number of `rounds`. The same arguments give the same model.

    Labels are ids below `classes`, or UNLABELLED. Give frames of one video in their order, so
    that neighbours share a fold. Short of time, it takes fewer views and fewer rounds.
    """
    if not rounds or min(*rounds, views) < 1:
        raise InputError("TextonBoost needs at least one stage, one round a stage and one view")
    random = np.random.default_rng(seed)
    images = [_scaled(example, classes) for example in examples]
    if not any((cell_labels(labels) < classes).any() for _, labels in images):
        raise InputError("the training images have no labelled pixel")
    vocabularies = _vocabularies([image for image, _ in images], random)
    cells = deadline.affords(CELL_SECONDS, FEWEST_CELLS, MAX_CELLS)
    cells = max(cells / (1 + CLASS_COST * max(classes - 11, 0)), FEWEST_CELLS)
    seen = _views(images, views, vocabularies, classes, mirrored, cells, random)
    counts = sum(np.bincount(view.labels.ravel(), minlength=256) for view in seen)
    frequencies = np.maximum(np.asarray(counts)[:classes], 1)
    rates = np.zeros(256)
    rates[:classes] = frequencies**-BALANCE

    stages = []
    total = FOLDS * sum(rounds[:-1]) + rounds[-1]
    with tqdm(total=total, desc="TextonBoost", unit="round", disable=None) as bar:
        for index, count in enumerate(rounds):
            filters = _filters(classes if index else 0, random)
            last = index == len(rounds) - 1
            allowed = deadline.share(1 / (len(rounds) - index))
            stages.append(_stage(seen, filters, rates, count, last, random, bar, allowed))
    prior = (BALANCE - KEPT_BALANCE) * np.log(frequencies / frequencies.max())
    return TextonBoost(vocabularies, stages, prior.astype(np.float32))


def _scaled(example: Example, classes: int) -> tuple[np.ndarray, np.ndarray]:
    image, labels = example.image, example.labels
    if image.dtype != np.uint8 or labels.dtype != np.uint8 or image.shape != (*labels.shape, 3):
        raise InputError(
            f"a {image.dtype} {image.shape} image has {labels.dtype} {labels.shape} labels"
        )
    if (unknown := labels[(labels >= classes) & (labels != UNLABELLED)]).size:
        raise InputError(f"a label is {unknown[0]}, but there are only {classes} classes")
    image = working_size(image)
    return image, cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _vocabularies(images: list[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    samples = []
    for index in random.permutation(len(images))[:SURVEYED]:
        flat = [kind.reshape(len(kind), -1) for kind in describe(images[index]).descriptors]
        cells = random.integers(flat[0].shape[1], size=400)
        samples.append([kind[:, cells] for kind in flat])
    kinds = zip(zip(*samples, strict=True), WORDS.values(), strict=True)
    return [cluster(np.hstack(points), count, random) for points, count in kinds]


def _views(
    images: list[tuple[np.ndarray, np.ndarray]],
    copies: int,
    vocabularies: list[np.ndarray],
    classes: int,
    mirrored: bool,
    most_cells: float,
    random: np.random.Generator,
) -> list[_View]:
    views, cells, variations = [], 0, Variations(images, classes, mirrored)
    folds = np.arange(len(images)) * min(RUNS, len(images)) // len(images) % FOLDS
    for copy in range(copies):
        for index in random.permutation(len(images)):
            fold = int(folds[index])
            image, labels = variations.view(index, folds == fold, random) if copy else images[index]
            labels = cell_labels(labels)
            if (labels < classes).any():
                if (cells := cells + labels.size) > most_cells and views:
                    return views
                descriptors, measurements = describe(image)
                scores = np.zeros((classes, *labels.shape), np.float16)
                maps = word_maps(descriptors, vocabularies)
                views.append(_View(measurements, maps, labels, scores, fold))
    return views


def _filters(classes: int, random: np.random.Generator) -> np.ndarray:
    """The pool that a stage chooses from. With `classes`, some read the previous beliefs."""
    measured, words = range(MEASUREMENTS), range(MEASUREMENTS, APPEARANCE)
    believed = range(APPEARANCE, APPEARANCE + classes)
    pool = [centred_filters(planes, r) for planes in (measured, believed) for r in (0, 1, 3)]
    pool.append(random_filters(measured, 500 if classes else 750, 1, 0.4, random))
    pool.append(random_filters(words, 350 if classes else 550, 5, 0, random))
    if classes:
        pool.append(random_filters(believed, 450, 1, 0.25, random))
    return np.concatenate(pool)


def _stage(
    views: list[_View],
    filters: np.ndarray,
    rates: np.ndarray,
    rounds: int,
    last: bool,
    random: np.random.Generator,
    bar: tqdm,
    deadline: Deadline,
) -> Stage:
    """Fit a stage. Unless it is the last, fit it once a fold and score each view as unseen."""

    def sample(view: _View) -> tuple[np.ndarray, np.ndarray]:
        chances = rates[view.labels.ravel()]
        count = max(round(density * chances.sum()), 1)
        cells = np.sort(random.choice(len(chances), count, p=chances / chances.sum()))
        return cells, respond(view.integrals(), filters).take(cells, axis=1)

    def fit(chosen: list[_View], deadline: Deadline) -> Stage:
        bins, labels, scores = [], [], []
        for view in chosen:
            cells, responses = sample(view)
            bins.append(cv2.transpose(binned(responses, thresholds)))
            labels.append(view.labels.ravel()[cells])
            scores.append(view.scores.reshape(len(view.scores), -1).T[cells])
        bins, labels = np.vstack(bins), np.hstack(labels)
        start = CARRIED * np.vstack(scores).astype(np.float32, order="C")
        fitted = fit_linear(bins, labels, start, random, deadline.share(0.5))
        linear = Linear(*(TRUST * part for part in fitted))
        bins = cv2.transpose(bins)
        start += linear_votes(bins, *linear).T
        learners = boost(bins, labels, start, rounds, random, bar.update, deadline)
        return Stage(filters, thresholds, linear, learners)

    cells = sum(view.labels.size for view in views)
    density = SAMPLED * cells / sum(rates[view.labels].sum() for view in views)
    thresholds = choose_thresholds(np.hstack([sample(view)[1] for view in views[:SURVEYED]]))
    if last:
        return fit(views, deadline)
    others = [[view for view in views if view.fold != fold] or views for fold in range(FOLDS)]
    folds = [fit(chosen, deadline.share(1 / (FOLDS - n))) for n, chosen in enumerate(others)]
    for view in views:
        view.scores[:] = folds[view.fold].improve(view.integrals(), view.scores.astype(np.float32))
    return average(folds)
