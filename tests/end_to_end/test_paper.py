import itertools
import json

import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.api import label_image
from scenelabel.models.boxes import overlaps
from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import BUNDLED, Model

NO_NETWORKS = 'sys.modules["torch"] = sys.modules["onnxruntime"] = None  # importing them fails'
# Every part then does its least, whatever the machine's load.
ANY_TIME = """
if "train" in sys.orig_argv:
    from scenelabel.launch.train.budget import Budget
    Budget.refuse_short = lambda *_: None
"""
CAR = 8


def test_the_preset_labels_without_a_network_runtime(start, finish, customised, drive, tmp_path):
    words = "label", drive, "--frames", 3, "--out", tmp_path / "out"
    environment = customised(NO_NETWORKS)
    finish(start(*words, "--preset", "paper", "--set", "crf.potts=0.3", env=environment))
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["complete"] and record["frames"] == 3
    assert record["settings"]["crf"]["potts"] == 0.3
    fitted = json.loads((BUNDLED / "crf.json").read_text())["weights"]["top-down"]
    assert record["settings"]["crf"]["thing_bias"] == fitted["thing_bias"]
    assert len(np.unique(Image.open(tmp_path / "out/masks/000002.png"))) > 3
    realtime = start(*words, "--overwrite", env=environment)
    assert "onnxruntime" in realtime.communicate()[1] and realtime.returncode


@pytest.mark.parametrize(
    ("unary", "detector", "segmenter"),
    [
        *itertools.product(("textons", "network"), ("hog", "hough", "coco"), ("hough", "grabcut")),
        *itertools.product(["network"], ["centres"], ("hough", "grabcut", "blobs")),
        ("textons", "hog", "blobs"),
    ],
)
def test_any_parts_combine(tmp_path, unary, detector, segmenter):
    drawn = Street(2, 320, 240).draw(0)
    ahead = drawn.boxes[drawn.classes == CAR][-1:]
    settings = {"unary.model": unary, "detector.model": detector, "segmenter.model": segmenter}
    if detector == "coco":
        x1, y1, x2, y2 = ahead[0].tolist()
        box = {"image_id": 0, "category_id": 3, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        (tmp_path / "boxes.json").write_text(json.dumps([box]))
        settings["detector.file"] = str(tmp_path / "boxes.json")
    result = label_image(drawn.image, preset="paper", settings=settings)
    assert (result.labels == drawn.labels).mean() > 0.5
    cars = np.float32([found.box for found in result.objects if found.name == "car"])
    assert overlaps(ahead, cars).max() > 0.4


def test_every_bundled_file_has_a_part_and_they_stay_small():
    files = [path for path in BUNDLED.iterdir() if path.name != "manifest.json"]
    parts = {"graphs" if path.suffix == ".onnx" else path.stem for path in files}
    assert parts == set(Model.open().manifest.parts)
    assert sum(path.stat().st_size for path in files) < 30e6


def dataset(root, **splits):
    for seed, (split, count) in enumerate(splits.items()):
        (root / split).mkdir(parents=True)
        (root / f"{split}annot").mkdir()
        for number in range(count):
            drawn = Street(100 * seed + number, 320, 240).draw(0)
            Image.fromarray(drawn.image).save(root / f"{split}/{number}.png")
            Image.fromarray(drawn.labels).save(root / f"{split}annot/{number}.png")
    return root


@pytest.mark.integration
def test_training_needs_no_torch_and_completes_a_model(start, finish, customised, tmp_path):
    data, out = dataset(tmp_path / "data", train=6, val=1), tmp_path / "model"
    words = "train", data, "--preset", "paper", "--out", out
    environment = customised(NO_NETWORKS + ANY_TIME)
    finish(start(*words, "--only", "hog", env=environment))
    printed, _ = finish(start(*words, "--time", 0.01, env=environment))
    assert "Made blobs, textons, paper-forest, hough-detector, crf in" in printed
    assert str(tmp_path) not in (out / "manifest.json").read_text()
    drawn = Street(200, 320, 240).draw(0)
    assert (label_image(drawn.image, preset="paper", model=out).labels == drawn.labels).mean() > 0.8
