import json
import os
import signal

import pytest

from scenelabel.launch.api import subscribe
from scenelabel.stream.recording.reader import Recording

SMALL = ("--set", "reader.height=176")
# The last frame is published again and again, until this file says that a subscriber has come.
UNTIL_HEARD = """
import os, time
from scenelabel.stream.broadcast import Broadcast
def send(self, parts, send=Broadcast.send):
    send(self, parts)
    while parts['picture'].number == {last} and not os.path.exists({heard!r}):
        time.sleep(0.01)
        send(self, parts)
Broadcast.send = send
"""


def results(out):
    files = [out / "objects.jsonl", *sorted(out.glob("masks/*.png"))]
    assert len(files) > 1
    return {file.name: file.read_bytes() for file in files}


def record_of(out):
    return json.loads((out / "run.json").read_text())


@pytest.fixture(scope="module")
def original(drive, start, finish, tmp_path_factory):
    out = tmp_path_factory.mktemp("original")
    chosen = ("--start", 2.1, "--end", 4, "--every", 2, "--set", "crf.potts=0.5", *SMALL)
    finish(start("label", drive, "--out", out, "--save", "video,masks,objects,messages", *chosen))
    return out


def test_a_replay_writes_the_same_outputs(original, start, finish, tmp_path):
    finish(start("replay", original / "recording.mcap", "--out", tmp_path, "--speed", 8))
    assert results(tmp_path) == results(original)
    assert (tmp_path / "overlay.mp4").read_bytes() == (original / "overlay.mp4").read_bytes()
    before, after = record_of(original), record_of(tmp_path)
    assert after["complete"] and after["frames"] == before["frames"] == 29
    assert after["classes"] == before["classes"]


def test_the_crf_runs_again_without_the_network(original, start, finish, customised, tmp_path):
    env = customised("sys.modules['onnxruntime'] = None")
    same, other = tmp_path / "same", tmp_path / "other"
    finish(start("replay", original, "--out", same, "--from", "crf", env=env))
    finish(start("replay", original, "--out", other, "--set", "crf.potts=5", env=env))
    assert results(same) == results(original) != results(other)
    settings = record_of(other)["settings"]
    assert settings["rerun"] == ["crf"] and settings["crf"]["potts"] == 5


@pytest.mark.integration
def test_a_published_replay_keeps_the_recorded_pace(original, start, finish, customised, tmp_path):
    name, heard, times = f"replay-{os.getpid()}", tmp_path / "heard", []
    last = json.loads((original / "objects.jsonl").read_text().splitlines()[-1])["frame"]
    env = customised(UNTIL_HEARD.format(last=last, heard=str(heard)))
    words = ("--publish", name, "--save", "objects")
    replay = start("replay", original, *words, cwd=tmp_path, env=env)
    for result in subscribe(name, wait=280):
        heard.touch()
        times.append(result.time)
    finish(replay)
    (out,) = tmp_path.glob("*-replayed")
    assert record_of(out)["timings"]["total_s"] > 1.8 and times == sorted(times) != []


@pytest.mark.integration
def test_images_are_relabelled_the_same(street, start, finish, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    save = ("--save", "masks,objects,recording")
    finish(start("label", street / "test", "--out", first, "--frames", 6, *save, *SMALL))
    _, notes = finish(start("replay", first, "--out", second, "--from", "crf"))
    assert results(second) == results(first)
    assert len(notes) == 1 and "every model runs again" in notes[0]
    _, [line] = finish(start("replay", first, "--out", first, "--overwrite"), 2)
    assert "would replace" in line and (first / "recording.mcap").exists()


@pytest.mark.integration
def test_a_killed_run_leaves_a_recording_that_says_so(
    drive, watched, start, finish, stalled, tmp_path
):
    save = ("--save", "objects,recording")
    run = watched(drive, tmp_path / "killed", *save, *SMALL, env=stalled(200))
    run.wait_for_lines(100)
    os.kill(run.launcher.pid, signal.SIGKILL)
    run.launcher.communicate()

    out = tmp_path / "again"
    _, [line] = finish(start("replay", run.out, "--out", out, "--save", "objects"), 2)
    lines = [json.loads(text) for text in (out / "objects.jsonl").read_text().splitlines()]
    assert "incomplete" in line and not record_of(out)["complete"]
    assert lines == run.lines[: len(lines)] and run.lines[-1]["time"] - lines[-1]["time"] < 2


@pytest.mark.integration
def test_a_resumed_recording_replays_and_reruns_like_an_unbroken_one(
    drive, watched, start, finish, stalled, tmp_path
):
    out, again = tmp_path / "run", tmp_path / "again"
    words = ("--save", "masks,objects,messages", "--every", 2, "--resume", *SMALL)
    for lines in (50, 120):
        run = watched(drive, out, *words, env=stalled(2 * lines + 20))
        run.wait_for_lines(lines)
        run.launcher.kill()
        finish(run.launcher, -signal.SIGKILL)
    finish(watched(drive, out, *words).launcher)
    assert [line["frame"] for line in run.lines] == list(range(0, 300, 2))
    with Recording(out / "recording.mcap") as recording:
        entries = list(recording.entries())
    assert {entry.standing.epoch for entry in entries} == {0, 1, 2}
    assert all(entry.footage.packets for entry in entries)
    for first in ("visualiser", "crf", "reader"):
        replay = start("replay", out, "--out", again, "--overwrite", "--from", first)
        assert not finish(replay)[1]
        assert results(again) == results(out) and record_of(again)["complete"]
