import cv2
import numpy as np

from scenelabel.models.network.regions import find_regions, region_masks
from scenelabel.stream.messages import NAT


def test_each_region_of_a_thing_gets_a_box_and_its_probability():
    costs = np.full((3, 12, 20), 200, np.uint8)
    costs[0] = 0
    costs[:, 2:6, 2:8] = np.array([NAT, 0, 200])[:, None, None]
    costs[:, 7:11, 12:18] = np.array([200, 2 * NAT, 0])[:, None, None]
    found = find_regions(costs, [1, 2], 24, 40)
    assert found.boxes.tolist() == [[24, 14, 36, 22], [4, 4, 16, 12]]
    assert found.classes.tolist() == [2, 1]
    assert np.allclose(found.scores, 1 / (1 + np.exp([-2, -1])), atol=0.003)
    assert find_regions(costs, [], 24, 40).boxes.shape == (0, 4)


def test_masks_are_windows_of_the_enlarged_probability():
    costs = np.random.default_rng(0).integers(0, 60, (4, 6, 10), np.uint8)
    windows, expected = np.array([[0, 0, 40, 48], [5, 9, 22, 14]], np.int32), []
    for thing, (x1, y1, x2, y2) in zip([3, 1], windows, strict=True):
        lead = np.delete(costs, thing, 0).min(0).astype(float) - costs[thing]
        expected += [*(255 / (1 + np.exp(-cv2.resize(lead, (40, 48)) / NAT)))[y1:y2, x1:x2].flat]
    masks = region_masks(costs, np.array([3, 1], np.uint8), windows, 48, 40)
    assert np.abs(masks - np.array(expected)).max() < 3
