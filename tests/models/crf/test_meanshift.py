import cv2
import numpy as np
import pytest

from scenelabel.models.crf.labelling import Weights, build_energy, label
from scenelabel.models.crf.meanshift import BANDWIDTHS, Bandwidth, segmentations
from scenelabel.models.crf.objects import NO_FIGURES

COLOURS = np.array([(200, 40, 40), (40, 160, 60), (90, 90, 220)])


def patches():
    truth = np.zeros((36, 52), np.uint8)
    truth[:, 30:], truth[8:26, 10:24] = 1, 2
    noise = np.random.default_rng(0).integers(-4, 5, (*truth.shape, 3))
    return (COLOURS[truth] + noise).astype(np.uint8), truth


def test_noisy_patches_are_recovered_and_a_speck_is_absorbed():
    image, truth = patches()
    image[2:4, 40:42] = 255
    for ids in segmentations(image):
        np.testing.assert_array_equal(ids, truth)


@pytest.mark.parametrize("shape", [(1, 1), (2, 31), (41, 57)])
def test_segments_are_numbered_connected_and_large_enough(shape):
    noise = np.random.default_rng(1).integers(0, 256, (*shape, 3), np.uint8)
    found = segmentations(cv2.GaussianBlur(noise, (0, 0), 1.5))
    for ids, bandwidth in zip(found, BANDWIDTHS, strict=True):
        sizes = np.bincount(ids.ravel())
        assert ids.shape == shape
        assert sizes.min() >= min(bandwidth.smallest, ids.size)
        for own in range(len(sizes)):
            assert cv2.connectedComponents(np.uint8(ids == own), connectivity=4)[0] == 2


def test_a_wider_bandwidth_bridges_a_faint_edge():
    image = np.full((12, 20, 3), 100, np.uint8)
    image[:, 9:] = 110
    narrow, wide = segmentations(image, [Bandwidth(2, 5, 1), Bandwidth(4, 16, 1)])
    assert (narrow.max(), wide.max()) == (1, 0)


def test_segments_overrule_a_weak_unary_inside_them():
    image, truth = patches()
    guess = truth.copy()
    guess[14:18, 36:42] = 0
    costs = np.uint8(4) * (guess != np.arange(3)[:, None, None])
    for weight, expected in ((0, guess), (0.5, truth)):
        weights = Weights(potts=0, segments=weight)
        energy = build_energy(image, costs, weights, segmentations=segmentations(image))
        np.testing.assert_array_equal(label(energy, NO_FIGURES.detections).labels, expected)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="uint8"):
        segmentations(np.zeros((4, 5), np.uint8))
    with pytest.raises(ValueError, match="bandwidths"):
        segmentations(patches()[0], [Bandwidth(3, 5, 1)])
