"""Training on drawn datasets whose classes are not CamVid's, and using what it makes."""

import json
import signal
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.cli import main
from scenelabel.models import deadline
from scenelabel.models.folder import Model

pytestmark = pytest.mark.integration
WIDTH, HEIGHT = 160, 120
LEVELS = 30, 95, 160, 225
COLOURS = np.uint8([[r, g, b] for r in LEVELS for g in LEVELS for b in LEVELS])
BALL = 255, 130, 0
ONE_CHECKPOINT = """
from scenelabel.models.network.training import fitting
fitting.FIRST_CHECKPOINT, fitting.CHECKPOINT_SECONDS = -1, 10**9
"""


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """`--time 0.01` is let through. Every part then does its least, whatever the machine's load."""
    monkeypatch.setattr("scenelabel.launch.train.budget.Budget.refuse_short", lambda *_: None)
    monkeypatch.setattr("scenelabel.models.network.training.pool.READING", np.inf)


def draw(seed, bands, ball):
    """Bands of ground, each class in its own colour, and perhaps a ball of the class after them."""
    random = np.random.default_rng(seed)
    rows = (
        (np.arange(HEIGHT) + random.integers(-8, 9)).clip(0, HEIGHT - 1) * min(bands, 4) // HEIGHT
    )
    labels = np.tile(((rows + 4 * seed) % bands).astype(np.uint8)[:, None], WIDTH)
    image = COLOURS[labels * 25 % 64]
    x, y, radius = random.integers((30, 30, 12), (130, 90, 20)).tolist()
    if ball:
        cv2.circle(labels, (x, y), radius, bands, -1)
        cv2.circle(image, (x, y), radius, BALL, -1)
    image = (image + random.normal(0, 5, image.shape)).clip(0, 255).astype(np.uint8)
    return image, labels, [x - radius, y - radius, 2 * radius + 1, 2 * radius + 1]


def dataset(root, bands, ball, frames=12, masked=None):
    """The first `masked` frames have masks. If that is given, all have boxes."""
    (root / "images").mkdir(parents=True)
    images, boxes = [], []
    for number in range(frames):
        image, labels, box = draw(number, bands, ball)
        Image.fromarray(image).save(root / f"images/{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "width": WIDTH, "height": HEIGHT}
        )
        boxes.append({"id": number, "image_id": number, "category_id": 1, "bbox": box})
        if masked is None or number < masked:
            (root / "masks").mkdir(exist_ok=True)
            Image.fromarray(labels).save(root / f"masks/{number}.png")
    if masked != 0:
        names = [f"band {n}" for n in range(bands)] + ["ball"] * ball
        rows = [f"{n},{name},{5 * n},{250 - 5 * n},9" for n, name in enumerate(names)]
        (root / "classes.csv").write_text("\n".join(["id,name,r,g,b", *rows]))
    if masked is not None:
        coco = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "ball"}]}
        (root / "annotations.json").write_text(json.dumps(coco))
    return root


@pytest.fixture
def run(capsys):
    def run(*words):
        status, (out, error) = main([str(word) for word in words]), capsys.readouterr()
        assert status == 0, error
        return out

    return run


def label_and_replay(run, tmp_path, preset, bands, ball):
    """Three stills of a new scene: its truth, its last labels, and the objects of each frame."""
    image, truth, _ = draw(100, bands, ball)
    (clip := tmp_path / "clip").mkdir()
    for number in range(3):
        Image.fromarray(image).save(clip / f"{number}.png")
    first, again, model = tmp_path / "first", tmp_path / "again", tmp_path / "model"
    saved = "--save", "masks,objects,video,recording", "--fps", 10
    run("label", clip, "--model", model, "--preset", preset, "--out", first, *saved)
    recording = next(first.glob("*.mcap"))
    run("replay", recording, "--preset", preset, "--model", model, "--out", again)
    labels = np.array(Image.open(first / "masks/2.png"))
    np.testing.assert_array_equal(labels, Image.open(again / "masks/2.png"))
    lines = (first / "objects.jsonl").read_text().splitlines()
    return truth, labels, [json.loads(line)["objects"] for line in lines]


@pytest.mark.parametrize("preset", ["realtime", "paper"])
@pytest.mark.parametrize(("bands", "ball"), [(2, False), (39, True)])
def test_any_classes_train_label_score_and_replay(run, tmp_path, preset, bands, ball):
    data, out = dataset(tmp_path / "data", bands, ball, 24 if ball else 3), tmp_path / "model"
    things = ["--things", "ball"] * ball
    printed = run("train", data, "--out", out, "--preset", preset, "--time", 0.01, *things)
    assert "Scores on" in printed and "Global accuracy" in printed
    assert not {"unfinished", ".lock", ".finished"} & {path.name for path in out.iterdir()}
    assert str(tmp_path) not in (out / "manifest.json").read_text()
    assert Model.open(out).things == [bands] * ball
    truth, labels, objects = label_and_replay(run, tmp_path, preset, bands, ball)
    if not ball:
        assert np.mean(labels == truth) > 0.8 and not any(objects)
    else:
        assert np.mean(labels[truth == bands] == bands) > 0.5
        words = "eval", data, "--model", out, "--preset", preset, "--json", "--no-report"
        scores = json.loads(run(*words))
        assert len(scores["iou"]) == 40 and scores["miou"] > 8  # chance gives about 1


@pytest.mark.parametrize(("preset", "masked"), [("realtime", 0), ("paper", 3)])
def test_boxes_become_masks_and_teach_no_false_objects(run, tmp_path, preset, masked):
    data, out = dataset(tmp_path / "data", 2, True, 9, masked), tmp_path / "model"
    words = "train", data, "--out", out, "--things", "ball", "--preset", preset
    run(*words, "--only", "masks")
    assert list(Model.open(out).manifest.parts) == ["masks"]
    ball = Model.open(out).things[0]
    made, true = np.array(Image.open(out / "model-labelled/masks/4.png")), draw(4, 2, True)[1] == 2
    assert np.sum((made == ball) & true) > 0.8 * np.sum((made == ball) | true)
    assert (out / "model-labelled/overlays/4.jpg").exists()

    printed = run(*words, "--time", 0.01)
    assert ("precision" in printed) == (not masked)
    part = Model.open(out).manifest.parts["student" if preset == "realtime" else "textons"]
    assert any("model-labelled" in line for line in part.data)
    truth, labels, _ = label_and_replay(run, tmp_path, preset, 2, True)
    assert np.mean(labels[truth != 2] == ball) < 0.03 and np.mean(labels[truth == 2] == ball) > 0.5


def counted_steps(monkeypatch):
    """Each training step's progress. A step takes a second, and nothing else takes any time."""
    from scenelabel.models.network.training.fitting import Learner

    taken, step, began = [], Learner.step, time.monotonic()
    monkeypatch.setattr(Learner, "step", lambda *given: taken.append(given[2]) or step(*given))
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: began + len(taken)))
    return taken


def test_a_killed_training_resumes_and_tracks_a_new_thing(
    start, customised, run, monkeypatch, capsys, tmp_path
):
    data, out = dataset(tmp_path / "data", 2, True), tmp_path / "model"
    words = ["train", str(data), "--out", str(out), "--things", "ball"]
    first = start(*words, "--time", 600, env=customised(ONE_CHECKPOINT))
    told = iter(first.stderr.readline, "")
    assert any(line.startswith("student: ") and " left, step " in line for line in told)
    assert main(words) == 2 and "another training" in capsys.readouterr().err
    first.send_signal(signal.SIGKILL)
    first.wait()
    assert main(["label", str(data / "images"), "--model", str(out), "--out", str(tmp_path / "x")])
    assert "unfinished" in capsys.readouterr().err

    forest = (out / "unfinished/model/forest.npz").read_bytes()
    spent = json.loads((out / "unfinished/training.json").read_text())["spent"]
    steps = counted_steps(monkeypatch)
    monkeypatch.setattr("scenelabel.models.recipes.tuning.CROP", (224, 192))
    run(*words, "--time", (spent + 80) / 60)
    assert (out / "forest.npz").read_bytes() == forest
    assert steps[0] > 0 and 50 < len(steps) < 80
    truth, labels, objects = label_and_replay(run, tmp_path, "realtime", 2, True)
    assert np.mean(labels == truth) > 0.9
    assert [[(one["class"], one["track"]) for one in own] for own in objects] == [[("ball", 1)]] * 3
