"""Which masks `train` makes from boxes, and what it does with those that the user has edited."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.cli import main
from scenelabel.models import deadline
from scenelabel.models.blobs import weak
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.folder import Model
from scenelabel.models.recipes import guesses
from scenelabel.models.recipes.frames import Frames
from scenelabel.stream.errors import InputError

SHAPE = 20, 30


def filled_boxes(model, image, boxes, classes):
    mask = np.full(SHAPE, 255, np.uint8)
    for (left, top, right, bottom), label in zip(boxes.astype(int), classes, strict=True):
        mask[top:bottom, left:right] = label
    return mask


@pytest.fixture
def data(tmp_path):
    """Four frames with a box of a boat, and one of a buoy."""
    (root := tmp_path / "data").joinpath("images").mkdir(parents=True)
    for number in range(4):
        Image.new("RGB", SHAPE[::-1], (number, 0, 0)).save(root / f"images/{number}.png")
    coco = {
        "images": [{"id": n, "file_name": f"{n}.png"} for n in range(4)],
        "annotations": [
            {"image_id": n, "category_id": kind, "bbox": [10 * kind, 2, 8, 8]}
            for n in range(4)
            for kind in (1, 2)
        ],
        "categories": [{"id": 1, "name": "boat"}, {"id": 2, "name": "buoy"}],
    }
    (root / "annotations.json").write_text(json.dumps(coco))
    return root


@pytest.fixture
def masks(data, tmp_path, monkeypatch):
    """Makes them with these options, and returns the exit status."""
    monkeypatch.setattr(weak, "first_model", lambda *_: None)
    monkeypatch.setattr(weak, "mask", filled_boxes)
    words = ["train", str(data), "--out", str(tmp_path / "model"), "--only", "masks"]
    return lambda *more: main([*words, *more])


def correct(path):
    """Paint a boat's colour in a corner."""
    image = Image.open(path)
    image.paste(1, (0, 12, 8, 20))
    image.save(path)
    return np.array(image)


def test_only_the_models_own_masks_are_remade_or_deleted(masks, tmp_path, capsys):
    assert masks() == 0
    folder = tmp_path / "model/model-labelled"
    corrected = correct(folder / "masks/0.png")
    (folder / "masks/0.xcf").write_text("layers")
    assert (np.array(Image.open(folder / "masks/1.png")) == 2).any()
    (tmp_path / "model/manifest.json").unlink()
    (tmp_path / "model/unfinished").mkdir()
    assert masks("--things", "boat") == 0 and "Corrected masks: 1" in capsys.readouterr().err
    assert not (np.array(Image.open(folder / "masks/1.png")) == 2).any()
    np.testing.assert_array_equal(Image.open(folder / "masks/0.png"), corrected)
    guesses.discard(tmp_path / "model")
    left = {path.name for path in folder.rglob("*.*")}
    assert left == {"0.png", "0.xcf", "0.jpg", "index.json"}


def test_a_correction_is_not_used_for_another_photo(masks, data, tmp_path, capsys):
    masks()
    correct(tmp_path / "model/model-labelled/masks/0.png")
    Image.new("RGB", SHAPE[::-1], "white").save(data / "images/0.png")
    assert masks() == 2 and "0.png was corrected for another photo" in capsys.readouterr().err


@pytest.mark.parametrize(
    "save",
    [
        lambda image: image,
        lambda image: image.convert("RGBA"),
        lambda image: image.remap_palette([2, 0, 1]),
        lambda image: Image.fromarray(np.array(image)),
    ],
)
def test_a_correction_reads_alike_however_it_was_saved(masks, data, tmp_path, save):
    masks()
    model, item = Model.open(tmp_path / "model"), open_dataset(data).split("all")[0]
    corrected = correct(path := guesses.mask_path(model.folder, item))
    save(Image.open(path)).save(path)
    np.testing.assert_array_equal(guesses.read(model.folder, item, model.classes), corrected)

    Image.new("RGB", SHAPE[::-1], (1, 2, 3)).save(path)
    with pytest.raises(InputError, match=r"colour \(1, 2, 3\)"):
        guesses.corrected(model.folder, [item], model.classes)
    Image.new("L", (5, 5)).save(path)
    with pytest.raises(InputError, match="5x5"):
        guesses.corrected(model.folder, [item], model.classes)


def test_with_boxes_alone_a_thing_that_is_left_out_is_no_background(data):
    frames = Frames.of(open_dataset(data), ["boat"])
    assert frames.background == 0 and frames.shown.tolist() == [True, True, False]


def annotate(data, change):
    coco = json.loads((data / "annotations.json").read_text())
    change(coco)
    (data / "annotations.json").write_text(json.dumps(coco))


def test_masks_are_learnt_once_and_made_until_the_time_is_up(masks, data, monkeypatch, capsys):
    def enlarge(coco):
        for n in range(4, 150):
            (data / f"images/{n}.png").hardlink_to(data / "images/0.png")
            coco["images"].append({"id": n, "file_name": f"{n}.png"})

    annotate(data, enlarge)
    learnt, made, began = [], [], deadline.time.monotonic()
    monkeypatch.setattr(weak, "first_model", lambda *given: learnt.append(given))
    monkeypatch.setattr(weak, "mask", lambda *given: made.append(1) or filled_boxes(*given))
    hours = SimpleNamespace(monotonic=lambda: began + 3600 * len(made))
    monkeypatch.setattr(deadline, "time", hours)
    assert masks("--time", str(60 * 110.5)) == 0
    assert len(learnt) == 1 and "111 of 126 frames" in capsys.readouterr().err


@pytest.mark.parametrize("mask_file", [False, True])
def test_an_outline_is_the_users_label_and_is_never_guessed(masks, data, tmp_path, mask_file):
    def outline(coco):
        """Both objects of frame 0, and the boat of frame 1."""
        for one in coco["annotations"][:3]:
            x = one["bbox"][0]
            one["segmentation"] = [[x, 2, x + 8, 2, x, 10]]

    annotate(data, outline)
    if mask_file:
        (data / "masks").mkdir()
        Image.new("L", SHAPE[::-1], 3).save(data / "masks/2.png")
        (data / "classes.csv").write_text("name\nsea\nboat\nbuoy\nsky")
    assert masks() == 0
    model, frames = Model.open(tmp_path / "model"), Frames.of(open_dataset(data), None)
    assert model.manifest.parts["masks"].data[0] == f"{1 + mask_file} labelled frames"
    items = frames.dataset.split("all")
    assert not guesses.mask_path(model.folder, items[0]).exists()
    whole, mixed = (frames.example(item, 360, model.folder) for item in items[:2])
    rest = 255 if mask_file else 0
    assert (whole.guessed, whole.partial, mixed.guessed) == (False, mask_file, True)
    assert whole.labels[[3, 9]][:, [11, 17, 27]].tolist() == [[1, rest, rest], [rest] * 3]
    assert mixed.labels[[3, 9]][:, [11, 17, 27]].tolist() == [[1, rest, 2], [rest, rest, 2]]
    assert len(whole.boxes) == len(mixed.boxes) == 2


def road_for_boat(coco):
    coco["categories"][0]["name"] = "road"
    for one in coco["annotations"][::2]:
        one["segmentation"] = [[10, 2, 18, 2, 10, 10]]


def test_outlines_beside_boxes_count_as_shown(data):
    annotate(data, road_for_boat)
    frames = Frames.of(open_dataset(data), None)
    assert not frames.masked and frames.shown.all() and frames.background == 0


def test_outlines_beside_mask_files_need_no_thing(data):
    annotate(data, road_for_boat)
    annotate(data, lambda coco: coco.update(annotations=coco["annotations"][::2]))
    (data / "masks").mkdir()
    Image.new("L", SHAPE[::-1]).save(data / "masks/2.png")
    (data / "classes.csv").write_text("name,thing\nsea,no\nroad,no")
    assert "3 with masks, 0 with only boxes" in Frames.of(open_dataset(data), None).check()[0]
