"""What each term does to a frame, and which objects come out."""

import msgspec
import numpy as np
import pytest

from scenelabel.models.crf.labelling import Weights, build_energy, label
from scenelabel.models.crf.objects import NO_FIGURES
from scenelabel.stream.messages import Detections, Figures

ROAD, CAR, PERSON = range(3)
OFF = Weights(potts=0, segments=0, objects=0)


def only(**weights):
    return msgspec.structs.replace(OFF, **weights)


def costs_of(labels, margin=100):
    return ((labels != np.arange(3)[:, None, None]) * margin).astype(np.uint8)


def figures_of(*objects):
    """From (box, class, score, mask or one value for all of it)."""
    boxes, classes, scores, masks = zip(*objects, strict=True)
    masks = [
        np.full((d - b, c - a), m, np.uint8) for (a, b, c, d), m in zip(boxes, masks, strict=True)
    ]
    detections = Detections(np.float32(boxes), np.uint8(classes), np.float32(scores))
    return Figures(detections, np.int32(boxes), np.concatenate(masks, axis=None))


def run(costs, weights, figures=NO_FIGURES, image=None, **options):
    image = np.zeros((*costs.shape[1:], 3), np.uint8) if image is None else image
    return label(build_energy(image, costs, weights, figures, **options), figures.detections)


@pytest.fixture
def street():
    labels = np.zeros((24, 48), np.uint8)
    labels[8:20, 4:36] = CAR
    return labels


def test_with_no_terms_the_unary_decides():
    costs = np.random.default_rng(0).integers(0, 256, (7, 24, 40), np.uint8)
    assert np.array_equal(run(costs, OFF).labels, costs.argmin(axis=0))


@pytest.mark.parametrize("weights", [only(potts=1), only(segments=1, segment_tolerance=0.45)])
def test_a_doubtful_boundary_moves_to_the_colour_edge(weights):
    truth = np.tile(np.arange(48) >= 20, (24, 1))
    guess = np.roll(truth, 1, axis=1) & truth
    costs = costs_of(guess)
    costs[:2, :, 19:23] //= 50
    image = np.dstack([truth * np.uint8(200)] * 3)
    assert np.array_equal(run(costs, OFF, image=image).labels, guess)
    assert np.array_equal(run(costs, weights, image=image).labels, truth)


def test_given_segmentations_replace_the_superpixels(street):
    costs = costs_of(street)
    costs[:, 8:16, 8:16] = costs_of(np.zeros((8, 8)), 2)
    weights = only(segments=1, segment_tolerance=0.4)
    assert not np.array_equal(run(costs, weights).labels, street)
    assert np.array_equal(run(costs, weights, segmentations=[street]).labels, street)


def test_a_detection_wins_doubtful_pixels_by_their_figure_probability(street):
    costs = costs_of(street)
    costs[:, 8:20, 28:36] = costs_of(np.zeros((12, 8)), 4)
    mask = np.full((12, 32), 255)
    mask[:, -4:] = 30
    figures = figures_of(((4, 8, 36, 20), CAR, 1, mask))
    street[:, 32:] = ROAD
    assert np.array_equal(run(costs, only(objects=1), figures).labels, street)
    assert (run(costs, OFF, figures).labels[:, 28:] == ROAD).all()


@pytest.mark.parametrize("weights", [Weights(), OFF])
def test_only_supported_detections_survive(street, weights):
    figures = figures_of(
        ((4, 8, 36, 20), PERSON, 0.95, 255),
        ((38, 2, 46, 20), CAR, 0.9, 255),
        ((3, 7, 37, 21), CAR, 0.8, 200),
        ((10, 10, 20, 18), CAR, 0.1, 255),
    )
    labels, instances, objects, _ = run(costs_of(street), weights, figures)
    assert np.array_equal(labels, street) and np.array_equal(instances, street)
    assert objects.boxes.tolist() == [[3, 7, 37, 21]]
    assert objects.classes.tolist() == [CAR] and objects.scores == pytest.approx([0.8])


def test_touching_cars_part_where_their_masks_do_and_have_no_holes(street):
    left, right = np.full((2, 12, 22), 250)
    left[:, 13:] = right[:, :3] = left[3:6, 1:5] = right[:, -6:] = 0
    figures = figures_of(((4, 8, 26, 20), CAR, 0.9, left), ((14, 8, 36, 20), CAR, 0.8, right))
    expected = street * np.where(np.arange(48) < 17, 1, 2)
    assert np.array_equal(run(costs_of(street), Weights(), figures).instances, expected)


def test_a_detection_left_with_next_to_no_pixels_gives_them_back(street):
    speck = np.full((12, 32), 20)
    speck[5, 5:8] = 255
    figures = figures_of(((4, 8, 36, 20), CAR, 0.9, speck), ((4, 8, 36, 20), CAR, 0.8, 200))
    _, instances, objects, _ = run(costs_of(street), Weights(), figures)
    assert objects.scores == pytest.approx([0.8]) and np.array_equal(instances, street)


def test_the_best_255_objects_are_kept():
    corners = [(x, y) for y in range(0, 60, 4) for x in range(0, 80, 4)]
    figures = figures_of(*[((x, y, x + 4, y + 4), CAR, 0.9, 255) for x, y in corners])
    _, instances, objects, _ = run(costs_of(np.full((60, 80), CAR)), Weights(), figures)
    assert np.array_equal(objects.boxes, figures.detections.boxes[:255])
    assert np.bincount(instances.ravel()).tolist() == [45 * 16] + [16] * 255


def test_the_previous_labels_hold_only_where_they_outweigh_the_unary():
    previous = np.full((8, 16), CAR, np.uint8)
    previous[:, 12:] = 255
    hold = np.tile(np.uint8([0, 9, 11, 200]), (2, 1))
    labels = run(costs_of(np.zeros((8, 16)), 10), OFF, previous=previous, hold=hold).labels
    assert (labels == np.repeat([ROAD, ROAD, CAR, ROAD], 4)).all()


def test_the_solver_starts_from_the_previous_labels():
    """Two labellings tie here, so the result shows where the solver began."""
    costs = np.zeros((3, 8, 8), np.uint8)
    costs[CAR], costs[PERSON] = 1, 100
    previous, hold = np.full((8, 8), CAR, np.uint8), np.ones((2, 2), np.uint8)
    assert (run(costs, Weights(), previous=previous, hold=hold).labels == CAR).all()


def test_inputs_that_do_not_fit_are_refused(street):
    costs, good = costs_of(street), figures_of(((4, 8, 36, 20), CAR, 0.9, 255))
    for options, cause in [
        ({"figures": figures_of(((40, 8, 50, 20), CAR, 0.9, 255))}, "outside 48x24"),
        ({"figures": figures_of(((4, 8, 36, 20), 3, 0.9, 255))}, "class"),
        ({"figures": Figures(good.detections, good.windows, good.masks[1:])}, "masks"),
        ({"previous": street}, "go together"),
        ({"previous": street, "hold": street}, "go together"),
        ({"segmentations": [street.T]}, "segmentation"),
        ({"image": street}, "image"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run(costs, Weights(), **options)
