import numpy as np
import pytest

from scenelabel.models.datasets.cvat import Person, read_people
from scenelabel.models.network.training.corrections import Known, Proposal, corrected, objects
from scenelabel.stream.errors import InputError

ROAD, SIGN, CAR, PEDESTRIAN, BICYCLIST = 3, 6, 8, 9, 10
KNOWN = Known(ROAD, SIGN, CAR, PEDESTRIAN, BICYCLIST)


def test_a_row_of_cars_is_one_object_each():
    labels = np.zeros((100, 200), np.uint8)
    labels[40:60, 20:100] = CAR
    proposals = [
        Proposal("car", 0.9, [0.1, 0.4, 0.3, 0.6]),
        Proposal("truck", 0.8, [0.1, 0.4, 0.31, 0.6]),  # the same one again
        Proposal("car", 0.95, [0.3, 0.4, 0.5, 0.6]),
        Proposal("car", 0.75, [0.1, 0.4, 0.5, 0.6]),  # the whole row
        Proposal("car", 0.99, [0.7, 0.1, 0.9, 0.3]),  # in the sky
    ]
    boxes, classes = objects(proposals, labels, [], KNOWN)
    np.testing.assert_allclose(boxes, [[60, 40, 100, 60], [20, 40, 60, 60]])
    assert classes.tolist() == [CAR, CAR]


def test_a_rider_and_a_bicycle_are_one_object_and_annotated_people_win():
    labels = np.zeros((100, 100), np.uint8)
    labels[20:70, 10:30], labels[20:60, 60:70] = BICYCLIST, PEDESTRIAN
    proposals = [
        Proposal("person", 0.9, [0.15, 0.2, 0.25, 0.6]),
        Proposal("bicycle", 0.5, [0.1, 0.4, 0.3, 0.7]),
        Proposal("person", 0.9, [0.61, 0.22, 0.7, 0.6]),
    ]
    boxes, classes = objects(proposals, labels, [Person(0, [0.6, 0.2, 0.7, 0.6], True)], KNOWN)
    np.testing.assert_allclose(boxes, [[60, 20, 70, 60], [10, 20, 30, 70]])
    assert classes.tolist() == [PEDESTRIAN, BICYCLIST]


def test_boxes_remove_the_bonnet_and_restore_a_missed_walker():
    logits = np.zeros((11, 100, 200), np.float32)
    logits[1] = 2
    logits[CAR, 85:], logits[CAR, 40:60, 20:60] = 5, 5
    proposals = [Proposal("car", 0.9, [0.1, 0.4, 0.3, 0.6]), Proposal("car", 0.9, [0, 0.85, 1, 1])]
    labels = corrected(logits, proposals, [Person(0, [0.7, 0.3, 0.8, 0.7], True)], KNOWN).argmax(0)
    assert (labels[85:] == ROAD).all() and (labels[40:60, 20:60] == CAR).all()
    assert (labels[30:70, 148:152] == PEDESTRIAN).all()
    assert np.count_nonzero(labels == PEDESTRIAN) < 0.5 * 40 * 20


def test_the_rules_touch_only_the_classes_that_they_know():
    logits = np.random.default_rng(0).normal(size=(3, 20, 30)).astype(np.float32)
    proposals = [Proposal(name, 0.9, [0.1, 0.1, 0.5, 0.5]) for name in ("bus", "person")]
    people, labels = [Person(0, [0.6, 0.2, 0.7, 0.6], True)], np.full((20, 30), 2, np.uint8)
    np.testing.assert_array_equal(corrected(logits, proposals, people, Known()), logits)
    np.testing.assert_array_equal(corrected(logits, proposals, [], Known(car=2))[:2], logits[:2])
    assert objects(proposals, labels, people, Known(car=2))[1].tolist() == [2]


def test_cvat_tracks(tmp_path):
    box = '<box frame="3" occluded="{}" outside="{}" xtl="20" ytl="10" xbr="40" ybr="50"/>'
    path = tmp_path / "clip.xml"
    path.write_text(
        "<annotations><original_size><width>200</width><height>100</height></original_size>"
        f'<track label="ped">{box.format(0, 0)}{box.format(0, 1)}</track>'
        f'<track label="ped">{box.format(1, 0)}</track></annotations>'
    )
    fractions = [0.1, 0.1, 0.2, 0.5]
    assert read_people(path) == {3: [Person(0, fractions, True), Person(1, fractions, False)]}
    path.write_text("<annotations/>")
    with pytest.raises(InputError, match="not a CVAT track file"):
        read_people(path)
