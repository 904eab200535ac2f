import numpy as np

from scenelabel.models.datasets.instances import object_boxes


def boxes_of(*rectangles, things=(7,)):
    labels = np.zeros((40, 70), np.uint8)
    for x1, y1, x2, y2, *label in rectangles:
        labels[y1:y2, x1:x2] = label or 7
    boxes, classes = object_boxes(labels, things)
    return sorted([*box, thing] for box, thing in zip(boxes.tolist(), classes, strict=True))


def test_each_component_of_each_wanted_class_is_a_box():
    found = boxes_of(
        (1, 2, 9, 8), (9, 2, 20, 9, 200), (30, 0, 70, 40), (1, 20, 9, 30, 3), things=[7, 200]
    )
    assert found == [[1, 2, 9, 8, 7], [9, 2, 20, 9, 200], [30, 0, 70, 40, 7]]


def test_specks_and_empty_masks_give_no_box():
    assert boxes_of((1, 1, 4, 4)) == boxes_of() == []


def test_three_people_holding_hands_are_parted():
    people = (5, 4, 13, 30), (15, 8, 23, 32), (25, 6, 33, 30)
    found = boxes_of(*people, (13, 16, 25, 18))
    assert len(found) == 3
    assert np.abs(np.array(found)[:, :4] - people).max() <= 2  # the hands go to either


def test_a_car_with_wheels_and_a_mirror_stays_whole():
    body, wheels = (10, 5, 50, 30), [(12, 30, 18, 34), (42, 30, 48, 34)]
    assert boxes_of(body, *wheels, (50, 12, 52, 13), (52, 10, 55, 15)) == [[10, 5, 55, 34, 7]]
