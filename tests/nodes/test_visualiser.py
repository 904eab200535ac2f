import json
import subprocess
import sys
from dataclasses import replace

import av
import cv2
import msgspec
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import Model
from scenelabel.models.labelclass import LabelClass
from scenelabel.nodes.visualiser import Visualiser
from scenelabel.stream.errors import DiskError
from scenelabel.stream.messages import UNLABELLED, Detections, Picture, Scene
from scenelabel.stream.outputs.painter import OPACITY
from scenelabel.stream.video.pixels import Rgb

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # in pycocotools

MODEL = Model.open()
DRAWN = Street(0, 160, 88).draw(0)
FOUND = Detections(DRAWN.boxes, DRAWN.classes, np.full(len(DRAWN.boxes), 0.75, np.float32))
SCENE = Scene(DRAWN.labels, DRAWN.instances, FOUND, DRAWN.tracks, DRAWN.image[..., 0].copy())


def picture(number, time=None, duration=0.04, size=(480, 264)):
    yuv = Rgb(np.full((*size[::-1], 3), 100, np.uint8)).i420()
    time = number * duration if time is None else time
    return Picture(number, time, duration, f"{number:06d}", *size, yuv)


def write(out, pictures, scene=SCENE, model=MODEL, **settings):
    stage = Visualiser(Visualiser.Settings(str(out), **settings), model)
    try:
        for one in pictures:
            stage.step(one, scene)
    finally:
        stage.close()


def overlay(out):
    with av.open(out / "overlay.mp4") as container:
        return list(container.decode(video=0))


def tripled(values):
    return values.repeat(3, axis=0).repeat(3, axis=1)


def test_masks_and_confidence(tmp_path):
    labels = DRAWN.labels.copy()
    labels[-5:] = UNLABELLED
    write(tmp_path, [picture(4)], replace(SCENE, labels=labels), save=("masks", "confidence"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["confidence", "masks"]
    with Image.open(tmp_path / "masks" / "000004.png") as mask:
        np.testing.assert_array_equal(mask, tripled(labels))
        assert mask.getpalette()[:33] == [c for label in MODEL.classes for c in label.colour]
    grey = cv2.imread(str(tmp_path / "confidence" / "000004.png"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(grey, tripled(SCENE.confidence))


def test_objects(tmp_path):
    write(tmp_path, [picture(0), picture(5)], save=("objects",))
    lines = [json.loads(line) for line in (tmp_path / "objects.jsonl").read_text().splitlines()]
    assert [(line["frame"], line["time"]) for line in lines] == [(0, 0), (5, 0.2)]
    assert len(lines[1]["objects"]) == len(DRAWN.boxes) > 5
    for index, found in enumerate(lines[1]["objects"]):
        np.testing.assert_array_equal(
            coco.decode(found.pop("mask")), tripled(DRAWN.instances == index + 1)
        )
        assert found == {
            "track": DRAWN.tracks[index],
            "class": MODEL.classes[DRAWN.classes[index]].name,
            "score": 0.75,
            "box": list(3 * DRAWN.boxes[index]),
        }


def test_the_overlay_shows_tints_boxes_and_a_legend(tmp_path):
    halves = np.repeat(np.uint8([[3] * 80 + [5] * 80]), 88, axis=0)
    car = Detections(np.float32([[20, 20, 60, 50]]), np.uint8([8]), np.float32([1]))
    write(tmp_path, [picture(0)], Scene(halves, halves * 0, car, np.int64([12]), None))
    [frame] = overlay(tmp_path)
    image = frame.to_ndarray(format="rgb24").astype(int)
    colours = np.array([label.colour for label in MODEL.classes])
    np.testing.assert_allclose(
        image[100, [120, 400]], 100 + OPACITY * (colours[[3, 5]] - 100), atol=6
    )
    np.testing.assert_allclose(image[100, 60], colours[8], atol=40)
    assert image[48:60, 60:78].min(axis=2).max() > 100  # the track's number, on its blue tag
    for colour in colours:
        assert np.abs(image[-40:] - colour).max(axis=2).min() < 12


@pytest.mark.parametrize(
    "times", [np.arange(91) * 1001 / 30000, [7, 7.04, 7.5, 7.52, 11, 11.3], [0, 2]]
)
def test_the_overlay_keeps_the_timing(tmp_path, times):
    times = np.array(times, float)
    pairs = enumerate(zip(times[:-1].tolist(), np.diff(times).tolist(), strict=True))
    write(tmp_path, [picture(number, *pair, (64, 48)) for number, pair in pairs], save=("video",))
    assert [frame.time for frame in overlay(tmp_path)] == pytest.approx(times[:-1] - times[0])
    with av.open(tmp_path / "overlay.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert stream.frames == len(times) - 1
        assert container.duration / av.time_base == pytest.approx(times[-1] - times[0], abs=1e-3)


def test_mixed_odd_and_tiny_sizes(tmp_path):
    sizes = [(321, 181), (75, 301), (1, 1), (900, 113)]
    write(tmp_path, [picture(number, size=size) for number, size in enumerate(sizes)])
    assert [Image.open(path).size for path in sorted(tmp_path.glob("masks/*"))] == sizes
    frames = overlay(tmp_path)
    assert [(frame.width, frame.height) for frame in frames] == [(322, 182)] * 4
    portrait = frames[1].to_ndarray(format="rgb24")
    assert portrait[:100, :120].mean() < 5 < 60 < portrait[:100, 150:170].mean()


@pytest.mark.parametrize(("size", "shown"), [((1, 1), (2, 2)), ((8000, 1000), (4096, 512))])
def test_the_smallest_and_widest_overlays(tmp_path, size, shown):
    write(tmp_path, [picture(0, size=size)], save=("video",))
    assert [(frame.width, frame.height) for frame in overlay(tmp_path)] == [shown]


def test_many_classes_in_any_script(tmp_path):
    classes = [LabelClass(f'車 "{index}"', (index, 0, 0)) for index in range(255)]
    model = Model(tmp_path, msgspec.structs.replace(MODEL.manifest, classes=classes))
    write(tmp_path, [picture(0)], model=model)
    line = json.loads((tmp_path / "objects.jsonl").read_bytes())
    assert line["objects"][0]["class"] == f'車 "{DRAWN.classes[0]}"'
    assert len(overlay(tmp_path)) == 1


def test_headless_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stage = Visualiser(Visualiser.Settings(), MODEL)
    stage.step(replace(picture(0), yuv=None), SCENE)
    stage.close()
    assert not list(tmp_path.iterdir())


def test_outputs_are_readable_after_a_kill(tmp_path):
    code = (
        "import runpy, sys; test = runpy.run_path(sys.argv[1])\n"
        "def pictures(): yield from map(test['picture'], range(90)); print(flush=True); input()\n"
        "test['write'](sys.argv[2], pictures())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, __file__, tmp_path], **pipes) as child:
        child.stdout.readline()
        child.kill()
    assert 90 - 25 <= len(overlay(tmp_path)) < 90
    assert len((tmp_path / "objects.jsonl").read_text().splitlines()) == 90
    assert len(list(tmp_path.glob("masks/*"))) == 90


@pytest.mark.parametrize(("output", "room"), [("masks", 500), ("objects", 30000), ("video", 30000)])
def test_a_full_disk_is_one_line_and_leaves_nothing_half_written(tmp_path, output, room):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(DiskError, match=r"^cannot write .*: File too large$"):
            write(tmp_path, map(picture, range(900)), save=(output,))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    if output == "masks":
        assert not list((tmp_path / "masks").iterdir())
    elif output == "objects":
        lines = (tmp_path / "objects.jsonl").read_text().splitlines()
        assert json.loads(lines[-1])["frame"] == len(lines) - 1
    else:
        assert len(overlay(tmp_path)) >= 25
