"""Each term against a plain version of its formula."""

import numpy as np
import pytest

from scenelabel.models.crf import contrast, segments
from scenelabel.models.crf.energy import FINE
from scenelabel.models.crf.evidence import (
    best_labels,
    costs_at,
    gather_evidence,
    label_probabilities,
)


def bilinear(costs, shape):
    for axis, size in enumerate(shape, 1):
        count = costs.shape[axis]
        at = (np.arange(size) + 0.5) * count / size - 0.5
        blend = np.array([np.interp(at, np.arange(count), unit) for unit in np.eye(count)])
        costs = np.moveaxis(np.tensordot(costs, blend, (axis, 0)), -1, axis)
    return costs


@pytest.mark.parametrize("grid", [(6, 10), (24, 40), (3, 5), (7, 13), (1, 1), (50, 90)])
def test_costs_are_upsampled_bilinearly_from_any_grid(grid):
    costs = np.random.default_rng(0).integers(0, 256, (4, *grid), np.uint8)
    full = costs_at(gather_evidence(costs, (24, 40)), np.arange(960)).reshape(4, 24, 40)
    error = full - bilinear(costs, (24, 40))
    assert np.abs(error).max() <= {(24, 40): 1e-9, (6, 10): 1}.get(grid, 2)


def test_best_labels_and_margins_include_the_hold():
    random = np.random.default_rng(1)
    previous = random.choice(np.array([0, 1, 2, 3, 4, 255], np.uint8), (24, 72))
    costs, hold = random.integers(0, 256, (4, 6, 18), np.uint8), np.full((6, 18), 255, np.uint8)
    hold[::2] = random.integers(0, 60, (3, 18))
    evidence = gather_evidence(costs, (24, 72), previous, hold)
    full = costs_at(evidence, np.arange(24 * 72))
    labels, margins = best_labels(evidence)
    assert np.array_equal(labels.ravel(), full.argmin(axis=0))
    assert np.array_equal(margins.ravel(), np.diff(np.sort(full, axis=0), axis=0)[0])


def test_confidence_is_the_softmax_of_the_chosen_label():
    random = np.random.default_rng(2)
    costs = random.integers(0, 60, (4, 5, 9), np.uint8)
    labels = random.integers(0, 4, (5, 9), np.uint8)
    odds = np.exp(costs / -16)
    expected = 255 * np.take_along_axis(odds / odds.sum(axis=0), labels[None], 0)[0]
    labels[0, 0], expected[0, 0] = 255, 0
    result = label_probabilities(gather_evidence(costs, (5, 9)), labels)
    assert np.abs(result - expected).max() < 0.51


def test_potts_weights_fall_with_contrast():
    planes = np.random.default_rng(3).integers(0, 40, (3, 9, 70), np.uint8)
    planes[:, :, 30:] += 150
    across, down = (np.square(np.diff(planes.astype(int), axis=axis)).sum(0) for axis in (2, 1))
    beta = 1 / (across[0].mean() + down[0, :-1].mean())  # 9 rows have one sampled
    edges = contrast.potts_weights(planes, 200.0)
    for weights, squares in ((edges[0, :, :-1], across), (edges[1, :-1], down)):
        assert np.abs(weights - 200 * (0.2 + 0.8 * np.exp(-beta * squares))).max() < 2
    assert not edges[0, :, -1].any() and not edges[1, -1].any()
    assert (contrast.potts_weights(planes * 0, 8.0)[0, :, :-1] == 8).all()


def sets_of(firsts, members):
    return {frozenset(part.tolist()) for part in np.split(members, firsts[1:-1])}


def test_superpixels_partition_the_image_along_its_edges():
    y, x = np.indices((21, 30))
    disc = (y - 10) ** 2 + (x - 14) ** 2 < 60
    planes = np.random.default_rng(4).integers(0, 8, (3, 21, 30), np.uint8)
    planes[2, disc] += 100
    firsts, members = segments.superpixels(planes, np.arange(630))
    ids = (y // 8 * 4 + x // 8) * 2 + disc
    expected = {frozenset(np.flatnonzero(ids == c).tolist()) for c in np.unique(ids)}
    assert sets_of(firsts, members) == expected and len(members) == 630

    some = sets_of(*segments.superpixels(planes, np.array([100, 629])))
    assert some < expected and {100, 629} <= set().union(*some)


def test_gamma_max_grows_with_size_and_uniformity():
    planes = np.zeros((3, 16, 48), np.uint8)
    planes[:, ::2, 32:] = 20  # a variance of 100 in each channel
    ids = np.tile(np.repeat([0, 1, 2, 3], [4, 12, 16, 16]), (16, 1))
    find, pull = segments.segment_term(planes, [ids, ids], 10, 0.25)
    _, _, slopes, caps = find(np.arange(0))
    quality = np.array([1, 1, 1, 0.2 + 0.8 / np.e])
    expected = 10 * FINE * 0.25 * 64 * np.array([1, 3, 4, 4]) ** 0.8 * quality
    assert caps == pytest.approx(np.tile(expected, 2), rel=1e-3)
    assert pull * FINE >= 2 * slopes.max()
