import cv2
import numpy as np
import pytest

from scenelabel.models.textons import features
from scenelabel.models.textons.boosting import DAMPING, _best_split, _histogram, boost
from scenelabel.models.textons.clusters import cluster, nearest
from scenelabel.models.textons.lanes import padded
from scenelabel.models.textons.learners import DEPTH, LEAVES, STEP, in_nats, sum_votes
from scenelabel.models.textons.linear import linear_votes
from scenelabel.models.textons.shapes import (
    BINS,
    GAIN,
    binned,
    choose_thresholds,
    integrals_of,
    random_filters,
    respond,
)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_bank_gives_a_bowl_its_slopes_and_curvature():
    y, x = np.mgrid[-30:30, -45:45].astype(np.float32)
    lab = np.dstack([(x * x + 2 * y * y) / 100, np.full_like(x, 7), np.full_like(x, -3)])
    bank = features.filter_bank(lab)
    assert bank.shape == (17, 20, 30)
    cell = bank[:, 11, 18]  # at y = 4, x = 10
    sigmas = features.BANK_SCALE * np.array([1, 2, 4, 8])
    colours = [[1.32 + 0.03 * sigma**2, 7, -3] for sigma in sigmas[:3]]
    np.testing.assert_allclose(cell[:9], np.ravel(colours), atol=0.02)
    np.testing.assert_allclose(cell[9:13], 0.06 * sigmas**2, rtol=0.01)
    np.testing.assert_allclose(cell[13:], np.outer(sigmas[1:3], [0.2, 0.16]).ravel(), rtol=0.01)


@pytest.mark.parametrize("orientation", [0, 2, 4, 7])
def test_hog_peaks_at_the_direction_of_the_gradient(orientation):
    angle = np.pi * orientation / features.ORIENTATIONS
    y, x = np.mgrid[:18, :24]
    light = np.float32(-5 * (x * np.cos(angle) + y * np.sin(angle)))
    histograms, strength = features._hog(light, 3)
    assert histograms[:, 3, 4].argmax() == orientation
    assert strength[3, 4] == pytest.approx(5, rel=0.01)


def test_a_darker_exposure_is_evened_out(random):
    image = cv2.resize(random.integers(30, 250, (6, 8, 3), np.uint8), (64, 48))
    evened = [features.even_exposure(view).astype(int) for view in (image, image // 2)]
    assert np.abs(evened[0] - evened[1]).max() <= 4


def test_k_means_finds_two_clumps_and_words_are_the_nearest(random):
    points = np.float32(random.normal(0, 1, (3, 700)) + 20 * (np.arange(700) % 2))
    np.testing.assert_allclose(np.sort(cluster(points, 2, random)[:, 0]), [0, 20], atol=0.3)
    centres = cluster(points, 9, random)
    distances = np.square(points - centres[..., None]).sum(axis=1)
    np.testing.assert_array_equal(nearest(points, centres), distances.argmin(axis=0))


def test_shape_filters_match_plain_means(random):
    planes = random.integers(0, 256, (3, 7, 11), np.uint8)
    filters = random_filters(range(3), 80, 1, 0.5, random)
    expected = np.zeros((80, 7, 11))
    for index, part, y, x in np.ndindex(80, 2, 7, 11):
        plane, *box = filters[index, part]
        top, left, bottom, right = np.maximum(np.add(box, [y, x, y, x]), 0)
        if (inside := planes[plane, top:bottom, left:right]).size:
            expected[index, y, x] += GAIN * (-1) ** part * inside.mean()
    responses = respond(integrals_of(planes), filters)
    np.testing.assert_allclose(responses, expected.reshape(80, -1), atol=2)


def test_bins_resolve_a_filter_that_is_mostly_zero(random):
    responses = np.int16(random.integers(1, 999, (2, 3000)) * (random.random((2, 3000)) < 0.1))
    thresholds = choose_thresholds(responses)
    bins = binned(responses, thresholds)
    np.testing.assert_array_equal(bins[1], np.searchsorted(thresholds[1], responses[1]))
    assert len(np.unique(bins[0])) >= BINS - 1


@pytest.mark.parametrize("classes", [3, 19])
def test_votes_match_a_plain_descent_and_a_matrix_product(classes, random):
    bins = random.integers(0, BINS, (9, 700), np.uint8)
    tests = random.integers(0, 9, (4, LEAVES), np.uint16)
    levels = random.integers(0, BINS, (4, LEAVES), np.uint8)
    votes = random.integers(-99, 99, (4, LEAVES, classes), np.int8)
    expected = np.zeros((700, classes))
    for learner in range(4):
        nodes = np.ones(700, int)
        for _ in range(DEPTH):
            nodes = 2 * nodes + (bins[tests[learner, nodes], range(700)] > levels[learner, nodes])
        expected += STEP * votes[learner, nodes - LEAVES]
    found = sum_votes(bins, tests, levels, in_nats(votes))
    np.testing.assert_array_equal(found[:, :classes], expected)

    slopes = random.random((10, classes), np.float32)
    found = linear_votes(bins, slopes[1:], slopes[0])
    np.testing.assert_allclose(found.T, bins.T @ slopes[1:] + slopes[0], rtol=1e-5)


@pytest.mark.parametrize("classes", [3, 16])
def test_the_best_split_is_that_of_brute_force(classes, random):
    bins = random.integers(0, BINS, (300, 6), np.uint8)
    slopes = np.zeros((300, padded(classes + 1)), np.float32)
    slopes[:, :classes], slopes[:, classes] = random.normal(size=(300, classes)), 0.5

    def worth(side):
        return np.square(slopes[side, :classes].sum(axis=0)).sum() / (side.sum() / 2 + DAMPING)

    splits = list(np.ndindex(6, BINS - 1))
    best = max(splits, key=lambda s: worth(bins[:, s[0]] <= s[1]) + worth(bins[:, s[0]] > s[1]))
    assert _best_split(_histogram(bins, slopes, np.arange(300)), classes)[:2] == best


def test_boosting_learns_a_rule_that_no_single_filter_shows(random):
    bins = random.integers(0, BINS, (5, 6000), np.uint8)
    labels = np.uint8(np.where(bins[4] > 11, 2, (bins[0] > 5) ^ (bins[2] > 8)))
    seen, unseen = bins[:, :4000].copy(), bins[:, 4000:].copy()
    tests, levels, votes = boost(seen, labels[:4000], np.zeros((4000, 3), np.float32), 15, random)
    found = sum_votes(unseen, tests, levels, in_nats(votes))[:, :3].argmax(axis=1)
    assert (found == labels[4000:]).mean() > 0.99
