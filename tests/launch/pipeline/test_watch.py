from types import SimpleNamespace

import numpy as np
import pytest

from scenelabel.launch.pipeline.watch import CHECK_SECONDS, Watch

NODES = ["reader", "unary", "crf", "visualiser"]


class Run:
    def __init__(self):
        frames, compiling, working = np.zeros((3, 4), int)
        self.tally = SimpleNamespace(frames=frames, compiling=compiling, working=working)
        self.watch = Watch(self.tally, NODES, first_frames=4)

    def wait(self, seconds, frames, unready=(), running=NODES):
        self.tally.frames[:] = frames
        checks = (self.watch.check(unready, running) for _ in range(int(seconds / CHECK_SECONDS)))
        return next(filter(None, checks), "")


@pytest.mark.parametrize(
    ("frames", "running", "node"),
    [
        ([20, 20, 9, 8], NODES, "crf"),
        ([20, 20, 20, 20], NODES, "reader"),
        ([20, 20, 20, 19], NODES, "visualiser"),
        ([20, 20, 20, 20], NODES[3:], "visualiser"),
    ],
)
def test_the_hung_node_is_named(frames, running, node):
    run = Run()
    assert not run.wait(14, frames, running=running)
    assert run.wait(2, frames, running=running).startswith(f"the {node} node hung")


def test_a_stopped_node_is_to_blame_though_its_listener_is_behind():
    run = Run()
    run.watch = Watch(run.tally, NODES, 4, stopped=lambda: ["reader"])
    assert run.wait(16, [24, 20, 20, 20]).startswith("the reader node hung")


def test_a_reader_that_hangs_with_half_a_burst_unsent_is_to_blame():
    run = Run()
    run.tally.working[0] = 1
    assert "reader" in run.wait(16, [22, 20, 20, 20])


def test_a_model_that_takes_half_a_minute_a_frame_has_not_hung():
    run = Run()
    for frame in range(12):
        assert not run.wait(30 + frame, [frame + 4, frame, frame, frame])
    assert "unary" in run.wait(500, [16, 12, 12, 12])


def test_compiling_gets_minutes_and_leaves_the_patience_as_it_was():
    run = Run()
    run.tally.compiling[2] = 1
    assert not run.wait(600, [9, 9, 5, 5])
    run.tally.compiling[2] = 0
    assert "crf" in run.wait(16, [9, 9, 6, 6])


def test_a_node_that_never_gets_ready_has_hung():
    assert "unary" in Run().wait(1000, 0, unready=["unary"])


def test_waiting_for_a_source_is_no_hang():
    run = Run()
    for _ in range(10):
        assert not run.wait(10, 8)
        run.watch.heard()
