import os
import shutil

import av
import msgspec
import numpy as np
import pytest

from scenelabel.models.folder import Model
from scenelabel.nodes.visualiser import Visualiser
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Detections, Picture, Scene
from scenelabel.stream.outputs.folder import Run
from scenelabel.stream.outputs.names import DEFAULT_OUTPUTS
from scenelabel.stream.outputs.resume import find_seam, fingerprint, refuse_changes
from scenelabel.stream.seam import Seam

FRAMES = 45
RUN = Run(version="1", settings={"every": 1, "crf": {"hold": 0.4}}, model=None, classes=None)


def write(out, times, seam=None, close=True):
    visualiser = Visualiser(Visualiser.Settings(str(out)), Model.open())
    if seam:
        visualiser.resume(seam)
    nothing = Detections(np.empty((0, 4), np.float32), np.empty(0, np.uint8), np.empty(0))
    labels = np.zeros((48, 64), np.uint8)
    for number, time in times:
        yuv = np.full((72, 64), 20 + 37 * number % 200, np.uint8)
        picture = Picture(number, time, 0.1, f"{number:06}", 64, 48, yuv)
        visualiser.step(picture, Scene(labels, labels, nothing, np.empty(0, int), None))
    if not close:
        shutil.copytree(out, out.with_name("killed"))
    visualiser.close()


def spaced(first):
    return [(number, 7 + number / 10) for number in range(first, FRAMES)]


def contents(out):
    with av.open(out / "overlay.mp4") as video:
        frames = [(frame.time, frame.to_ndarray()[:8].mean()) for frame in video.decode()]
    return (
        np.array(frames),
        (out / "objects.jsonl").read_text(),
        sorted(path.name for path in out.glob("masks/*")),
    )


@pytest.mark.parametrize("seed", range(8))
def test_outputs_cut_anywhere_are_made_whole(seed, tmp_path):
    write(tmp_path / "whole", spaced(0), close=False)
    out, random = tmp_path / "killed", np.random.default_rng(seed)
    for name in ["overlay.mp4", "objects.jsonl"][: 1 + seed % 2]:
        os.truncate(out / name, random.integers((out / name).stat().st_size))
    seam = find_seam(out, RUN, DEFAULT_OUTPUTS)
    write(out, spaced(seam.kept - seam.warm_up), seam)
    (frames, *files), (expected, *expected_files) = contents(out), contents(tmp_path / "whole")
    assert files == expected_files
    assert frames[:, 0] == pytest.approx(expected[:, 0])
    assert frames[:, 1] == pytest.approx(expected[:, 1], abs=5)


def test_the_overlay_survives_a_camera_lost_for_days(tmp_path):
    write(tmp_path, [(0, 0), (1, 0.1)])
    write(tmp_path, [(2, 3e5), (3, 3e5 + 0.1)], Seam(0))
    assert contents(tmp_path)[0][:, 0] == pytest.approx([0, 0.1, 3600.1, 3600.2])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"settings": {"every": 1, "crf": {"hold": 1}}}, "crf.hold was 0.4, and is now 1"),
        ({"settings": {"every": 2, "crf": {"hold": 0.4}}}, "every was 1"),
        ({"fingerprints": {"model": "new"}}, "another model"),
        ({"version": "2"}, "version was 1"),
    ],
)
def test_another_kind_of_run_is_refused(change, cause, tmp_path):
    refuse_changes(tmp_path, RUN, RUN)
    with pytest.raises(InputError, match=cause):
        refuse_changes(tmp_path, RUN, msgspec.structs.replace(RUN, **change))


def test_a_fingerprint_follows_content_and_not_place(tmp_path):
    for name, text in [("a", "same"), ("b", "same"), ("c", "else")]:
        (tmp_path / name).write_text(text * 100_000)
    assert fingerprint(tmp_path / "a") == fingerprint(tmp_path / "b") != fingerprint(tmp_path / "c")
