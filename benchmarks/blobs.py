"""The studies of Larlus et al. on CamVid's cars and pedestrians, as Markdown tables.

python benchmarks/blobs.py CAMVID [--split test] [--every 1]
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from blobs_rows import Trial
from blobs_scores import SCORED, Column, Iou, Precision
from tqdm import tqdm

from scenelabel.launch.plan import make_plan
from scenelabel.models.blobs import training, trees
from scenelabel.models.blobs.kmeans import PARTS, KMeans
from scenelabel.models.blobs.model import BlobModel
from scenelabel.models.blobs.outlines import Outlines
from scenelabel.models.blobs.patches import SIFT
from scenelabel.models.blobs.segment import FREE
from scenelabel.models.blobs.weak import first_model, relearn
from scenelabel.models.datasets.instances import Boxed
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.grabcut import CORE
from scenelabel.nodes.stages import Worker
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Frame
from scenelabel.stream.video.stills import read_image

SPARSE = 4  # the studies of features and vocabularies take one frame in this many
TENTHS = 0, 5  # 10% of the masks is every tenth frame from here. The results are pooled.
SMALL_CORE = (0.2, 0.4)  # GrabCut's own was chosen on the frames that the blobs' settings were
SWEEPS = {"leaves": (10, 100, 1000, 10_000), "trees": (1, 3, 16), "tests": (1, 10, 200)}


class Table(NamedTuple):
    title: str
    headings: list[str]  # of the columns, each of which has a figure for each scored class
    rows: dict[str, list[Column]]
    every: int = 1


def vocabulary_studies(examples: list[Boxed], things: list[int]) -> tuple[BlobModel, list[Table]]:
    """The default model, and the tables of section 5.3. All share one sample of patches."""
    random, share = np.random.default_rng(0), training.frame_share(len(examples))
    patches = training.Sample.join(
        training.sample_example(example, things, share, random) for example in examples
    )
    outlines = Outlines.fit(examples, things, share, random)
    count = partial(training.count, patches=patches, things=things, outlines=outlines)
    grow = partial(trees.Trees.fit, patches.descriptors, patches.columns, random)
    rows: dict[str, list[Column]] = {}

    def study(name: str, fit: Callable[[], Any]) -> BlobModel:
        started, vocabulary = time.process_time(), fit()
        name += f" ({time.process_time() - started:.1f} s to build)"
        model = count(vocabulary)
        rows[name] = [Precision(model), Iou(Trial.naive, model), Iou(Trial.boxed, model)]
        return model

    default = study("Trees, all descriptors: the default", grow)
    study("Trees, SIFT", partial(grow, part=SIFT))
    sift = study("k-means, SIFT", partial(KMeans.fit, patches.descriptors, random, PARTS[:1]))
    hue = study("k-means, hue", partial(KMeans.fit, patches.descriptors, random, PARTS[1:]))
    starts, centres = zip(sift.vocabulary, hue.vocabulary, strict=True)
    both = count(KMeans(np.concatenate(starts), centres[0] + centres[1]))
    kinds, rows = rows, {}
    for setting, values in SWEEPS.items():
        for value in values:
            study(f"{setting.title()}: {value}", partial(grow, **{setting: value}))
    features: dict[str, list[Column]] = {
        "SIFT + hue + RGB + position and MRF": [Iou(Trial.naive, both)],
        "No SIFT words": [Iou(Trial.naive, hue)],
        "No hue words": [Iou(Trial.naive, sift)],
        "No RGB": [Iou(partial(Trial.naive, weights=FREE._replace(colour=0)), both)],
        "No MRF": [Iou(partial(Trial.naive, weights=FREE._replace(gamma=0)), both)],
        "No position and no MRF": [Iou(Trial.placeless, both)],
        "Words alone": [Iou(Trial.words_alone, both)],
    }
    headings = ["Patch AP", "Naive start", "True boxes"]
    usual = f"{trees.LEAVES} leaves, {trees.TREES} trees, {trees.TESTS} tests"
    return default, [
        Table("Features, with k-means words", ["Naive start"], features, SPARSE),
        Table("Vocabulary", headings, kinds, SPARSE),
        Table(f"Trees, changed from {usual}", headings, rows, SPARSE),
    ]


def supervision_studies(examples: list[Boxed], things: list[int], full: BlobModel) -> list[Table]:
    """The tables of section 5.5.2. The last is that of masks against masks plus boxes."""
    boxed = [(example.image, example.boxes, example.classes) for example in examples]
    few, helped = [], []
    for first in TENTHS:
        masked, others = examples[first::10], [b for i, b in enumerate(boxed) if i % 10 != first]
        few.append(training.train(masked, things))
        helped.append(relearn(few[-1], masked, others))
    maskless = first_model([], boxed, things)
    starts = {"Naive start": Trial.naive, "Detector start": Trial.detected}
    starts["Held to detections"] = Trial.held
    models = {"100% masks": [full], "10% masks": few, "10% masks + boxes": helped}
    weak: dict[str, list[Column]] = {
        name: [Iou(start, *own) for start in starts.values()] for name, own in models.items()
    }
    begun = {name: [column] for name, column in zip(starts, weak["100% masks"], strict=True)}
    begun["The detections' boxes, filled"] = [Iou(Trial.filled, True)]
    masks: dict[str, list[Column]] = {
        "Filled box": [Iou(Trial.filled, False)],
        "The box's ellipse": [Iou(lambda trial, _: trial.ellipses(), None)],
        "GrabCut, with a small fixed core": [Iou(Trial.cut, SMALL_CORE)],
        "GrabCut, as in the pipeline": [Iou(Trial.cut, CORE)],
        "Blobs, trained on boxes alone": [Iou(Trial.boxed, maskless)],
        "Blobs, trained on 10% masks": [Iou(Trial.boxed, *few)],
        "Blobs, trained on 100% masks": [Iou(Trial.boxed, full)],
    }
    return [
        Table("Start", ["IoU"], begun),
        Table("Masks from true boxes", ["IoU"], masks),
        Table("Training labels", list(starts), weak),
    ]


def measure(root: Path, split: str, every: int) -> tuple[int, list[Table]]:
    """Train all the models, then visit each frame once. Detections are the default preset's."""
    plan = make_plan("realtime", None)
    data, things = open_dataset(root, plan.model.classes), plan.model.things
    items = data.split(split)[::every]
    examples = [
        Boxed.of(read_image(item.image), data.labels(item), things)
        for item in data.split("train")[::every]
    ]
    full, tables = vocabulary_studies(examples, things)
    tables += supervision_studies(examples, things, full)
    del examples
    names = [label.name for label in plan.model.classes]
    steps = {c: table.every for table in tables for row in table.rows.values() for c in row}
    network, detector = (Worker(plan.choices[node], plan.model) for node in ("unary", "detector"))
    for index, item in enumerate(tqdm(items, "Segmenting", unit="frame", disable=None)):
        truth = Boxed.of(read_image(item.image), data.labels(item), things)
        centres = network.step({"frame": Frame(0, truth.image, None, None)})["unary"].centres
        found = detector.step({"shape": truth.image.shape, "centres": centres})["detections"]
        trial = Trial(truth, found)
        for column, step in steps.items():
            if index % step == 0:
                column.add(trial, [names.index(name) for name in SCORED])
    return len(items), tables


def print_table(table: Table, frames: int) -> None:
    headings = [f"{heading}, {name}" for heading in table.headings for name in SCORED]
    print(f"| {table.title} ({-(-frames // table.every)} frames) | {' | '.join(headings)} |")
    print("|---" * (len(headings) + 1) + "|")
    for name, row in table.rows.items():
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in figures(row))} |")


def figures(row: list[Column]) -> np.ndarray:
    return np.concatenate([column.figures() for column in row])


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the blob model's studies, as Markdown.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--every", type=int, default=1, help="train and score on every n-th frame")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    try:
        frames, tables = measure(arguments.dataset, arguments.split, max(arguments.every, 1))
    except InputError as error:
        sys.exit(str(error))
    for table in tables:
        print()
        print_table(table, frames)
    full, few, helped = map(figures, tables[-1].rows.values())
    shares = [
        f"{gain / loss:z.0%}" if loss >= 1 else "under 1 point lost"
        for gain, loss in zip(helped - few, full - few, strict=True)
    ]
    print(f"| Share of the loss that boxes recover | {' | '.join(shares)} |")
    print(f"{time.process_time():.0f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main()
