import json
import os
import re
import shutil
import signal
import subprocess
import time
from itertools import groupby, pairwise
from pathlib import Path
from string import Template

import pytest
from PIL import Image

from scenelabel.launch.api import InputError, label_source, subscribe
from scenelabel.launch.bench import FEWEST_FRAMES
from scenelabel.stream.recording.reader import Recording

PASSWORD = "hunter2-secret"
OUTAGE = 3  # seconds
SMALL = ("--set", "reader.height=176")
SERVER = Template((Path(__file__).parents[2] / "benchmarks/mediamtx.yml").read_text())


def tracks(lines):
    return {one["track"] for line in lines for one in line["objects"]}


def check_counts(run):
    """Every frame is labelled once or counted as dropped, and the overlay keeps their times."""
    lines, record = run.lines, run.record
    assert all(a["frame"] < b["frame"] and a["time"] < b["time"] for a, b in pairwise(lines))
    assert record["complete"] and record["frames"] == len(lines)
    assert record["frames"] + record["dropped"] == lines[-1]["frame"] + 1
    assert run.overlay_times == pytest.approx([line["time"] for line in lines], abs=1e-4)


def test_a_slow_live_run_skips_restarts_publishes_and_replays(
    drive, watched, start, finish, endless, tmp_path
):
    """The visualiser is the slow one, so it is in the middle of a frame when the CRF dies."""
    env = endless(
        "if node == 'visualiser':\n"
        "    import time\n"
        "    from scenelabel.nodes.visualiser import Visualiser\n"
        "    step = Visualiser.step\n"
        "    Visualiser.step = lambda *a, **k: time.sleep(0.25) or step(*a, **k)\n"
        "if node == 'crf':  # its successor waits until the test has seen where the first ended\n"
        "    import os, time\n"
        "    while os.path.exists('wait'): time.sleep(0.01)\n"
    )
    name, save = f"test-{os.getpid()}", ("--save", "video,masks,objects,recording")
    words = ("--live", "--publish", name, *save, *SMALL)
    run = watched(drive, tmp_path / "live", *words, env=env, cwd=tmp_path)
    results = subscribe(name, wait=280)
    seen = next(results)
    run.wait_for_lines(4)
    nodes = run.nodes
    (tmp_path / "wait").touch()
    nodes["crf"].kill()
    run.wait_for(lambda: not nodes["visualiser"].is_running())
    before = run.lines
    (tmp_path / "wait").unlink()
    run.wait_for_lines(len(before) + 3)
    os.killpg(run.launcher.pid, signal.SIGINT)
    said, (notice,) = finish(run.launcher)

    assert notice.startswith("Restarting") and "crf" in notice
    check_counts(run)
    assert run.record["restarts"] == 1 and f"Dropped {run.record['dropped']}." in said
    assert before[-1]["frame"] > len(before)
    assert run.lines[: len(before)] == before
    assert max(tracks(before)) < min(tracks(run.lines[len(before) :]))
    by_frame = {line["frame"]: line for line in run.lines}
    for result in [seen, *results]:
        assert result.labels.shape == (180, 320)
        assert {one.track for one in result.objects} == tracks([by_frame[result.frame]])

    again = tmp_path / "again"
    assert not finish(start("replay", run.out, "--out", again, "--from", "reader", *save))[1]
    for file in [run.out / "objects.jsonl", *run.out.glob("masks/*")]:
        assert (again / file.relative_to(run.out)).read_bytes() == file.read_bytes()
    assert json.loads((again / "run.json").read_text())["dropped"] == run.record["dropped"]
    with Recording(again / "recording.mcap") as recording:
        assert all(entry.footage.packets for entry in recording.entries())


@pytest.mark.integration
def test_a_live_run_ends_at_its_bound_and_saves_no_masks(drive, watched, finish, tmp_path):
    run = watched(drive, tmp_path, "--live", "--frames", 5, *SMALL)
    finish(run.launcher)
    check_counts(run)
    assert len(run.lines) == 5 and not (tmp_path / "masks").exists()


class Camera:
    """A real RTSP server on loopback, and an ffmpeg that plays a video to it."""

    def __init__(self, video, folder, port):
        self.url = f"rtsp://me:{PASSWORD}@127.0.0.1:{port}/camera"
        self._video, self._folder, self._children = video, folder, []
        text = SERVER.substitute(port=port, password=PASSWORD)
        (folder / "mediamtx.yml").write_text(text)

    def on(self, size):
        self._start("listener", "mediamtx")
        self._start(
            "is publishing",
            *("ffmpeg", "-nostdin", "-v", "error", "-re", "-stream_loop", "-1", "-i", self._video),
            *("-s", size, "-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency"),
            *("-g", "15", "-f", "rtsp", "-rtsp_transport", "tcp", self.url),
        )

    def off(self):
        while self._children:
            child = self._children.pop(0)
            child.kill()
            child.wait()

    def _start(self, sign, *command):
        log = self._folder / "log"
        with log.open("a" if self._children else "w") as file:
            self._children.append(
                subprocess.Popen(command, cwd=self._folder, stdout=file, stderr=file)
            )
        deadline = time.monotonic() + 60
        while sign not in log.read_text():
            assert time.monotonic() < deadline and self._children[-1].poll() is None, (
                log.read_text()
            )
            time.sleep(0.05)


@pytest.fixture
def camera(drive, spare_port, tmp_path_factory):
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        pytest.skip("mediamtx and ffmpeg are not on the PATH")
    camera = Camera(drive, tmp_path_factory.mktemp("camera"), spare_port())
    try:
        camera.on("320x180")
        yield camera
    finally:
        camera.off()


@pytest.mark.integration
def test_rtsp_comes_back_at_another_size_and_keeps_its_password(camera, watched, finish, tmp_path):
    def cut():
        losses = log.read_text().count("Reconnecting:")
        camera.off()
        run.wait_for(lambda: log.read_text().count("Reconnecting:") > losses)

    log = tmp_path / "log"
    with log.open("w") as file:
        run = watched(camera.url, tmp_path, "--save", "video,masks,objects", *SMALL, stderr=file)
    run.wait_for_lines(10)
    nodes = run.nodes
    assert PASSWORD not in str([(node.cmdline(), node.environ()) for node in nodes.values()])
    cut()
    nodes["reader"].kill()  # a restart must wait for the stream too
    run.wait_for(lambda: not nodes["visualiser"].is_running())
    lost = len(run.lines)
    time.sleep(OUTAGE)
    assert len(run.lines) == lost
    for size in ("256x192", "320x180"):
        count = len(run.lines)
        camera.on(size)
        run.wait_for_lines(count + 10)
        cut()
    os.killpg(run.launcher.pid, signal.SIGINT)  # with no frame coming
    said, _ = finish(run.launcher)

    check_counts(run)
    assert run.lines[lost]["time"] - run.lines[lost - 1]["time"] > OUTAGE
    sizes = [Image.open(path).size for path in sorted(tmp_path.glob("masks/*"))]
    assert [size for size, _ in groupby(sizes)] == [(320, 180), (256, 192), (320, 180)]
    assert sizes.index((256, 192)) == lost
    notices = re.findall(r"^(?!Compiling)\S+", log.read_text(), re.MULTILINE)
    assert notices[:3] == ["Reconnecting:", "Restarting,", "Reconnected."]
    files = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert PASSWORD not in said and PASSWORD.encode() not in files  # the log is one of them


@pytest.mark.integration
def test_an_rtsp_recording_is_relabelled_the_same(camera, watched, start, finish, tmp_path):
    run = watched(camera.url, tmp_path / "live", "--save", "objects,recording", *SMALL)
    run.wait_for_lines(20)
    camera.off()
    lost = len(run.lines)
    camera.on("256x192")
    run.wait_for_lines(lost + 20)
    os.killpg(run.launcher.pid, signal.SIGINT)
    finish(run.launcher)

    again = tmp_path / "again"
    _, notices = finish(start("replay", run.out, "--from", "reader", "--out", again))
    assert not notices
    assert (again / "objects.jsonl").read_text() == (run.out / "objects.jsonl").read_text()
    recording = (run.out / "recording.mcap").read_bytes()
    assert b"127.0.0.1" in recording and PASSWORD.encode() not in recording
    with Recording(run.out / "recording.mcap") as opened:
        assert all(entry.footage.packets for entry in opened.entries())


@pytest.mark.integration
def test_rtsp_from_python_and_bench(camera, start, finish):
    first, *_ = label_source(camera.url, duration=0.2)  # which must end
    assert first.frame == 0
    said, _ = finish(start("bench", camera.url, "--frames", FEWEST_FRAMES, "--json", *SMALL))
    report = json.loads(said)
    assert report["frames"] == FEWEST_FRAMES and "dropped" in report and PASSWORD not in said
    with pytest.raises(InputError, match="401") as refusal:
        next(label_source(camera.url.replace(PASSWORD, "wrong-secret")))
    assert "secret" not in str(refusal.value)
