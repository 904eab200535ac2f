import numpy as np
import pytest

from scenelabel.models.motion.memory import MOST_SHARE, ON_OBJECTS, Memory

LABELS = np.random.default_rng(0).integers(0, 2, (16, 24), np.uint8)
NO_BOXES = np.empty((0, 4), np.float32)
RIGHTWARD = np.broadcast_to(np.float32([-1, 0]), (4, 6, 2)).copy()


@pytest.mark.parametrize("scale", [1, 2])
def test_the_past_counts_along_the_flow_where_it_is_trusted(scale):
    past, now = np.random.default_rng(1).integers(80, 170, (2, 3, 4 * scale, 6 * scale), np.uint8)
    trust = np.full((4, 6), 255, np.uint8)
    trust[2:] = 0
    memory = Memory(share=0.25, hold=20)
    memory.keep(past, LABELS)
    costs, previous, hold = memory.recall(now, RIGHTWARD, trust, NO_BOXES)
    expected = 0.75 * now[:, 1, scale + 1 : -1] + 0.25 * past[:, 1, 1 : -scale - 1]
    np.testing.assert_allclose(costs[:, 1, scale + 1 : -1], expected - expected.min(0), atol=0.6)
    assert (costs[:, -2] - costs[:, -2].min(0) == now[:, -2] - now[:, -2].min(0)).all()
    assert (previous[:, 4:] == LABELS[:, :-4]).all()
    assert (hold == np.where(trust, 20, 0)).all()


def test_objects_are_held_more_lightly():
    memory, costs = Memory(share=0, hold=20), np.zeros((3, 4, 6), np.uint8)
    memory.keep(costs, LABELS)
    trust, boxes = np.full((4, 6), 255, np.uint8), np.float32([[4, 0, 11, 7]])
    hold = memory.recall(costs, RIGHTWARD, trust, boxes).hold
    assert (hold[:2, 1:3] == 20 * ON_OBJECTS).all() and np.count_nonzero(hold < 20) == 4


def settled(costs, step):
    """The blend after many frames with the same costs and the same flow."""
    memory = Memory(MOST_SHARE, hold=0)
    flow, trust = np.full((20, 24, 2), step, np.float32), np.full((20, 24), 255, np.uint8)
    for _ in range(150):
        blend = memory.recall(costs, flow, trust, NO_BOXES).costs
        memory.keep(blend, np.zeros((80, 96), np.uint8))
    return blend.astype(int)


@pytest.mark.parametrize("step", [(0, 0), (0.03, 0), (0.1, 0.1), (0.25, 0), (0.5, 0), (0.3, 0.6)])
def test_noise_never_grows_into_another_label(step):
    costs = np.zeros((2, 20, 24), np.uint8)
    costs[1] = np.random.default_rng(0).integers(99, 102, (20, 24))
    assert not settled(costs, step)[0].any()


def test_nothing_crosses_a_cut():
    memory, now = Memory(share=0.9, hold=99), np.ones((3, 4, 6), np.uint8)
    memory.keep(200 * now, LABELS)
    costs, previous, hold = memory.recall(now, None, None, NO_BOXES)
    assert costs is now and previous is None and hold is None
