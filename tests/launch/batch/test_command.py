"""The whole command, with one worker in this process that takes the tasks in a chosen order."""

import shutil
import signal
from argparse import ArgumentParser
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.batch import command, cuts, footage
from scenelabel.launch.batch.footage import frames_of
from scenelabel.launch.batch.tasks import Failure, Join, Label, Number, Reply, Setup, Survey, Task
from scenelabel.launch.batch.tasks import from_line as read
from scenelabel.launch.batch.tasks import to_line as write
from scenelabel.launch.batch.worker import BatchWorker
from scenelabel.launch.errors import RunError
from scenelabel.stream.errors import InputError
from scenelabel.stream.outputs.folder import claim
from scenelabel.stream.outputs.overlay import OverlayWriter
from scenelabel.stream.recording.reader import Recording
from scenelabel.stream.video.source import open_source

FRAMES, LOST = 112, Failure("its worker died", "lost")


@cache
def worker(setup):
    return BatchWorker(read(setup, Setup))


class NewestFirst:
    """Finishes the newest task first, which is the worst order for handing ids along."""

    def __init__(self, setup, size, meddle, tasks):
        setup.folder, setup.choices[-1].settings["out"] = ".", ""  # so that tests share a worker
        self.size, self.worker, self.meddle = size, worker(write(setup)), meddle
        self.tasks, self.queue = tasks, []

    def submit(self, ticket, task, patience):
        self.queue.append((ticket, read(write(task), Task)))

    def wait(self):
        ticket, task = self.queue.pop()
        self.tasks.append(task)
        reply = self.worker.perform(task, lambda _: None)
        return [(ticket, self.meddle(task) or read(write(reply), Reply))]

    def close(self):
        pass


@pytest.fixture(scope="module")
def batch():
    """Runs the command with shares of 28 frames, and gives the labelling tasks that it took."""

    def batch(*words, workers=1, meddle=lambda _: None, shortest=28):
        parser, tasks = ArgumentParser(), []
        command.add_arguments(parser)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(signal, "signal", lambda *_: None)
            patch.setattr(cuts, "SHORTEST", shortest)
            patch.setattr(command, "_pool", lambda _, s, n: NewestFirst(s, workers, meddle, tasks))
            command.run(parser.parse_args(["--set", "reader.height=128", *map(str, words)]))
        return [task for task in tasks if isinstance(task, Label | Number)]

    return batch


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def long(film, tmp_path_factory):
    return film(tmp_path_factory.mktemp("long") / "long.mp4", range(FRAMES), uneven=True)


@pytest.fixture(scope="module")
def split(batch, long, outputs):
    tasks = batch(long, "--out", long.parent / "split")
    assert [type(task) for task in tasks] == [Label] * 4  # in turn, each is written in one pass
    return outputs(long.parent / "split/long")


def test_a_split_video_has_the_frames_times_and_tracks_of_a_whole_one(batch, long, split, outputs):
    assert len(batch(long, "--out", "whole", shortest=999)) == 1
    whole, times = outputs(Path("whole/long")), [one.time for one in open_source(long)]
    assert split.files.keys() == whole.files.keys()
    assert [line["frame"] for line in split.lines] == list(range(FRAMES))
    assert [line["time"] for line in split.lines] == pytest.approx(times, abs=1e-6)
    lasting = set.intersection(*map(set, whole.tracks))
    assert lasting
    assert lasting <= set.intersection(*map(set, split.tracks))
    for name in ("masks/000032.png", "masks/000083.png"):
        assert np.equal(*(Image.open(one.folder / name) for one in (split, whole))).mean() > 0.97
    with av.open(split.folder / "overlay.mp4") as one, av.open(whole.folder / "overlay.mp4") as two:
        assert [frame.time for frame in one.decode()] == pytest.approx(times, abs=1e-5)
        assert one.duration == two.duration
    assert (split.run["frames"], split.run["complete"]) == (FRAMES, True)
    assert split.run["last_track"] == max(max(ids, default=0) for ids in split.tracks)


def test_shares_out_of_turn_and_interruptions_change_no_byte(batch, long, split, outputs):
    done = []

    def interrupt(task):
        done.append(task)
        if isinstance(task, Number | Join) and sum(type(one) is type(task) for one in done) == 1:
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            batch(long, "--out", "out", workers=3, meddle=interrupt)
        assert not outputs(Path("out/long")).run["complete"]
    assert batch(long, "--out", "out") == []
    assert sum(isinstance(task, Label) for task in done) == 4
    assert outputs(Path("out/long")).files == split.files
    assert not Path("out/long/.scenelabel-shares").exists()


def test_only_frames_that_can_show_an_earlier_id_are_painted_later(
    batch, film, outputs, monkeypatch
):
    # The seam is before frame 32, and the tracks that cross it end at 35.
    video = film(Path("a.mp4"), [*range(35), *[None] * 15, *range(10)], rate=10)
    batch(video, "--out", "one")
    painted, paint = [], OverlayWriter.write

    def write(overlay, picture, scene):
        painted.append((picture.number, scene.tracks.tolist()))
        paint(overlay, picture, scene)

    monkeypatch.setattr(OverlayWriter, "write", write)
    tasks = batch(video, "--out", "two", workers=2)
    assert [type(task) for task in tasks] == [Label, Label, Number]
    one, two = outputs(Path("one/a")), outputs(Path("two/a"))
    assert one.files == two.files
    assert sorted(painted) == list(enumerate(two.tracks))
    numbers = [number for number, _ in painted]
    late = numbers[numbers.index(31) + 1 :]
    assert late[:3] == [32, 33, 34]
    assert len(late) < 18
    assert set(two.tracks[31]) & set(two.tracks[32])
    assert two.tracks[-1]
    assert set(two.tracks[-1]).isdisjoint(track for ids in two.tracks[:35] for track in ids)
    assert one.run["last_track"] == two.run["last_track"] == max(map(max, filter(None, two.tracks)))


def test_packets_that_mislead_have_the_video_labelled_whole(batch, film, outputs):
    # These key frames only begin a gradual refresh, so decoding from one gives other frames.
    video = film(Path("a.mp4"), range(58), x264="intra-refresh=1:bframes=0")
    tasks = batch(video, "--out", "out")
    assert len(tasks) == 3
    assert (tasks[-1].span.first, tasks[-1].span.stop) == (0, None)
    assert [line["frame"] for line in outputs(Path("out/a")).lines] == list(range(58))


def test_a_clip_owes_nothing_to_the_one_before(batch, film, outputs):
    slow, fast = film(Path("slow.mp4"), range(6), rate=15), film(Path("fast.mp4"), range(9))
    worker.cache_clear()
    batch(slow, "--out", "first")
    batch(fast, slow, "--out", "second")
    assert outputs(Path("second/slow")).files == outputs(Path("first/slow")).files


def test_a_drive_carries_tracks_from_file_to_file_and_can_grow(batch, film, outputs):
    videos = [film(Path(f"in/{part}.mp4"), range(10 * part, 10 * part + 10)) for part in range(3)]
    batch(*videos[:2], "--drive", "--out", "grown")
    assert len(batch("in", "--drive", "--out", "grown")) == 1
    batch("in", "--drive", "--out", "out", workers=3)
    parts = [outputs(Path(f"out/{part}")) for part in range(3)]
    assert [one.files for one in parts] == [outputs(Path(f"grown/{n}")).files for n in range(3)]
    assert [(one.lines[0]["frame"], one.lines[0]["time"]) for one in parts] == [(0, 0)] * 3
    assert set(parts[0].tracks[-1]) & set(parts[1].tracks[0]) & set(parts[2].tracks[-1])
    batch(videos[1], "--out", "alone")
    first = "masks/000000.png"  # memory carries too
    assert outputs(Path("alone/1")).files[first] != parts[1].files[first]
    with pytest.raises(InputError, match="out/1 holds other results: it is from another drive"):
        batch(*videos[1:], "--drive", "--out", "out")


def test_a_drive_goes_on_past_a_bad_file_and_reuses_no_id(batch, film, outputs):
    videos = [film(Path(f"{part}.mp4"), range(4)) for part in range(3)]
    videos[1].write_text("no video")
    with pytest.raises(InputError, match="1 of 3"):
        batch(*videos, "--drive", "--out", "out", workers=3)
    assert min(outputs(Path("out/2")).tracks[0]) == 20_001


def test_a_file_that_a_drive_lost_unopened_reuses_no_id_in_a_rerun(batch, film, outputs):
    videos = [film(Path(f"{part}.mp4"), range(3)) for part in range(2)]

    def lose(task):
        if isinstance(task, Survey) and task.source.endswith("0.mp4"):
            return LOST

    with pytest.raises(RunError, match="1 of 2"):
        batch(*videos, "--drive", "--out", "out", meddle=lose)
    assert len(batch(*videos, "--drive", "--out", "out")) == 1
    ids = [{one for ids in outputs(Path(f"out/{n}")).tracks for one in ids} for n in range(2)]
    assert all(ids)
    assert not ids[0] & ids[1]


def test_a_drive_ends_at_a_file_that_a_rerun_could_label(batch, film, outputs):
    videos = [film(Path(f"{part}.mp4"), range(3 * part, 3 * part + 3)) for part in range(2)]
    with claim("out/0"), pytest.raises(InputError, match="another run is writing to out/0"):
        batch(*videos, "--drive", "--out", "out")

    def hide(_):
        if videos[0].exists():
            videos[0].rename("away")

    with pytest.raises(InputError, match=r"cannot see .*0\.mp4"):
        batch(*videos, "--drive", "--out", "out", meddle=hide)
    Path("away").rename(videos[0])
    batch(*videos, "--drive", "--out", "out")
    assert set(outputs(Path("out/0")).tracks[-1]) & set(outputs(Path("out/1")).tracks[0])


def test_a_rerun_skips_what_is_finished_and_refuses_what_has_changed(batch, film, outputs, capsys):
    film(Path("in/a.mp4"), range(3))
    batch("in", "--out", "out")
    before = outputs(Path("out/a")).files
    Path("in").rename("moved")
    assert batch("moved", "--out", "out") == []
    assert "Skipped 1 already finished" in capsys.readouterr().out

    def refusal(*words):
        with pytest.raises(InputError, match="1 of 1"):
            batch("moved", "--out", "out", *words)
        assert outputs(Path("out/a")).files == before
        return capsys.readouterr().err

    assert "every was 1, and is now 2: use --overwrite" in refusal("--every", 2)
    film(Path("moved/a.mp4"), range(2))
    assert "it is from another source" in refusal()
    Path("moved/a.mp4").write_text("no video")
    assert "has no index" in refusal("--overwrite")
    film(Path("moved/a.mp4"), range(5))
    batch("moved", "--out", "out", "--overwrite", "--every", 2)
    assert sorted(path.stem[-1] for path in Path("out/a/masks").iterdir()) == ["0", "2", "4"]
    shutil.rmtree("out/a/masks")
    before = outputs(Path("out/a")).files
    assert "has lost its masks" in refusal("--every", 2)


def test_an_interrupted_overwrite_goes_on_and_a_new_one_starts_again(batch, film):
    videos = film(Path("a.mp4"), range(4)), film(Path("b.mp4"), range(2))
    batch(*videos, "--out", "out")

    def interrupt(task):
        if isinstance(task, Label) and task.source.endswith("b.mp4"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch(*videos, "--out", "out", "--overwrite", meddle=interrupt)
    assert len(batch(*videos, "--out", "out", "--overwrite")) == 1
    assert len(batch(*videos, "--out", "out", "--overwrite")) == 2


def test_a_damaged_file_keeps_its_good_frames_and_is_reported_each_time(
    batch, film, outputs, capsys
):
    video = film(Path("a.mp4"), range(12), muxer={"movflags": "faststart"})
    video.write_bytes(video.read_bytes()[:-200])
    for labelled in (1, 0):
        tasks = []
        with pytest.raises(InputError, match="1 of 1"):
            batch(video, "--out", "out", meddle=tasks.append)
        assert sum(isinstance(task, Label) for task in tasks) == labelled
        assert "a.mp4 is damaged after frame" in capsys.readouterr().err
    result = outputs(Path("out/a"))
    assert 0 < len(result.lines) == result.run["frames"] < 12
    assert not result.run["complete"]


def test_a_source_that_goes_away_midway_is_not_taken_for_damaged(batch, film, outputs, monkeypatch):
    video = film(Path("a.mp4"), range(3))

    def pulled_out(*arguments):
        yield next(frames_of(*arguments))
        video.rename("away")
        raise InputError("a.mp4 is damaged after frame 0: Input/output error")

    with monkeypatch.context() as patch, pytest.raises(InputError, match="1 of 1"):
        patch.setattr(footage, "frames_of", pulled_out)
        batch(video, "--out", "out")
    Path("away").rename(video)
    batch(video, "--out", "out")
    assert len(outputs(Path("out/a")).lines) == 3


def test_a_fault_that_names_no_file_is_told_with_its_source(batch, film, capsys):
    refusal = Failure("a stage has a complaint", "input")
    with pytest.raises(InputError, match="1 of 1"):
        batch(
            film(Path("a.mp4"), range(1)),
            "--out",
            "out",
            meddle=lambda task: refusal if isinstance(task, Label) else None,
        )
    assert "scenelabel: a.mp4: a stage has a complaint" in capsys.readouterr().err


def test_a_share_gets_three_attempts_and_then_the_rest_go_on(batch, film, outputs, capsys):
    videos, attempts = (film(Path("a.mp4"), range(3)), film(Path("b.mp4"), range(2))), []

    def lose(task):
        if isinstance(task, Label) and task.source.endswith("a.mp4"):
            attempts.append(task.out)
            return LOST

    with pytest.raises(RunError, match="1 of 2"):
        batch(*videos, "--out", "out", meddle=lose)
    assert len(set(attempts)) == 3
    assert "scenelabel: a.mp4: its worker died" in capsys.readouterr().err
    assert outputs(Path("out/b")).run["complete"]
    assert len(batch(*videos, "--out", "out")) == 1


def test_a_recording_and_confidence_are_saved(batch, film):
    batch(film(Path("a.mp4"), range(3)), "--out", "out", "--save", "recording,confidence")
    assert [
        entry.footage.number for entry in Recording(Path("out/a/recording.mcap")).entries(0)
    ] == [0, 1, 2]
    assert len(list(Path("out/a/confidence").iterdir())) == 3


def test_a_bad_setting_is_refused_before_anything_is_written(batch, film):
    with pytest.raises(InputError, match=r"no setting crf\.pots"):
        batch(film(Path("a.mp4"), range(1)), "--out", "out", "--set", "crf.pots=1")
    assert not Path("out").exists()
