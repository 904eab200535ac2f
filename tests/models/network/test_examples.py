"""What the networks are shown. None of this needs torch."""

import numpy as np
import pytest

from scenelabel.models.boxes import window
from scenelabel.models.deadline import NEVER
from scenelabel.models.network.training import pool
from scenelabel.models.network.training.crops import Style, scene
from scenelabel.models.network.training.examples import Example, completed

RED, GREEN = (200, 30, 30), (30, 200, 30)


def example():
    """Class 1 is red and on the left, and class 2 is green and on the right."""
    labels = np.zeros((90, 120), np.uint8)
    labels[25:60, 35:55], labels[25:60, 65:85] = 1, 2
    boxes = np.float32([[35, 25, 55, 60], [65, 25, 85, 60]])
    return Example(np.uint8([(90, 90, 90), RED, GREEN])[labels], labels, boxes, np.uint8([1, 2]))


def scenes(style):
    return [scene([example()] * 3, style, np.random.default_rng(seed)) for seed in range(30)]


def test_boxes_stay_on_their_objects():
    filled = [
        np.mean(crop.targets[window(box)][..., 0] == label)
        for crop in scenes(Style((200, 152), (0.3, 0.8), [1, 2], [1], True, 0))
        for box, label in zip(crop.boxes, crop.classes, strict=True)
    ]
    assert len(filled) > 40 and np.median(filled) > 0.9


@pytest.mark.parametrize("familiar", [False, True])
def test_unknown_classes_keep_their_side_and_their_hue(familiar):
    sides, hues = [], []
    for crop in scenes(Style((200, 152), (0.4, 0.5), [1, 2], [], familiar)):
        left, right = (crop.targets[..., 0] == label for label in (1, 2))
        if left.any() and right.any():
            sides.append(left.nonzero()[1].mean() < right.nonzero()[1].mean())
            red, *others = crop.pixels[left].mean(0)
            hues.append(red > 1.2 * max(others))
    assert all(sides) == all(hues) == (not familiar)


def test_masks_add_only_the_objects_that_no_box_has():
    found = np.float32([[35, 25, 55, 42], [35, 42, 55, 60]]), np.uint8([1, 1])
    boxes, classes = completed(found, example().labels, [1, 2])
    assert classes.tolist() == [1, 1, 2] and boxes[2].tolist() == [65, 25, 85, 60]


def test_a_pool_holds_few_examples_and_comes_to_all(monkeypatch):
    monkeypatch.setattr(pool, "MOST_BYTES", 3 * 90 * 120 * 4)
    monkeypatch.setattr(pool, "READING", np.inf)
    examples, read = [example() for _ in range(10)], []
    sources = [lambda one=one: read.append(one) or one for one in examples]
    examples_at_hand = pool.Pool([pool.Group(1, sources)], np.array([9, 1, 1]), NEVER)
    assert len(read) == 4
    draws = [{id(one) for one in examples_at_hand.choose(60)} for _ in range(10)]
    assert max(map(len, draws)) == 3 and len(set().union(*draws)) == 10
