import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from scenelabel.models.folder import BUNDLED
from scenelabel.nodes.graph import GRAPH

FRAMES = 10_000
IMPATIENT = """
if node not in "reader unary detector segmenter crf visualiser".split():
    from scenelabel.launch.pipeline import watch
    watch.PATIENCE, watch.SLOWDOWN, watch.FIRST_PATIENCE = 4, 0, 60
"""
TELLING = """
if node not in "reader unary detector segmenter crf visualiser".split():
    import signal
    def tell(number, handler, install=signal.signal):
        earlier = install(number, handler)
        if (number, handler) == (signal.SIGTERM, signal.default_int_handler):
            print("taken", flush=True)
        return earlier
    signal.signal = tell
"""

slow = pytest.mark.integration


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def long_drive(street, tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    Image.open(street / "test/00.png").resize((160, 90)).save(folder / "0.png")
    for number in range(1, FRAMES):
        (folder / f"{number}.png").symlink_to(folder / "0.png")
    return folder


@pytest.fixture
def run(request, long_drive, watched, customised, tmp_path):
    """A run in mid-course. However the test ends it, its files are whole and nothing is left."""
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        env = customised(getattr(request, "param", "")) | {"TMPDIR": temp}
        run = watched(long_drive, tmp_path, "--fps", 5, "--set", "reader.height=96", env=env)
        run.wait_for_lines(30)
        nodes = run.nodes.values()
        assert len(nodes) == 6 and list(Path(temp).iterdir())
        yield run
        deadline = time.monotonic() + 60
        while not all(map(gone, nodes)):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert not list(Path(temp).iterdir())
    assert run.record["complete"] is False
    assert [line["frame"] for line in run.lines] == list(range(len(run.lines)))
    assert len(run.lines) - 2 * 5 <= len(run.overlay_times) <= len(run.lines) < FRAMES


def written(run):
    """How many frames the objects and the overlay both hold."""
    assert [line["frame"] for line in run.lines] == list(range(len(run.overlay_times)))
    return len(run.lines)


@slow
@pytest.mark.parametrize("run", [TELLING], ids=["telling"], indirect=True)
def test_a_second_ctrl_c_does_not_wait_for_a_stuck_node(run, finish):
    run.nodes["crf"].suspend()
    os.killpg(run.launcher.pid, signal.SIGINT)
    assert run.launcher.stdout.readline() == "taken\n"  # or the two signals could merge
    with pytest.raises(subprocess.TimeoutExpired):
        run.launcher.wait(1)
    os.killpg(run.launcher.pid, signal.SIGINT)
    assert "Stopped after" in finish(run.launcher, 130)[0]


@slow
@pytest.mark.parametrize("node", GRAPH)
def test_a_nodes_death_ends_the_run_with_its_name(node, run, finish):
    run.nodes[node].kill()
    (complaint,) = finish(run.launcher, 1)[1]
    assert node in complaint and "signal 9" in complaint


@slow
@pytest.mark.parametrize("run", [IMPATIENT], ids=["impatient"], indirect=True)
@pytest.mark.parametrize("node", ["reader", "segmenter", "visualiser"])
def test_a_hung_node_ends_the_run_with_its_name(node, run, finish):
    run.nodes[node].suspend()
    (complaint,) = finish(run.launcher, 1)[1]
    assert f"the {node} node hung" in complaint


def test_no_node_outlives_a_killed_launcher(run, finish):
    run.launcher.kill()
    assert finish(run.launcher, -signal.SIGKILL)[1] == []  # returns once no node holds the pipes
    assert written(run)


def test_resuming_after_ctrl_c_and_a_kill(drive, watched, finish, stalled, tmp_path):
    words = ["--start", "0.5", "--every", "2", "--set", "reader.height=176", "--resume"]
    run = watched(drive, tmp_path, *words, env=stalled(95, until=tmp_path / "go"))
    run.wait_for_lines(1)
    os.killpg(run.launcher.pid, signal.SIGINT)
    (tmp_path / "go").touch()
    said, complaints = finish(run.launcher, 130)
    first = run.lines
    assert run.record["frames"] == len(first) == len(run.overlay_times)
    assert len(first) == len(list(tmp_path.glob("masks/*")))
    assert f"after {len(first)} frames" in said and complaints == ["scenelabel: interrupted"]

    run = watched(drive, tmp_path, *words, env=stalled(255))
    run.wait_for_lines(len(first) + 20)
    run.nodes["visualiser"].kill()
    (complaint,) = finish(run.launcher, 1)[1]
    assert "visualiser" in complaint and "signal 9" in complaint and not run.record["complete"]
    kept = len(run.overlay_times)

    run = watched(drive, tmp_path, *words)
    finish(run.launcher)
    numbers, lines = range(15, 300, 2), run.lines
    assert (run.record["frames"], run.record["complete"]) == (len(numbers), True)
    assert [line["frame"] for line in lines] == list(numbers)
    assert run.overlay_times == pytest.approx([(number - 15) / 30 for number in numbers], abs=1e-4)
    masks = sorted(tmp_path.glob("masks/*"))
    assert [mask.name for mask in masks] == [f"{number:06}.png" for number in numbers]
    assert np.array(Image.open(masks[kept])).shape == (180, 320)
    before, after = (
        {one["track"] for line in part for one in line["objects"]}
        for part in (lines[:kept], lines[kept:])
    )
    assert before and after and max(before) < min(after)


@slow
def test_resuming_refuses_another_source_and_keeps_a_finished_run(
    drive, street, watched, finish, tmp_path
):
    words = ["--frames", 5, "--resume"]
    run = watched(drive, tmp_path, *words)
    finish(run.launcher)
    first = run.lines
    (complaint,) = finish(watched(street / "test", tmp_path, *words).launcher, 2)[1]
    assert "another source" in complaint and run.lines == first
    finish(watched(drive, tmp_path, *words).launcher)
    assert run.lines == first and written(run) == 5 and run.record["complete"]


@slow
@pytest.mark.parametrize("run", [IMPATIENT], ids=["impatient"], indirect=True)
def test_a_suspended_run_is_no_hang(run, finish):
    processes = [psutil.Process(run.launcher.pid), *run.nodes.values()]
    for process in processes:
        process.suspend()
    time.sleep(6)  # past the patience
    for process in processes:
        process.resume()
    run.wait_for_lines(len(run.lines) + 30)
    run.launcher.terminate()
    assert finish(run.launcher, 130)[1] == ["scenelabel: interrupted"]


@slow
@pytest.mark.parametrize("words", ["--save masks", "--save video", "--save objects --live"])
def test_a_full_disk_ends_the_run_and_leaves_whole_files(
    words, drive, watched, finish, endless, tmp_path
):
    """In a mount namespace of its own, where a small tmpfs needs no privilege."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no user namespaces")
    (tmp_path / "disk").mkdir()
    size = "400k" if "video" in words else "40k"
    script = f'mount -t tmpfs -o size={size} x disk; "$@"; s=$?; cp -r disk/out .; exit $s'
    before = ["unshare", "-rm", "sh", "-c", script, "sh"]
    run = watched(drive, "disk/out", *words.split(), before=before, cwd=tmp_path, env=endless())
    (complaint,) = finish(run.launcher, 1)[1]
    assert "No space left" in complaint
    run.out = tmp_path / "out"
    assert run.record["complete"] is False
    masks = [Image.open(path).load() for path in run.out.glob("masks/*")]
    assert run.overlay_times if "video" in words else masks or run.lines
    assert not run.lines or (run.out / "objects.jsonl").read_bytes().endswith(b"\n")


@slow
def test_a_stage_that_raises_ends_the_run_with_its_name_and_cause(
    street, start, finish, customised, tmp_path
):
    env = customised(
        "if node == 'detector':\n"
        "    from scenelabel.nodes.detector import CentreDetector\n"
        "    CentreDetector.warm_up = lambda self: None\n"
        "    CentreDetector.step = lambda self, **inputs: 1 / 0\n"
    )
    assert finish(start("label", street / "test", cwd=tmp_path, env=env), 1)[1] == [
        "scenelabel: the detector node failed: ZeroDivisionError: division by zero"
    ]


def test_the_frames_before_damage_are_kept(street, watched, finish, tmp_path):
    source = shutil.copytree(street / "test", tmp_path / "source")
    os.truncate(source / "06.png", 2000)
    run = watched(source, tmp_path / "out")
    (complaint,) = finish(run.launcher, 2)[1]
    assert "06.png" in complaint
    assert (written(run), run.record["frames"], run.record["complete"]) == (6, 6, False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        pytest.param("missing.mp4", "No such file", marks=slow),
        pytest.param("empty.mp4", "empty", marks=slow),
        pytest.param("text.mp4", "text.mp4", marks=slow),
        pytest.param("good.png --set segmenter.trees=0", "segmenter.trees", marks=slow),
        pytest.param("good.png --set visualiser.size=3", "visualiser.size", marks=slow),
        pytest.param("good.png --ignore missing.png", "missing.png", marks=slow),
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
