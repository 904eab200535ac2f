import pytest

from scenelabel.launch.pipeline.timings import Mark, Timings


def run(finishes, latency=0.04):
    timings = Timings(began=100, in_flight=4, burst=4)
    for index, finished in enumerate(finishes):
        usage = {"a": (9 + 0.002 * index, 50e6), "b": (5 + 0.007 * index, 70e6 + 1e5 * index)}
        timings.add(Mark(finished - (3 if index < 4 else latency), finished, usage))
    return timings.report()


def test_bursts_at_either_end_do_not_flatter_the_rate():
    steady = [103 + 0.01 * index for index in range(1, 34)]
    report = run([103] * 4 + steady + [steady[-1]] * 4)
    assert report["frames"] == 41
    assert report["startup_s"] == 3
    assert report["fps"] == pytest.approx(100)
    assert report["latency_ms"] == {"p50": 40, "p99": 40}
    assert report["nodes"] == {"a": {"cpu_ms": 2, "peak_mb": 50}, "b": {"cpu_ms": 7, "peak_mb": 74}}
    assert (report["cpu_ms"], report["peak_mb"], report["bottleneck"]) == (9, 124, "b")


@pytest.mark.parametrize("frames", range(20, 24))
def test_the_rate_holds_wherever_the_last_burst_is_cut(frames):
    assert run([101 + 0.04 * (index // 4) for index in range(frames)])["fps"] == 100


@pytest.mark.parametrize("frames", [0, 1, 15])
def test_a_short_run_claims_no_rate(frames):
    report = run(range(101, 101 + frames))
    assert report["frames"] == frames
    assert "fps" not in report


def test_cpu_time_adds_up_over_a_restart():
    timings = Timings(began=0, in_flight=1, burst=1)
    for index in range(20):
        if index == 10:
            timings.restart()
        fresh, lasting = (0.002 * (index % 10 + 1), 0), (0.002 * index, 0)
        usage = {"reader": fresh, "reader link": fresh, "launcher": lasting}
        timings.add(Mark(index, index + 1, usage))
    assert [row["cpu_ms"] for row in timings.report()["nodes"].values()] == [2, 2, 2]
