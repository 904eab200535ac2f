"""What `train` does to its folder. The parts are stand-ins here: end_to_end has the real ones."""

import itertools
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.cli import main
from scenelabel.launch.train import command, training, validation
from scenelabel.launch.train.budget import COSTS
from scenelabel.models import deadline
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.folder import Model
from scenelabel.models.recipes.frames import Frames
from scenelabel.models.recipes.recipe import Recipe
from scenelabel.models.recipes.workshop import FILES, locked
from scenelabel.stream.errors import InputError

PARTS = ["blobs", "textons", "paper-forest", "hog", "hough-detector", "crf"]


def dataset(root, **splits):
    for split, count in splits.items():
        folders = ("images", "masks") if split == "all" else (split, f"{split}annot")
        for folder, number in itertools.product(folders, range(count)):
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.eye(6, 8, dtype=np.uint8)).save(root / folder / f"{number}.png")
    (root / "classes.csv").write_text("id,name,r,g,b\n0,sea,0,0,200\n1,boat,200,0,0\n")
    return root


class Trainer:
    def __init__(self, tmp_path, monkeypatch, capsys):
        self.data, self.out = dataset(tmp_path / "data", all=12), tmp_path / "model"
        self.made, self.allowed, self.stop_at, self._capsys = [], {}, None, capsys
        self._serial = itertools.count()
        monkeypatch.setattr(Recipe, "make", lambda *given: self._make(*given))
        monkeypatch.setattr(validation, "validate", lambda *_: "scores")

    def _make(self, recipe, part, deadline):
        if part == self.stop_at:
            raise KeyboardInterrupt
        self.made.append(part)
        self.allowed[part] = deadline.left
        recipe.file(FILES[part][0]).write_text(str(next(self._serial)))
        return []

    def __call__(self, *words, stop_at=None):
        self.made, self.stop_at = [], stop_at
        status = main(["train", str(self.data), "--out", str(self.out), "--preset=paper", *words])
        self.printed, self.error = self._capsys.readouterr()
        return status

    def files(self):
        return {path.name: path.read_bytes() for path in self.out.glob("[!.]*") if path.is_file()}

    def relabel(self):
        Image.fromarray(np.eye(6, 8, 1, dtype=np.uint8)).save(self.data / "masks/0.png")


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    return Trainer(tmp_path, monkeypatch, capsys)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--only", "student"], "no part student"),
        (["--only", "crf"], "made from textons"),
        (["--only", "masks"], "no mask is to be made"),
        (["--time", "0"], "--time"),
        (["--time", "nan"], "--time"),
        (["--things", "ship"], "'ship'"),
        (["--from", "x"], "--from is for networks"),
        (["--preset", "realtime", "--clips", "x"], "--from-scratch"),
        (["--preset", "realtime", "--base", "x"], "--base needs"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(train, words, cause):
    assert train(*words) == 2
    assert cause in train.error and not train.out.exists()


def test_a_time_that_cannot_be_kept_is_refused_with_the_least_that_can(train):
    assert train("--time", "0.1") == 2 and not train.out.exists()
    least = re.search(r"at least ([\d.]+) minutes", train.error)[1]
    assert train("--time", str(float(least) - 0.01)) == 2
    assert train("--time", least) == 0
    assert train("--time", "0.1", "--only", "blobs") == 0


def test_large_photos_with_only_boxes_need_no_time_for_masks_to_be_read(train):
    train.data = train.data.with_name("boxes")
    for folder in ("images", "labels"):
        (train.data / folder).mkdir(parents=True)
    Image.new("1", (4000, 3000)).save(photo := train.data.with_name("photo.png"))
    for number in range(150):
        (train.data / f"images/{number}.png").hardlink_to(photo)
        (train.data / f"labels/{number}.txt").write_text("0 0.5 0.5 0.2 0.2")
    train("--time", "0.2", "--only", "masks", stop_at="masks")
    assert "Making masks" in train.error


def test_a_part_leaves_the_later_ones_their_least(train, monkeypatch):
    """Each part here takes all that it is allowed, and then its least."""
    now = [deadline.time.monotonic()]
    end, make = now[0] + 30, train._make

    def slow(recipe, part, allowed):
        now[0] += allowed.left + COSTS[part][1]
        return make(recipe, part, allowed)

    for module in (deadline, command):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(train, "_make", slow)
    assert train("--time", "0.5") == 0
    assert end - 5 < now[0] < end - validation.COSTS["paper"][0]


def test_networks_without_torch_are_refused_before_anything_is_written(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert train("--preset", "realtime") == 2
    assert "torch extra" in train.error and not train.out.exists()


def test_a_bad_validation_mask_is_refused_before_anything_is_written(train):
    Image.new("L", (5, 5)).save(train.data / "masks/5.png")
    assert train() == 2
    assert "5.png" in train.error and not train.out.exists()


def test_a_truncated_photo_is_refused_before_anything_is_written(train):
    photo = train.data / "images/3.png"
    Image.effect_noise((8, 6), 99).save(photo)
    photo.write_bytes(photo.read_bytes() + b"a camera's notes")
    assert train("--only", "hog") == 0
    train.out = train.out.with_name("other")
    photo.write_bytes(photo.read_bytes()[:60])
    assert train() == 2 and "3.png" in train.error and not train.out.exists()


def test_void_validation_masks_are_refused_before_anything_is_written(train):
    for name in ("5.png", "11.png"):
        Image.new("L", (8, 6), 255).save(train.data / "masks" / name)
    assert train() == 2 and "11.png" in train.error and not train.out.exists()


def test_a_model_goes_neither_among_the_frames_nor_over_the_bundled_one(train, monkeypatch):
    assert train() == 0
    monkeypatch.setattr(training, "BUNDLED", train.out)
    assert train("--overwrite") == 2 and "bundled" in train.error
    for place in ("", "images/model", "masks/model"):
        train.out = train.data / place
        assert train("--overwrite") == 2 and not (train.out / "unfinished").exists()
    train.out = train.data / "model"
    assert train() == 0 and train("--overwrite") == 0


def test_a_kill_while_parts_move_up_leaves_no_mixed_model(train, monkeypatch):
    def replace(path, target, replace=Path.replace):
        if target == train.out / "crf.json":
            raise KeyboardInterrupt
        return replace(path, target)

    assert train() == 0
    before = train.files()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        assert train("--only", "hog", "--only", "crf") == 130
    with pytest.raises(InputError, match="unfinished"):
        Model.open(train.out)
    assert train() == 2 and "holds a finished model" in train.error
    assert {path.name for path in train.out.iterdir()} == before.keys()
    changed = {name for name, data in train.files().items() if data != before[name]}
    assert changed == {"hog.npz", "crf.json", "manifest.json"}


def test_a_finished_model_changes_only_as_asked(train):
    assert train() == 0 and train.made == PARTS and "scores" in train.printed
    assert {path.name for path in train.out.iterdir()} == train.files().keys()
    before = train.files()
    assert train() == 2 and "--overwrite" in train.error
    assert train("--only", "hog", "--things", "boat") == 2 and "other classes" in train.error
    assert train("--overwrite", stop_at="crf") == 130 and train.files() == before
    assert train("--overwrite", "--only", "hog") == 0 and train.made == ["hog"]
    changed = {name for name, data in train.files().items() if data != before[name]}
    assert changed == {"hog.npz", "manifest.json"}
    assert train("--overwrite", "--things", "boat") == 0 and Model.open(train.out).things == [1]


def test_it_resumes_only_the_same_training(train):
    assert train(stop_at="hog") == 130
    with pytest.raises(InputError, match="unfinished"):
        Model.open(train.out)
    assert train("--things", "boat") == 2 and "other classes" in train.error
    assert train(stop_at="crf") == 130 and train.made == ["hog", "hough-detector"]
    train.relabel()
    assert train() == 2 and "other frames" in train.error
    assert train("--overwrite") == 0 and train.made == PARTS


def test_a_resumed_training_gets_the_time_that_is_left(train):
    train("--time", "100", stop_at="crf")
    record = train.out / "unfinished/training.json"
    record.write_text(record.read_text().rpartition(":")[0] + ":5000}")
    assert train("--time", "100") == 0 and 0 < train.allowed["crf"] < 1000


def test_parts_of_other_frames_are_never_taken_up_unasked(train):
    assert train("--only", "hog") == 0 and "scores" not in train.printed
    train.relabel()
    assert train() == 2 and "hog in" in train.error
    assert train("--only", "hog") == 0
    assert train() == 0 and "hog" not in train.made and "scores" in train.printed


def test_a_folder_in_use_is_left_alone(train):
    with locked(train.out):
        assert train() == 2 and "another training" in train.error
    (train.out / "unfinished").mkdir()
    (train.out / "unfinished/thesis.txt").write_text("mine")
    assert train("--overwrite") == 2 and (train.out / "unfinished/thesis.txt").exists()


@pytest.mark.parametrize(
    ("splits", "learnt", "scored"),
    [
        ({"train": 3, "val": 2, "test": 4}, 3, ["val/0", "val/1"]),
        ({"train": 12, "test": 4}, 10, ["train/5", "train/11"]),
        ({"all": 2}, 1, ["images/1"]),
        ({"all": 1}, 1, []),
    ],
)
def test_validation_frames_are_neither_learnt_nor_from_test(tmp_path, splits, learnt, scored):
    frames = Frames.of(open_dataset(dataset(tmp_path, **splits)), None)
    assert [f"{item.image.parent.name}/{item.image.stem}" for item in frames.held_out] == scored
    assert len(frames.masked) == learnt and not {*frames.masked} & {*frames.held_out}
    assert all(item.image.parent.name != "test" for item in frames.masked)


def test_a_box_is_matched_once():
    assert validation.matches(np.array([[0.9, 0.8, 0.0], [0.7, 0.1, 0.4]])) == 1
    assert validation.matches(np.empty((0, 2))) == 0
