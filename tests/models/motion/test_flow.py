import cv2
import numpy as np
import pytest

from scenelabel.models.motion.flow import Flow
from scenelabel.stream.messages import FLOW_CELL


def texture(seed, height=300, width=420):
    random = np.random.default_rng(seed)
    layers = (random.random((height // size, width // size, 3), np.float32) for size in (8, 20, 50))
    image = sum(
        cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers
    )
    return (80 * image).clip(0, 255).astype(np.uint8)


def between(first, second):
    flow = Flow()
    assert flow.step(first) == (None, None)
    return flow.step(second)


@pytest.mark.parametrize(("right", "down"), [(0, 0), (3, 0), (-2, 5), (11, -6)])
@pytest.mark.parametrize("exposure", [1, 0.3])
def test_finds_a_shift_in_any_light(right, down, exposure):
    scene = (texture(0) * exposure).astype(np.uint8)
    flow, trust = between(scene[20:260, 20:340], scene[20 + down :, 20 + right :][:240, :320])
    error = np.abs(FLOW_CELL * flow - (right, down))
    assert np.median(error) < 0.3 + 0.03 * np.hypot(right, down)
    assert error[:3].mean() < 2.5 and error[-3:].mean() < 2.5
    assert np.median(trust) > 200


def test_a_cut_or_a_new_size_has_no_flow():
    assert between(texture(0), texture(1)) == (None, None)
    assert between(texture(0), texture(0)[:200]) == (None, None)


def test_black_bars_do_not_hide_a_cut():
    first, second = (
        np.pad(texture(seed)[:, :120], [(0, 0), (200, 200), (0, 0)]) for seed in (0, 1)
    )
    assert between(first, second) == (None, None)
    assert between(first, first)[1].min() == 255


def test_something_new_is_not_trusted():
    before, now = texture(0), texture(0)
    now[100:140, 200:240] = 255
    _, trust = between(before, now)
    assert trust[27:33, 52:58].max() == 0
    assert trust[:, :20].min() > 200


def test_flat_frames_stand_still():
    flow, trust = between(*np.zeros((2, 32, 48, 3), np.uint8))
    assert not flow.any() and trust.min() == 255
