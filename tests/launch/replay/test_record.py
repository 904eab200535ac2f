"""Continuing the recording of an interrupted run."""

import os
from types import SimpleNamespace

import numpy as np
import pytest

from scenelabel.launch.replay.record import RecordingOutput
from scenelabel.models.labelclass import LabelClass
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Detections, Scene
from scenelabel.stream.outputs.folder import Run
from scenelabel.stream.outputs.resume import find_seam
from scenelabel.stream.recording.footage import store_frame
from scenelabel.stream.recording.reader import Recording
from scenelabel.stream.recording.writer import Recorder
from scenelabel.stream.video.decoded import Decoded

SAVE = ("recording",)
CLASSES = [LabelClass("road", (0, 0, 0)), LabelClass("car", (9, 9, 9), True)]
RUN = Run(version="1", settings={}, model={}, classes=CLASSES, fingerprints={"model": ""})
IMAGES = np.random.default_rng(0).integers(0, 256, (35, 16, 24, 3), np.uint8)
NOTHING = Detections(np.empty((0, 4), np.float32), np.empty(0, np.uint8), np.empty(0, np.float32))
SCENE = Scene(*np.zeros((2, 16, 24), np.uint8), NOTHING, np.empty(0, np.int64), None)


def record(out, kept=0, stop=35, save=SAVE):
    output = RecordingOutput(save)
    pipeline = SimpleNamespace(restarts=0, earlier_tracks=0, dropped=0, complete=True)
    with output.open(out, RUN, pipeline, kept):
        for number in range(kept, stop):
            decoded = Decoded.from_array(IMAGES[number], number, number / 10)
            footage = store_frame(decoded, IMAGES[number])
            output.show({"time": decoded.time, "footage": footage, "scene": SCENE}, pipeline)
    return out / "recording.mcap"


@pytest.mark.parametrize("share", [0.05, 0.4, 0.7, 0.99, 1])
def test_a_recording_cut_anywhere_is_made_whole(share, tmp_path):
    path = record(tmp_path)
    os.truncate(path, int(share * path.stat().st_size))
    seam = find_seam(tmp_path, RUN, SAVE)
    kept = max(seam.kept - 3, 0)  # another output may be behind
    record(tmp_path, kept)
    with Recording(path) as recording:
        entries, frames = zip(*recording.decoded(), strict=True)
        assert recording.ending.complete and not seam.warm_up
    np.testing.assert_array_equal([one.pixels.rgb(24, 16) for one in frames], IMAGES)
    assert [one.standing.epoch for one in entries] == [0] * kept + [kept > 0] * (35 - kept)
    assert [path.name for path in tmp_path.iterdir()] == ["recording.mcap"]


def test_the_file_holds_the_kept_frames_at_every_moment(tmp_path, monkeypatch):
    def watched(*arguments, add=Recorder._add):
        with Recording(path) as recording:
            held.append(recording.frames)
        add(*arguments)

    path, held = record(tmp_path, stop=30), []
    monkeypatch.setattr(Recorder, "_add", watched)
    record(tmp_path, 25)
    assert (held[0], min(held)) == (30, 25)


def test_a_damaged_or_foreign_recording_is_left_as_it_is(tmp_path):
    data = bytearray((path := record(tmp_path)).read_bytes())
    with pytest.raises(InputError, match="another run"):
        record(tmp_path, 35, save=("messages",))
    assert path.read_bytes() == data
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        record(tmp_path, 35)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [data]
