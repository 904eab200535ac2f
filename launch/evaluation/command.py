"""`scenelabel eval`: the whole pipeline's accuracy on a labelled dataset."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...models.datasets.dataset import Dataset, Item
from ...models.datasets.layouts import open_dataset
from ...models.datasets.metrics import Confusion, Scores
from ...models.datasets.names import few
from ...models.folder import BUNDLED
from ...nodes.job import Clip
from ...stream.errors import DiskError, InputError
from ...stream.outputs.result import scale_map
from ...stream.video.stills import images_in
from ...stream.words import plural
from .. import options
from ..pipeline.supervisor import Pipeline
from ..plan import Plan
from ..progress import followed
from . import report, reportfile
from .worst import Worst


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help="a folder of images and their masks")
    add("--split", help="default: test if it has labels, else val, else the whole dataset")
    add("--fps", type=float, help="the frame rate, if the split is a video")
    add("--json", action="store_true", help="print one JSON object")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--report", type=Path, metavar="FILE", help="default: a new DATASET-SPLIT-report.html")
    add("--no-report", action="store_true", help="write no HTML report")
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    if arguments.report:
        reportfile.refuse_other_file(arguments.report)
    plan, worst = options.plan_from(arguments), Worst()
    if plan.place_of("reader"):
        raise InputError("eval reads the dataset on this host: add --set reader.address=")
    dataset = open_dataset(arguments.dataset, plan.model.classes)
    split, items = _chosen(dataset, arguments.split)
    frames, scores = evaluate(plan, dataset, items, arguments.fps, worst.add)
    print(_json(frames, scores) if arguments.json else table(frames, scores), flush=True)
    if arguments.no_report:
        return
    title, facts = f"{arguments.dataset.resolve().name}, {split}", _facts(plan, arguments)
    page = report.page(title, facts, dataset.classes, frames, scores, worst.cases)
    try:
        path = reportfile.write(arguments.report or reportfile.new_path(title), page)
    except (InputError, DiskError) as error:
        if arguments.report:
            raise
        print(f"No report: {error}. Choose a place with --report.", file=sys.stderr)
    else:
        print(f"Report: {path}", file=sys.stderr if arguments.json else sys.stdout)


def evaluate(
    plan: Plan,
    dataset: Dataset,
    items: Sequence[Item],
    fps: float | None = None,
    observe: Callable[[Item, np.ndarray, np.ndarray], object] | None = None,
) -> tuple[int, Scores]:
    """Label the items that have masks, in the order that `scenelabel label` would, and score them.

    `dataset` must be open with the plan's classes. `observe` is given each item with its truth and
    its labels.
    """
    confusion = Confusion([label.name for label in dataset.classes])
    counted = np.array([dataset.counted_as.get(label, label) for label in range(256)], np.uint8)
    with _gathered(items) as (folder, ordered):
        clip = Clip(str(folder), fps=fps)
        with Pipeline(plan, clip, ("picture", "scene.labels")) as pipeline:
            for parts in followed(pipeline):
                picture = parts["picture"]
                item = ordered[picture.number]
                truth = dataset.labels(item)
                if truth.shape != (picture.height, picture.width):
                    raise InputError(f"{item.mask} is not the size of its image")
                labels = scale_map(counted[parts["labels"]], picture.width, picture.height)
                confusion.add(truth, labels)
                if observe:
                    observe(item, truth, labels)
    return len(ordered), confusion.scores()


def table(frames: int, scores: Scores) -> str:
    rows = [(name, scores.recall[name], iou) for name, iou in scores.iou.items()]
    rows.append(("mean", scores.mean_recall, scores.miou))
    width = max(12, *map(len, scores.iou))
    return "\n".join([
        f"{'':{width}} recall    IoU",
        *(f"{name:{width}} {recall:6.1f} {iou:6.1f}" for name, recall, iou in rows),
        "",
        f"Global accuracy {scores.accuracy:.1f}% over {plural(frames, 'frame')}",
    ])  # fmt: skip


def _json(frames: int, scores: Scores) -> str:
    return json.dumps({
        "frames": frames,
        "miou": round(scores.miou, 2),
        "global": round(scores.accuracy, 2),
        "mean_recall": round(scores.mean_recall, 2),
        "iou": {name: round(value, 2) for name, value in scores.iou.items()},
        "recall": {name: round(value, 2) for name, value in scores.recall.items()},
    })  # fmt: skip


def _facts(plan: Plan, arguments: Namespace) -> dict[str, str]:
    """What was measured. Files go by their last names, since a report is passed on."""
    model = "bundled" if plan.model.folder == BUNDLED else plan.model.folder.resolve().name
    facts = {"model": model, "preset": plan.preset, "fps": arguments.fps}
    facts |= options.settings_from(arguments) | {"scenelabel": version("scenelabel")}
    return {name: Path(str(value)).name for name, value in facts.items() if value is not None}


def _chosen(dataset: Dataset, split: str | None) -> tuple[str, list[Item]]:
    """The split's name and its checked items."""
    masked = {name for name, items in dataset.splits.items() if any(one.mask for one in items)}
    usual = (name for name in ("test", "val") if name in masked)
    if split := split or next(usual, None):
        items = dataset.split(split)
    else:
        split, items = "all", [item for some in dataset.splits.values() for item in some]
    for note in dataset.check(items).notes:
        print(note, file=sys.stderr)
    names = [label.name for label in dataset.classes]
    for true in dict.fromkeys(dataset.counted_as.values()):
        ours = (names[one] for one, wider in dataset.counted_as.items() if wider == true)
        print(f"Scored as {names[true]}: the model's {few(ours, 12)}", file=sys.stderr)
    if 0 < (unmasked := sum(item.mask is None for item in items)) < len(items):
        print(f"Images with no mask are left out: {unmasked} of {len(items)}.", file=sys.stderr)
    return split, items


@contextmanager
def _gathered(items: Sequence[Item]) -> Iterator[tuple[Path, list[Item]]]:
    """One folder of links to the images that have masks, and their items in the reader's order.

    Links keep the images' names, by which boxes from a file are matched, unless two would clash.
    """
    masked = [item for item in items if item.mask]
    if not masked:
        raise InputError("none of the images has a mask to score against")
    named = {item.image.name: item for item in masked}
    if len({name.casefold() for name in named}) < len(masked):
        folders = dict.fromkeys(item.image.parent for item in masked)
        numbers = {folder: number for number, folder in enumerate(folders)}
        named = {f"{numbers[item.image.parent]}-{item.image.name}": item for item in masked}
    with TemporaryDirectory(prefix="scenelabel-") as temporary:
        links = {Path(temporary, name): item for name, item in named.items()}
        for link, item in links.items():
            link.symlink_to(item.image.absolute())
        try:
            yield Path(temporary), [links[link] for link in images_in(Path(temporary))]
        except InputError as error:
            text = str(error)
            for link, item in links.items():
                text = text.replace(str(link), str(item.image))
            raise InputError(text) from error
