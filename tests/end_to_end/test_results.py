import json
import os

import av
import cv2
import numpy as np
import psutil
import pytest
from PIL import Image
from pycocotools import mask as coco

from scenelabel.launch.api import InputError, Labeller, label_image, label_source
from scenelabel.launch.demo import FPS, FRAMES, STREET
from scenelabel.nodes.graph import GRAPH
from scenelabel.stream.video.source import FOLDER_FPS


def images(folder):
    return [np.array(Image.open(path)) for path in sorted(folder.glob("*.png"))]


def lines(out):
    return [json.loads(line) for line in (out / "objects.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def labelled(street, start, finish, tmp_path_factory):
    """The folder that `label` wrote, and what `eval` printed while running beside it."""
    folder = tmp_path_factory.mktemp("labelled")
    temp = folder / ("long" * 50)
    temp.mkdir()
    (folder / "numpy.py").write_text("raise SystemExit('imported from the working folder')")
    options = {"cwd": folder, "env": os.environ | {"TMPDIR": str(temp)}}
    label = start("label", street / "test", "--save", "video,masks,objects,confidence", **options)
    evaluate = start("eval", street, "--json", **options)
    summary, complaints = finish(label)
    assert "Labelled 22 frames" in summary and not complaints
    scores = json.loads(finish(evaluate)[0])
    assert not list(temp.iterdir())
    return folder / "test-labelled", scores


def test_label_writes_every_frame_in_order(labelled):
    out, _ = labelled
    assert [mask.shape for mask in images(out / "masks")] == [(422, 750)] * 22
    assert len(images(out / "confidence")) == 22
    assert [line["frame"] for line in lines(out)] == list(range(22))
    run = json.loads((out / "run.json").read_text())
    assert (run["frames"], run["dropped"], run["complete"]) == (22, 0, True)
    assert run["settings"]["reader"]["height"] > 0
    assert run["classes"][0].keys() >= {"name", "colour"}


def test_eval_scores_the_masks_that_label_writes(labelled, street):
    out, scores = labelled
    truth, masks = np.stack(images(street / "testannot")), np.stack(images(out / "masks"))
    ious = [np.mean((truth == masks)[(truth == k) | (masks == k)]) for k in np.unique(truth)]
    assert scores["frames"] == 22
    assert scores["miou"] == pytest.approx(100 * np.mean(ious), abs=0.006)
    assert scores["global"] == pytest.approx(100 * np.mean(truth == masks), abs=0.006)


def test_the_bundled_model_reads_the_drawn_street(labelled):
    out, scores = labelled
    assert scores["global"] > 60
    assert any(one["class"] == "car" for line in lines(out) for one in line["objects"])


def pushed(folder):
    labeller, buffer = Labeller(), np.empty((422, 750, 3), np.uint8)
    for number, image in enumerate(images(folder)):
        buffer[:] = image
        yield labeller.push(buffer, number / FOLDER_FPS)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
@pytest.mark.parametrize(
    "results", [pytest.param(pushed, marks=pytest.mark.integration), label_source]
)
def test_python_gives_the_commands_results(results, labelled, street):
    out, _ = labelled
    expected = zip(images(out / "masks"), lines(out), strict=True)
    for result, (mask, line) in zip(list(results(street / "test")), expected, strict=True):
        np.testing.assert_array_equal(result.labels, mask, strict=True)
        assert (result.frame, round(result.time, 6)) == (line["frame"], line["time"])
        for one, written in zip(result.objects, line["objects"], strict=True):
            np.testing.assert_array_equal(one.mask, coco.decode(written.pop("mask")))
            assert list(written.values()) == [one.track, one.name, one.score, list(one.box)]


@pytest.mark.integration
def test_one_image_loses_nothing(street, start, finish, tmp_path):
    finish(start("label", street / "test/07.png", "--out", tmp_path))
    threads = cv2.getNumThreads()
    result = label_image(np.array(Image.open(street / "test/07.png")))
    np.testing.assert_array_equal(result.labels, Image.open(tmp_path / "masks/07.png"))
    assert len(lines(tmp_path)) == 1
    assert cv2.getNumThreads() == threads


@pytest.mark.integration
def test_leaving_the_loop_ends_the_processes(street):
    before = set(psutil.Process().children())
    for _ in label_source(street / "test"):
        nodes = set(psutil.Process().children()) - before
        break
    assert len(nodes) == 6
    assert not any(node.is_running() for node in nodes)


def test_push_refuses_bad_input_and_carries_on():
    labeller, image = Labeller(), np.zeros((45, 81, 3), np.uint8)
    labeller.push(image, 1)
    for bad, time, cause in [
        ("street.png", 2, "NumPy array"),
        (image[..., 0], 2, r"not \(45, 81\)"),
        (image / 255, 2, "float64"),
        (image[:0], 2, "81x0"),
        (image, float("nan"), "seconds"),
        (image, 0.5, "backwards"),
    ]:
        with pytest.raises(InputError, match=cause):
            labeller.push(bad, time)
    result = labeller.push(image[..., ::-1], 1.5)
    assert (result.frame, result.labels.shape) == (1, (45, 81))


@pytest.mark.integration
def test_the_demo_replaces_only_an_earlier_demo(start, finish, tmp_path):
    out = tmp_path / "scenelabel-demo"
    out.mkdir()
    (out / "street.mp4").write_text("mine")
    (out / "run.json").write_text(json.dumps({"source": "holiday.mp4"}))
    assert "--overwrite" in finish(start("demo", cwd=tmp_path), 2)[1][-1]

    (out / "run.json").write_text(json.dumps({"source": STREET}))
    said, _ = finish(start("demo", cwd=tmp_path))
    assert "synthetic" in said and str(out / "overlay.mp4") in said and "scenelabel label" in said
    assert (out / "street.mp4").read_text() == "mine"
    assert json.loads((out / "run.json").read_text())["source"] == STREET
    with av.open(out / "overlay.mp4") as video:
        assert video.duration / av.time_base == pytest.approx(FRAMES / FPS, abs=0.002)


def test_bench_loops_the_source_and_writes_nothing(street, start, finish, tmp_path):
    said, _ = finish(start("bench", street / "test", "--frames", 113, "--json", cwd=tmp_path))
    report = json.loads(said)
    assert (report["frames"], report["size"]) == (113, [750, 422])
    assert report["nodes"].keys() == {*GRAPH, "launcher"}
    assert all(node["cpu_ms"] > 0 and node["peak_mb"] > 1 for node in report["nodes"].values())
    assert report["bottleneck"] in report["nodes"]
    assert report["fps"] > 0 and 0 < report["latency_ms"]["p50"] <= report["latency_ms"]["p99"]
    assert 0 < report["early"]["peak_mb"] <= report["peak_mb"]
    assert not list(tmp_path.iterdir())


def test_a_real_clip(data, start, finish, tmp_path):
    clip = data / "jaad/test/video_0067.mp4"
    finish(start("label", clip, "--out", tmp_path))
    assert [mask.shape for mask in images(tmp_path / "masks")] == [(720, 1280)] * 240
    assert len(lines(tmp_path)) == 240
    with av.open(tmp_path / "overlay.mp4") as ours, av.open(clip) as source:
        assert ours.duration == pytest.approx(source.duration, rel=0.005)


def test_accuracy_on_camvid(data, start, finish):
    scores = json.loads(finish(start("eval", data / "camvid", "--json"))[0])
    assert scores["frames"] == 233
    assert scores["miou"] >= 60
