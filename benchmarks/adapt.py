"""Adapting the bundled model to 30 frames of new classes.

python benchmarks/adapt.py CAMVID [--time 10] [--preset realtime] [--keep DIR]

The frames are CamVid's, with its classes regrouped and two added that no bundled part has seen.
The labels of those two are made by rule: lane markings are the road's bright pixels, and cones
are drawn on the ground. Scores are on `val`, whose drive gives no training frame.
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from footprint import footprint
from PIL import Image

from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import UNLABELLED
from scenelabel.stream.video.stills import read_image

FRAMES = 30
VAL_DRIVE = "0016E5"
# Each class's colour, and the CamVid classes that it takes in
TABLE = {
    "sky": ((70, 130, 180), ["sky"]),
    "structure": ((120, 90, 70), ["building", "fence"]),
    "furniture": ((240, 220, 0), ["pole", "sign"]),
    "greenery": ((107, 162, 35), ["tree"]),
    "road": ((128, 64, 128), ["road"]),
    "sidewalk": ((244, 120, 232), ["sidewalk"]),
    "car": ((0, 60, 255), ["car"]),
    "pedestrian": ((255, 20, 60), ["pedestrian"]),
    "marking": ((255, 255, 255), []),
    "cone": ((255, 130, 0), []),
}
THINGS = "car,pedestrian,cone"
ROAD, SIDEWALK, MARKING, CONE = map(list(TABLE).index, ("road", "sidewalk", "marking", "cone"))


def build(camvid: Path, root: Path) -> None:
    source, random = open_dataset(camvid, CLASSES), np.random.default_rng(0)
    regrouped = np.full(256, UNLABELLED, np.uint8)
    for new, (_, members) in enumerate(TABLE.values()):
        regrouped[[old for old, label in enumerate(CLASSES) if label.name in members]] = new
    others = [item for item in source.split("train") if VAL_DRIVE not in item.name]
    chosen = [others[index * len(others) // FRAMES] for index in range(FRAMES)]
    for split, items in (("train", chosen), ("val", source.split("val"))):
        (root / split).mkdir(parents=True)
        (root / f"{split}annot").mkdir()
        for item in items:
            image, labels = read_image(item.image), regrouped[source.labels(item)]
            mark_lanes(image, labels)
            add_cones(image, labels, random)
            Image.fromarray(image).save(root / split / f"{item.image.stem}.jpg", quality=92)
            Image.fromarray(labels).save(root / f"{split}annot" / f"{item.image.stem}.png")
    rows = [f"{n},{name},{r},{g},{b}" for n, (name, ((r, g, b), _)) in enumerate(TABLE.items())]
    (root / "classes.csv").write_text("\n".join(["id,name,r,g,b", *rows, ""]))


def mark_lanes(image: np.ndarray, labels: np.ndarray) -> None:
    """Road pixels, away from its edge, that are a third brighter than their surroundings."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (3, 3), 0)
    around = cv2.medianBlur(grey, len(grey) // 16 * 2 + 1)
    road = cv2.erode((labels == ROAD).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    labels[road & (grey > 1.33 * around + 4)] = MARKING


def add_cones(image: np.ndarray, labels: np.ndarray, random: np.random.Generator) -> None:
    """Up to three, in the light of the ground that they stand on; nearer ones are larger."""
    ground = np.argwhere(np.isin(labels, (ROAD, SIDEWALK)))
    y, x = np.indices(labels.shape)
    for foot, middle in sorted(random.choice(ground, random.integers(4)).tolist()):
        tall = max(0.35 * (foot - 0.45 * len(labels)), len(labels) / 25) * random.uniform(0.7, 1.2)
        down, across = (y - foot) / tall + 1, (x - middle) / tall
        figure = (down > 0) & (down < 1) & (abs(across) < 0.04 + 0.22 * down + 0.12 * (down > 0.9))
        band = abs(down - random.uniform(0.35, 0.55)) < random.uniform(0.05, 0.15)
        paint = np.where(band[..., None], 230, [240, random.uniform(60, 140), 30])
        light = min(0.25 + image[foot, middle].mean() / 160, 1)
        paint = paint * light * (0.85 + random.uniform(-1, 1) * across)[..., None]
        alpha = cv2.GaussianBlur(figure.astype(np.float32), (3, 3), 0.7)[..., None]
        image[:] = (image + alpha * (paint - image)).clip(0, 255)
        labels[figure] = CONE


def main() -> None:
    parser = argparse.ArgumentParser(description="Adapt the bundled model to new classes.")
    parser.add_argument("camvid", type=Path)
    parser.add_argument("--time", default="10", metavar="MINUTES")
    parser.add_argument("--preset", default="realtime")
    parser.add_argument("--keep", type=Path, help="a new folder for the dataset and the model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        try:
            build(arguments.camvid, root / "data")
        except (InputError, FileExistsError) as error:
            sys.exit(str(error))
        program = str(Path(sys.executable).with_name("scenelabel"))
        words = ["train", str(root / "data"), "--out", str(root / "model"), "--things", THINGS]
        words += ["--time", arguments.time, "--preset", arguments.preset]
        seconds, peak = footprint([program, *words])
        print(f"Wall time {seconds:.0f} s, peak memory {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
