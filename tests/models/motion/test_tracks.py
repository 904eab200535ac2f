import numpy as np

from scenelabel.models.motion.tracks import PATIENCE, Tracker
from scenelabel.stream.messages import FLOW_CELL

LEFT, RIGHT = [10, 10, 20, 40], [24, 10, 34, 40]


def step(tracker, time, boxes, moved=0, classes=None):
    """`moved` is how far right the scene has gone, or None for a cut."""
    flow = None if moved is None else np.full((20, 40, 2), (-moved / FLOW_CELL, 0), np.float32)
    tracker.advance(time, flow)
    classes = np.array(classes or [9] * len(boxes), np.uint8)
    return tracker.identify(np.array(boxes, np.float32).reshape(-1, 4), classes).tolist()


def test_ids_follow_boxes_not_their_order():
    tracker = Tracker()
    assert step(tracker, 0, [LEFT, RIGHT]) == [1, 2]
    assert step(tracker, 0.1, [[80, 10, 90, 40], RIGHT, LEFT]) == [3, 2, 1]


def test_the_flow_tells_neighbours_apart_in_a_pan():
    tracker = Tracker()
    step(tracker, 0, [LEFT, RIGHT])
    assert step(tracker, 0.1, [RIGHT, [38, 10, 48, 40]], moved=14) == [1, 2]


def test_a_hidden_object_is_awaited_for_a_while():
    tracker = Tracker()
    step(tracker, 0, [LEFT])
    assert step(tracker, 0.1, [], moved=7) == []
    assert step(tracker, 0.2, [RIGHT], moved=7) == [1]
    assert step(tracker, 0.3 + PATIENCE, [RIGHT]) == [2]


def test_a_cut_ends_every_track_and_no_id_comes_back():
    tracker = Tracker()
    step(tracker, 0, [LEFT, RIGHT])
    assert step(tracker, 0.1, [LEFT, RIGHT], moved=None) == [3, 4]


def test_a_track_prefers_its_own_class_but_survives_a_change():
    tracker = Tracker()
    step(tracker, 0, [LEFT])
    assert step(tracker, 0.1, [LEFT, [12, 10, 22, 40]], classes=[8, 9]) == [2, 1]
    tracker = Tracker()
    step(tracker, 0, [LEFT])
    assert step(tracker, 0.1, [LEFT], classes=[10]) == [1]
