import json
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import av
import psutil
import pytest

from scenelabel.models.folder import BUNDLED

FRAMES = 3000


def wait_for(condition, seconds=280):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def long_drive(street, tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    for number in range(FRAMES):
        (folder / f"{number}.png").symlink_to(street / "test/00.png")
    return folder


@pytest.fixture
def run(long_drive, start, tmp_path):
    """A run in mid-course. However the test ends it, its files are whole and nothing is left."""
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        launcher = start("label", long_drive, "--out", tmp_path, env=os.environ | {"TMPDIR": temp})
        wait_for(lambda: (tmp_path / "masks/5.png").exists() or launcher.poll() is not None)
        nodes = {node.cmdline()[-1]: node for node in psutil.Process(launcher.pid).children()}
        assert len(nodes) == 6 and list(Path(temp).iterdir())
        yield SimpleNamespace(launcher=launcher, nodes=nodes, out=tmp_path)
        wait_for(lambda: all(map(gone, nodes.values())), 30)
        assert not list(Path(temp).iterdir())
    assert json.loads((tmp_path / "run.json").read_text())["complete"] is False
    assert 5 <= written(tmp_path) < FRAMES


def written(out):
    """How many frames the objects and the overlay both hold."""
    frames = [
        json.loads(line)["frame"] for line in (out / "objects.jsonl").read_text().splitlines()
    ]
    with av.open(out / "overlay.mp4") as video:
        assert frames == [number for number, _ in enumerate(video.decode())]
    return len(frames)


def test_ctrl_c_finishes_the_outputs(run, finish):
    os.killpg(run.launcher.pid, signal.SIGINT)
    said, complaints = finish(run.launcher, 130)
    frames = json.loads((run.out / "run.json").read_text())["frames"]
    assert frames == written(run.out) == len(list(run.out.glob("masks/*")))
    assert f"after {frames} frames" in said
    assert complaints == ["scenelabel: interrupted"]


def test_a_second_ctrl_c_does_not_wait_for_a_stuck_node(run, finish):
    run.nodes["crf"].suspend()
    time.sleep(0.3)
    os.killpg(run.launcher.pid, signal.SIGINT)
    time.sleep(0.3)
    assert run.launcher.poll() is None
    os.killpg(run.launcher.pid, signal.SIGINT)
    finish(run.launcher, 130)


def test_a_nodes_death_ends_the_run_with_its_name(run, finish):
    run.nodes["segmenter"].kill()
    (complaint,) = finish(run.launcher, 1)[1]
    assert "segmenter" in complaint and "signal 9" in complaint


def test_no_node_outlives_a_killed_launcher(run, finish):
    run.launcher.kill()
    assert finish(run.launcher, -signal.SIGKILL)[1] == []  # returns once no node holds the pipes


def test_a_stage_that_raises_ends_the_run_with_its_name_and_cause(street, start, finish, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "if sys.orig_argv[-1] == 'detector':\n"
        "    from scenelabel.nodes.detector import CentreDetector\n"
        "    CentreDetector.warm_up = lambda self: None\n"
        "    CentreDetector.step = lambda self, **inputs: 1 / 0\n"
    )
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    launcher = start("label", street / "test", cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
    assert finish(launcher, 1)[1] == [
        "scenelabel: the detector node failed: ZeroDivisionError: division by zero"
    ]


def test_the_frames_before_damage_are_kept(street, start, finish, tmp_path):
    source = shutil.copytree(street / "test", tmp_path / "source")
    os.truncate(source / "06.png", 2000)
    (complaint,) = finish(start("label", source, "--out", tmp_path / "out"), 2)[1]
    assert "06.png" in complaint
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert (written(tmp_path / "out"), run["frames"], run["complete"]) == (6, 6, False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.mp4", "No such file"),
        ("empty.mp4", "empty"),
        ("text.mp4", "text.mp4"),
        ("good.png --set segmenter.trees=0", "segmenter.trees"),
        ("good.png --set visualiser.size=3", "visualiser.size"),
        ("good.png --ignore missing.png", "missing.png"),
        ("good.png --model hollow", "hollow has no"),
    ],
)
def test_bad_input_is_one_line_and_costs_no_result(words, cause, street, start, finish, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video\n" * 100)
    shutil.copy(street / "test/00.png", tmp_path / "good.png")
    for folder in ("hollow", "out"):
        (tmp_path / folder).mkdir()
    shutil.copy(BUNDLED / "manifest.json", tmp_path / "hollow")
    earlier = {"run.json": "{}", "objects.jsonl": "earlier"}
    for name, text in earlier.items():
        (tmp_path / "out" / name).write_text(text)

    launcher = start("label", *words.split(), "--out", "out", "--overwrite", cwd=tmp_path)
    said, complaints = finish(launcher, 2)
    assert len(complaints) == 1 and cause in complaints[0] and not said
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == earlier
