"""The solver against brute force on the energy as the paper writes it."""

import itertools

import numpy as np
import pytest

from scenelabel.models.crf.energy import FINE, Energy
from scenelabel.models.crf.evidence import gather_evidence
from scenelabel.models.crf.expansion import expand, minimise, start
from scenelabel.models.crf.move import movable_nodes
from scenelabel.models.crf.objects import detection_cliques
from scenelabel.models.crf.persistency import FREE, fix_labels
from scenelabel.models.crf.problem import fold
from scenelabel.models.crf.segments import segment_term
from scenelabel.stream.messages import Detections, Figures

CLASSES = 3


class Case:
    """A random energy with two segmentations, overlapping detections and a hold."""

    def __init__(self, seed, shape, classes=CLASSES):
        random = self.random = np.random.default_rng(seed)
        height, width = self.shape = shape
        self.size, self.classes = height * width, classes
        self.costs = random.integers(0, random.choice([4, 30, 256]), (classes, *shape), np.uint8)
        self.costs[random.integers(classes)] //= random.choice([1, 4]).astype(np.uint8)
        self.previous = random.integers(0, classes + 1, shape, np.uint8)
        cells = (-(-height // 4), -(-width // 4))
        self.hold = random.integers(0, random.choice([1, 12, 256]), cells, np.uint8)
        self.edges = random.integers(0, random.choice([1, 6, 25, 256]), (2, *shape), np.uint8)
        self.edges[0, :, -1] = self.edges[1, -1] = 0
        y, x = np.indices(shape)
        self.segmentations = [y // 4 * width + x // 4, random.integers(0, 1 + height // 2, shape)]
        planes = random.integers(0, 20, (3, *shape), np.uint8)
        weight, tolerance = random.choice([0, 2.5, 12]), random.uniform(0.2, 0.499)

        count = random.integers(4)
        low = random.integers(0, [width, height], (count, 2)) // 2
        windows = np.hstack([low, random.integers(low + 1, [width + 1, height + 1])])
        self.masks = [random.integers(0, 256, (d - b, c - a), np.uint8) for a, b, c, d in windows]
        detections = Detections(
            windows.astype(np.float32),
            random.integers(0, classes, count, np.uint8),
            random.random(count, np.float32),
        )
        masks = np.concatenate([np.empty(0, np.uint8), *self.masks], axis=None)
        self.energy = Energy(
            gather_evidence(self.costs, shape, self.previous, self.hold),
            self.edges,
            *segment_term(planes, self.segmentations, weight, tolerance),
            detection_cliques(
                Figures(detections, windows, masks),
                (classes, *shape),
                random.choice([0, 10, 60]),
                0.1,
                random.uniform(0.1, 1),
            ),
        )

    def energies(self, labellings):
        """Eq. 8 for many labellings at once."""
        labels = np.reshape(labellings, (-1, *self.shape))
        y, x = np.indices(self.shape)
        held = self.hold[y // 4, x // 4] * (self.previous < self.classes)
        total = self.costs[labels, y, x].astype(int) + held * (labels != self.previous)
        total += self.edges[0] * (labels != np.roll(labels, -1, axis=2))
        total += self.edges[1] * (labels != np.roll(labels, -1, axis=1))
        total = FINE * total.sum(axis=(1, 2))
        _, _, slopes, caps = self.energy.segments(np.arange(self.size))
        segments = [ids == c for ids in self.segmentations for c in range(ids.max() + 1)]
        for inside, slope, cap in zip(segments if len(caps) else [], slopes, caps, strict=True):
            dissent = [(labels[:, inside] != k).sum(axis=1) for k in range(self.classes)]
            total += np.minimum(cap, slope * np.min(dissent, axis=0))
        windows, _, _, *terms = self.energy.hypotheses
        for (a, b, c, d), mask, own, slope, limit in zip(windows, self.masks, *terms, strict=True):
            dissent = (mask * (labels[:, b:d, a:c] != own)).sum(axis=(1, 2), dtype=int)
            total += slope * np.minimum(limit, dissent)
        return total

    def partly_fixed(self, free):
        """Labels that lean towards one class, with the state of `free` pixels among them."""
        odds = self.random.dirichlet(np.full(self.classes, 0.6))
        labels = self.random.choice(self.classes, self.size, p=odds).astype(np.uint8)
        pixels = np.sort(self.random.choice(self.size, free, replace=False))
        marked = labels.copy()
        marked[pixels] = FREE
        problem = fold(self.energy, marked.reshape(self.shape), pixels)
        return labels, pixels, problem, start(problem, labels[pixels])

    def best_move(self, labels, pixels, alpha):
        switches = np.arange(2 ** len(pixels))[:, None] >> np.arange(len(pixels)) & 1
        moved = np.tile(labels, (len(switches), 1))
        moved[:, pixels] = np.where(switches, alpha, labels[pixels])
        return self.energies(moved).min()


def test_each_move_is_the_best_of_all_its_switches():
    dropped = cliques = improved = 0
    for seed in range(250):
        case = Case(seed, (3, 4) if seed % 2 else (2, 5))
        labels, pixels, problem, state = case.partly_fixed(10 - seed % 3)
        cliques += len(problem.caps)
        for time in range(2 * CLASSES):
            alpha, before = time % CLASSES, case.energies(labels)[0]
            best = case.best_move(labels, pixels, alpha)
            movable = movable_nodes(problem, state, alpha)
            assert case.best_move(labels, pixels[movable], alpha) == best, seed
            dropped += (state.labels != alpha).sum() - len(movable)

            changed = expand(problem, state, alpha, time, time - CLASSES)
            labels[pixels] = state.labels
            assert case.energies(labels)[0] == best <= before, seed
            assert changed == (best < before), seed
            improved += changed
    assert min(dropped, cliques, improved) > 250


@pytest.mark.parametrize("shape", [(2, 4), (1, 7), (7, 1), (1, 1)])
def test_fixed_pixels_leave_a_global_minimum(shape):
    everything = np.array(list(itertools.product(range(CLASSES), repeat=np.prod(shape))))
    fixed = 0
    for seed in range(200):
        case = Case(seed, shape)
        labels = fix_labels(case.energy).ravel()
        energies = case.energies(everything)
        # More than a minimum: imposing the fixed labels makes no labelling worse.
        imposed = np.where(labels == FREE, everything, labels)
        assert (energies[imposed @ CLASSES ** np.arange(case.size)[::-1]] <= energies).all(), seed
        fixed += (labels != FREE).sum()
    assert fixed > 20 * np.prod(shape)


def test_two_classes_reach_the_global_minimum():
    everything = np.array(list(itertools.product(range(2), repeat=12)))
    for seed in range(100):
        case = Case(seed, (3, 4), classes=2)
        assert case.energies(minimise(case.energy))[0] == case.energies(everything).min(), seed


def test_revisiting_only_changes_misses_nothing_and_energy_never_rises():
    late_gains = 0
    for seed in range(60):
        case = Case(seed, (14, 19), classes=5)
        labels, pixels, problem, state = case.partly_fixed(case.size)
        thorough = start(problem, state.labels.copy())
        energy = case.energies(labels)[0]
        for time in range(15):
            late_gains += expand(problem, state, time % 5, time, time - 5) and time >= 5
            expand(problem, thorough, time % 5, time, -1)
            assert np.array_equal(state.labels, thorough.labels), seed
            labels[pixels] = state.labels
            before, energy = energy, case.energies(labels)[0]
            assert energy <= before
    assert late_gains > 30


def test_no_move_on_the_whole_grid_improves_the_result():
    for seed in range(60):
        case = Case(seed, (14, 19), classes=5)
        labels = minimise(case.energy, cycles=100)
        assert case.energy.of(labels) == case.energies(labels)[0]
        whole = fold(case.energy, np.full(case.shape, FREE, np.uint8), np.arange(case.size))
        state = start(whole, labels.flatten())
        free = fix_labels(case.energy).ravel() == FREE
        for alpha in range(5):
            expand(whole, state, alpha, 0, -1)
            assert np.array_equal(state.labels[free], labels.ravel()[free]), seed
        assert case.energies(state.labels)[0] == case.energies(labels)[0], seed
