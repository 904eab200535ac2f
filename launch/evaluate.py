"""`scenelabel eval`: the whole pipeline's accuracy on a labelled split."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..models.datasets import camvid
from ..models.datasets.metrics import Confusion, Scores
from ..nodes.job import Clip
from ..stream.errors import InputError
from ..stream.outputs.result import scale_map
from . import options
from .plan import Plan
from .progress import followed
from .supervisor import Pipeline


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="holds SPLIT/ and SPLITannot/")
    add("--split", default="test", help="default: test")
    add("--fps", type=float, help="the frame rate, if the split is a video")
    add("--json", action="store_true", help="print one JSON object")
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    root, split = Path(arguments.dataset), arguments.split
    frames, scores = evaluate(options.plan_from(arguments), root, split, arguments.fps)
    print(_json(frames, scores) if arguments.json else _table(frames, scores))


def evaluate(plan: Plan, root: Path, split: str, fps: float | None) -> tuple[int, Scores]:
    """The split's images are labelled in order, as `scenelabel label` would."""
    truths = {image.stem: mask for image, mask in camvid.pairs(root, split)}
    names = [label.name for label in camvid.CLASSES]
    if [label.name for label in plan.model.classes] != names:
        raise InputError(f"the model's classes are not the dataset's: {', '.join(names)}")
    confusion = Confusion(names)
    with Pipeline(plan, Clip(str(root / split), fps=fps), ("picture", "scene.labels")) as pipeline:
        for parts in followed(pipeline):
            picture = parts["picture"]
            if picture.name not in truths:
                raise InputError(f"{root / split / picture.name} has no mask")
            truth = camvid.read_mask(truths[picture.name])
            if truth.shape != (picture.height, picture.width):
                raise InputError(f"{truths[picture.name]} is not the size of its image")
            confusion.add(truth, scale_map(parts["labels"], picture.width, picture.height))
    return pipeline.timings.frames, confusion.scores()


def _json(frames: int, scores: Scores) -> str:
    return json.dumps({
        "frames": frames,
        "miou": round(scores.miou, 2),
        "global": round(scores.accuracy, 2),
        "mean_recall": round(scores.mean_recall, 2),
        "iou": {name: round(value, 2) for name, value in scores.iou.items()},
        "recall": {name: round(value, 2) for name, value in scores.recall.items()},
    })  # fmt: skip


def _table(frames: int, scores: Scores) -> str:
    rows = [(name, scores.recall[name], iou) for name, iou in scores.iou.items()]
    rows.append(("mean", scores.mean_recall, scores.miou))
    return "\n".join([
        f"{'':12} recall    IoU",
        *(f"{name:12} {recall:6.1f} {iou:6.1f}" for name, recall, iou in rows),
        "",
        f"Global accuracy {scores.accuracy:.1f}% over {frames} frames",
    ])  # fmt: skip
