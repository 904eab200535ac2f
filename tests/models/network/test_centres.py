import numpy as np

from scenelabel.models.network.centres import decode
from scenelabel.models.network.costs import costs_of
from scenelabel.models.network.layout import PRIOR_SIDE, STRIDE
from scenelabel.stream.messages import NAT


def maps(objects):
    """Every cell inside a box points at it, and scores less away from its centre."""
    centres = np.full((2 + 4, 20, 30), -9, np.float32)
    for box, kind, logit in objects:
        low, high = np.array(box[:2]), np.array(box[2:])
        for row, column in np.ndindex(centres.shape[1:]):
            step = ((low + high) / 2 - STRIDE * (np.array([column, row]) + 0.5)) / (high - low)
            if np.abs(step).max() < 0.3:
                centres[kind, row, column] = logit - np.abs(step).sum()
                centres[2:, row, column] = [*step, *np.log((high - low) / PRIOR_SIDE)]
    return centres


def test_touching_objects_each_get_one_box_best_first():
    row = [([20, 60, 70, 90], 0, 1), ([62, 58, 110, 90], 0, 3), ([100, 50, 116, 95], 1, 2)]
    boxes, kinds, scores = decode(maps([*row, ([150, 60, 190, 90], 0, -1)]), 160, 240, 0.4)
    np.testing.assert_allclose(boxes, [row[1][0], row[2][0], row[0][0]], atol=0.01)
    assert kinds.tolist() == [0, 1, 0]
    assert 1 > scores[0] > scores[1] > scores[2] > 0.4


def test_boxes_stay_inside_the_image():
    boxes, _, _ = decode(maps([([-20, -10, 50, 60], 0, 2)]), 160, 240, 0.4)
    np.testing.assert_allclose(boxes, [[0, 0, 50, 60]], atol=0.01)


def test_boxes_are_scaled_to_the_image():
    boxes, _, _ = decode(maps([([20, 40, 80, 100], 0, 2)]), 80, 180, 0.4)
    np.testing.assert_allclose(boxes, [[15, 20, 60, 50]], atol=0.01)


def test_a_bonnet_is_no_object_but_a_lorry_across_the_road_is():
    assert len(decode(maps([([0, 120, 240, 160], 0, 3)]), 160, 240, 0.4)[0]) == 0
    assert len(decode(maps([([0, 30, 240, 160], 0, 3)]), 160, 240, 0.4)[0]) == 1


def test_costs_are_log_odds_against_the_best_class():
    logits = np.random.default_rng(0).normal(0, 6, (5, 7, 9)).astype(np.float32)
    expected = np.minimum((logits.max(0) - logits) * NAT, 255)
    np.testing.assert_allclose(costs_of(logits), expected, atol=0.501)
