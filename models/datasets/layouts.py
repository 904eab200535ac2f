"""Recognising a dataset from its folder."""

import csv
from pathlib import Path

from ...stream.errors import InputError
from ...stream.video.stills import images_in
from ..folder import LabelClass
from .camvid import CLASSES
from .dataset import Dataset, Item


def open_dataset(root: Path | str, classes: list[LabelClass] | None = None) -> Dataset:
    """The dataset in `root`. With a model's `classes`, it is read as ids of those."""
    root = Path(root)
    if (root / "classes.csv").is_file():
        classes = [
            LabelClass(r["name"], (int(r["r"]), int(r["g"]), int(r["b"])), r.get("thing") == "1")
            for r in csv.DictReader((root / "classes.csv").read_text().splitlines())
        ]
    folders = {s: (root / s, root / f"{s}annot") for s in ("train", "val", "test")}
    if (root / "masks").is_dir():
        folders = {"all": (root / "images", root / "masks")}
    splits = {
        split: [Item(path.stem, path, masks / f"{path.stem}.png") for path in images_in(images)]
        for split, (images, masks) in folders.items()
        if masks.is_dir()
    }
    if not splits:
        raise InputError(f"{root} holds no dataset")
    return Dataset(root, "plain" if "all" in splits else "SegNet", classes or CLASSES, splits)
