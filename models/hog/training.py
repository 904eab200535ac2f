"""Training the HOG detector: a linear SVM for each template, with hard-negative mining."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from tqdm import tqdm

from ..boxes import overlaps
from ..datasets.instances import Boxed
from ..deadline import NEVER, Deadline
from ..detection.detector import Detector, Places
from ..detection.places import aspects
from ..detection.training import FITTING, Example, all_objects, mistaken, objects, train_detector
from ..detection.views import centred
from .features import CELL, FEATURES, mirror
from .linear import ridge, svm
from .search import ZOOMS, HogSearch, Template, cells_of, window_shape

RESOLUTIONS = ((30, (0, 9)), (64, (6, len(ZOOMS))))  # a box's area in cells, and its levels
MOST_ASPECTS = 3
TALLEST = 16  # cells
FITS = 0.62  # the overlap from which an object is an example of a template's shape
VIEWS = 4  # of each object; all teach the box's correction, the first two the score
STRAY = np.array([[0.1], [0.3], [0.6], [0.6]])  # how far each view strays, in cells
ROUNDS = (0.03, 0.15, 0.4, 0.6, 0.6)  # the share of the frames that each round mines
MINED, KEPT = 4000, 8000  # negatives for one template: the most in a round, and in all
TOGETHER = 3  # classes that share a search for negatives, and so are in memory at once
PENALTY, BOX_PENALTY = 20.0, 60.0


def train(
    examples: Iterable[Example], things: Sequence[int], seed: int = 0, deadline: Deadline = NEVER
) -> Detector:
    """A detector for each class id in `things` that has objects. The seed decides the result."""
    fit = partial(_fit, random=np.random.default_rng(seed), deadline=deadline.share(FITTING))
    return train_detector(examples, things, fit, deadline)


def _fit(
    frames: list[Boxed], places: Places, random: np.random.Generator, deadline: Deadline
) -> HogSearch:
    things, templates = list(places), []
    while things:
        allowed = deadline.share(min(TOGETHER / len(things), 1))
        some, things = {thing: places[thing] for thing in things[:TOGETHER]}, things[TOGETHER:]
        templates += _templates(frames, some, random, allowed)
    return HogSearch(templates)


def _templates(
    frames: list[Boxed], places: Places, random: np.random.Generator, deadline: Deadline
) -> list[Template]:
    learners = [
        _Learner(thing, aspect, area, levels, frames, random)
        for thing in places
        for aspect in aspects(all_objects(frames, thing), MOST_ASPECTS)
        for area, levels in RESOLUTIONS
    ]
    queue = random.permutation(len(frames))
    for share in deadline.within(tqdm(ROUNDS, "HOG detector", unit="round", disable=None), 2):
        search, count = HogSearch([own.template for own in learners]), int(share * len(frames)) + 2
        for frame in deadline.share(0.5).within((frames[index] for index in queue[:count]), 2):
            hits = list(search.scan(frame.image, places))
            for index, learner in enumerate(learners):
                if own := [hit[1:] for hit in hits if hit.template == index]:
                    boxes, scores, windows = map(np.concatenate, zip(*own, strict=True))
                    false = np.flatnonzero(mistaken(frame, learner.template.thing, boxes))
                    worst = false[np.argsort(-scores[false])[: MINED // count + 1]]
                    learner.negatives.append(_folded(windows[worst]))
        queue = np.roll(queue, -count)
        for learner in learners:
            learner.refit()
    return [learner.template for learner in learners]


class _Learner:
    """One template and its examples. It is symmetric, so each example stands for its mirror too."""

    def __init__(
        self,
        thing: int,
        aspect: float,
        area: float,
        levels: tuple[int, int],
        frames: list[Boxed],
        random: np.random.Generator,
    ) -> None:
        sides = np.sqrt(np.array([area * aspect, area / aspect], np.float32))
        sides *= min(TALLEST / sides.max(), 1)
        windows, moves = _views(frames, thing, sides, random)
        weights, biases = np.zeros((5, *windows.shape[1:]), np.float32), np.zeros(5, np.float32)
        self.template = Template(thing, sides, np.array(levels, np.uint8), weights, biases)
        self.positives = _folded(windows[np.arange(len(windows)) % VIEWS < 2])
        self.negatives = [self.positives[:0]]
        self.solution = np.zeros(self.positives.shape[1], np.float32)
        if not len(windows):
            biases[0] = -2  # never beyond the margin
            return
        for row, sign in enumerate((-1, 1, 1, 1), 1):  # in a mirror, only a shift in x turns round
            inputs = _folded(windows, sign)
            self._set(row, ridge(inputs, moves[:, row - 1], BOX_PENALTY, 0 * inputs[0]), sign)
        weights[0] = windows.mean(0) - windows.mean((0, 2, 3))[:, None, None]  # for the first round
        biases[0] = 100

    def refit(self) -> None:
        negatives = np.concatenate(self.negatives)
        if len(self.positives):
            inputs = np.concatenate([self.positives, negatives])
            signs = np.array([1, -1], np.float32).repeat([len(self.positives), len(negatives)])
            self.solution = svm(inputs, signs, PENALTY, self.solution)
            self._set(0, self.solution)
        scores = negatives @ self.solution
        self.negatives = [
            negatives[np.argsort(-scores)[: min((scores > -1.1).sum(), KEPT - MINED)]]
        ]

    def _set(self, row: int, solution: np.ndarray, sign: int = 1) -> None:
        """Undo `_folded`, for weights."""
        half = np.zeros_like(self.template.weights[row])
        _, height, width = half.shape
        half[..., : (width + 1) // 2] = solution[:-1].reshape(FEATURES, height, -1)
        self.template.weights[row] = half + sign * mirror(half)
        self.template.biases[row] = solution[-1] * _CONSTANT * (sign > 0)


_CONSTANT = 10  # the bias's feature: large, so that the penalty hardly bears on it


def _folded(windows: np.ndarray, sign: int = 1) -> np.ndarray:
    """(n, k) float32: each window's left half plus its mirrored right half, and a constant."""
    count, _, height, width = windows.shape
    half = (width + 1) // 2
    folded = windows[..., :half] + sign * mirror(windows[..., -half:])
    constant = np.full((count, 1), _CONSTANT * (sign > 0), np.float32)
    return np.hstack([folded.reshape(count, FEATURES * height * half), constant])


def _views(
    frames: list[Boxed], thing: int, sides: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Windows near the objects of this shape, and the moves that would correct their boxes."""
    rows, columns = window_shape(sides)
    shape, windows, moves = np.array([columns, rows]), [], []
    for frame in frames:
        for box in objects(frame, thing):
            centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
            cell = np.sqrt(size.prod() / sides.prod())
            fits = overlaps(box[None], centred(centre, sides * cell)[None])[0, 0] >= FITS
            if not fits or cell < 0.8 * CELL / ZOOMS[0]:
                continue
            for dx, dy, growth in random.normal(0, STRAY, (VIEWS, 3)):
                region = centred(centre + cell * np.array([dx, dy]), shape * cell * 1.2**growth)
                cells, origin, step = cells_of(frame.image, region, columns, rows)
                shift, seen = centre - origin - shape * step / 2, sides * step
                windows.append(cells)
                moves.append([*shift / seen, *np.log(size / seen)])
    stacked = np.array(windows, np.float32).reshape(-1, FEATURES, rows, columns)
    return stacked, np.array(moves, np.float32).reshape(-1, 4)
