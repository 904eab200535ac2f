import numpy as np

from scenelabel.models.detection.places import band, fit_places, log_prior
from scenelabel.models.detection.scores import distinct, sigmoid, support
from scenelabel.models.detection.training import logistic
from scenelabel.models.detection.views import view


def test_support_is_the_mean_over_a_finer_grid():
    belief = np.random.default_rng(0).random((3, 5), np.float32)
    fine = np.kron(belief, np.ones((10, 10)))
    boxes = np.array([[0, 0, 50, 30], [3, 7, 41, 19], [44, 22, 47, 30]])
    expected = [fine[y1:y2, x1:x2].mean() for x1, y1, x2, y2 in boxes]
    assert np.allclose(support(belief, boxes / [50, 30, 50, 30]), expected)


def test_repeats_and_parts_of_a_better_box_are_dropped():
    boxes = np.array([[2, 0, 22, 20], [0, 0, 20, 20], [5, 5, 9, 9], [17, 0, 37, 20]])
    scores = np.array([0.8, 0.9, 0.7, 0.6])
    assert distinct(boxes, scores, 9).tolist() == [1, 3]
    assert distinct(boxes, scores, 1).tolist() == [1]


def test_logistic_regression_recovers_the_true_weights():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(5000, 2))
    truths = random.random(5000) < sigmoid(inputs @ [2, -1])
    assert np.allclose(logistic(inputs, truths), [2, -1], atol=0.15)


def test_a_class_is_sought_where_it_was_seen():
    seen, high = np.array([[0, 120, 9, 140]]), np.array([[0, 20, 9, 40]])
    places = fit_places(seen)
    top, bottom = band(places, 20)
    assert 90 < top < 130 < bottom < 170
    assert band(places, 200) is None
    assert log_prior(places, seen) > log_prior(places, high) + 3


def test_a_view_repeats_the_edges():
    image = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    expected = np.pad(image, [(2, 0), (0, 3), (0, 0)], "edge")[:6, 1:].transpose(2, 0, 1)
    assert np.array_equal(view(image, np.array([1, -2, 10, 4]), 9, 6), expected)
