import pytest

from scenelabel.nodes.viewer.rates import Stats, recent_rates


def run(frames, fps, began=0):
    """Bursts of four frames, each 50 ms late, at 2 ms of the reader's time a frame."""
    ends = [began + (index // 4) * 4 / fps for index in range(frames)]
    return [
        Stats(end - 0.05, end, {"reader": (0.002 * index, 3e7)}, index // 10)
        for index, end in enumerate(ends)
    ]


@pytest.mark.parametrize("fps", [0.5, 30, 400])
@pytest.mark.parametrize("frames", [9, 50, 203])
def test_bursts_do_not_bend_the_rates(frames, fps):
    assert recent_rates(run(frames, fps)) == {
        "fps": pytest.approx(fps),
        "latency": pytest.approx(50),
        "skipped": (frames - 1) // 10,
        "nodes": [{"name": "reader", "ms": pytest.approx(2), "mb": 30}],
    }


def test_a_few_frames_give_no_rate():
    assert recent_rates(run(5, 30)) == {"skipped": 0, "latency": pytest.approx(50)}


def test_old_frames_are_forgotten():
    history = [one._replace(usage={}) for one in run(100, 5) + run(200, 40, began=20)]
    assert recent_rates(history)["fps"] == pytest.approx(40)


def test_restarted_nodes_cost_no_less_than_nothing():
    rates = recent_rates(run(60, 30) + run(20, 30, began=2))
    assert rates["nodes"][0]["ms"] == pytest.approx(2)
