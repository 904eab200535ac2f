import numpy as np

from scenelabel.models.motion.keyframes import KeyFrames

STILL, SURE = np.zeros((8, 12, 2), np.float32), np.full((8, 12), 255, np.uint8)
COLUMNS = np.tile(np.arange(6, dtype=np.float32)[:, None], (4, 1, 1))


def key_numbers(steps):
    computed = []

    def compute(number):
        computed.append(number)
        return COLUMNS

    frames = KeyFrames(compute, age=0.15, doubt=0.2)
    for number, (time, flow, trust) in enumerate(steps):
        frames.step(time, number, flow, trust)
    return computed


def test_key_frames_follow_time_not_frame_counts():
    assert key_numbers((n / 30, STILL, SURE) for n in range(11)) == [0, 5, 10]
    assert key_numbers((n / 60, STILL, SURE) for n in range(11)) == [0, 9]


def test_a_slow_source_has_only_key_frames_but_a_fast_one_that_skips_does_not():
    assert key_numbers((n / 15, STILL, SURE) for n in range(3)) == [0, 1, 2]
    assert key_numbers((n / 30, STILL, SURE) for n in (0, 1, 3, 6)) == [0, 3]


def test_a_cut_a_doubt_and_a_step_back_in_time_each_get_one():
    steps = [(1, STILL, SURE), (1.01, None, None), (1.02, STILL, SURE), (1.03, STILL, SURE // 2)]
    assert key_numbers([*steps, (0, STILL, SURE)]) == [0, 1, 3, 4]


def test_a_clock_that_stands_still_does_not_keep_old_features():
    assert key_numbers([(0, STILL, SURE)] * 3) == [0, 1, 2]


def test_one_repeated_time_does_not_make_a_slow_source_a_fast_one():
    assert key_numbers((n / 10, STILL, SURE) for n in (0, 1, 1, 2, 3)) == [0, 1, 2, 3, 4]


def test_a_patch_that_the_flow_cannot_explain_gets_one_but_a_rim_does_not():
    patch, rim = SURE.copy(), SURE.copy()
    patch[:3, :3] = rim[4, :9] = 0
    assert key_numbers([(0, STILL, SURE), (0.01, STILL, rim), (0.02, STILL, patch)]) == [0, 2]


def test_steps_add_up_between_key_frames():
    frames = KeyFrames(lambda _: COLUMNS, age=1, doubt=1)
    for time in (0, 0.01, 0.02, 0.03):
        features = frames.step(time, None, STILL + np.float32([1, 0]), SURE)
    np.testing.assert_allclose(features[2, :, 0], [1.5, 2.5, 3.5, 4.5, 5, 5], atol=0.01)
