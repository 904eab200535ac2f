"""What `train` does with model-labelled masks that the user has edited."""

import json

import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.cli import main
from scenelabel.models.blobs import weak
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.folder import Model
from scenelabel.models.recipes import guesses
from scenelabel.models.recipes.frames import Frames
from scenelabel.stream.errors import InputError

SHAPE = 20, 30


def filled_boxes(masked, boxed, things):
    masks = [np.full(SHAPE, 255, np.uint8) for _ in boxed]
    for mask, (_, boxes, classes) in zip(masks, boxed, strict=True):
        for (left, top, right, bottom), label in zip(boxes.astype(int), classes, strict=True):
            mask[top:bottom, left:right] = label
    return None, masks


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
    monkeypatch.setattr(weak, "masks_from_boxes", filled_boxes)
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
