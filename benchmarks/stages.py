"""Add the pipeline's stages one at a time, and measure each on a labelled split.

python benchmarks/stages.py CAMVID [--split val] [--fps 15] [--model DIR]
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import time
from pathlib import Path

import numpy as np
from flicker import flicker, origins
from PIL import Image

from scenelabel.launch.api import Labeller
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.datasets.metrics import Confusion

# What turns each stage off. A row has its own stage on, and all those above it.
STAGES = {
    "unary": {},
    "+ Potts": {"crf.potts": 0},
    "+ segments": {"crf.segments": 0},
    "+ objects": {"crf.objects": 0, "detector.threshold": 0.999},
    "+ time": {"reader.motion": False},
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Add the stages one at a time.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--fps", type=float, default=15)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    dataset = open_dataset(arguments.dataset)
    items = dataset.split(arguments.split)
    images = [np.array(Image.open(item.image).convert("RGB")) for item in items]
    truths, places = [dataset.labels(item) for item in items], origins(images)

    print("| Stage | mIoU | Car IoU | Pedestrian IoU | Flicker, % | CPU ms a frame |")
    print("|---|---|---|---|---|---|")
    for row, name in enumerate(STAGES):
        later = list(STAGES.values())[row + 1 :]
        settings = {key: value for off in later for key, value in off.items()}
        labeller = Labeller(model=arguments.model, settings=settings | {"unary.threads": 1})
        confusion, labels, seconds = Confusion([one.name for one in labeller.classes]), [], []
        for number, (image, truth) in enumerate(zip(images, truths, strict=True)):
            began = time.process_time()
            labels.append(labeller.push(image, number / arguments.fps).labels)
            seconds.append(time.process_time() - began)
            confusion.add(truth, labels[-1])
        scores = confusion.scores()
        figures = [
            scores.miou,
            scores.iou["car"],
            scores.iou["pedestrian"],
            flicker(labels, places),
        ]
        cells = " | ".join(f"{figure:.2f}" for figure in figures)
        print(f"| {name} | {cells} | {1000 * np.mean(seconds[5:]):.1f} |", flush=True)


if __name__ == "__main__":
    main()
