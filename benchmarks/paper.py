"""Table 1 of Floros et al., under their protocol: 240 rows, and each frame alone.

python benchmarks/paper.py CAMVID [--split test] [--model DIR]
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from scenelabel.launch.plan import make_plan
from scenelabel.launch.train.samples import observe
from scenelabel.models.crf.objects import NO_FIGURES
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.datasets.metrics import Confusion, Scores
from scenelabel.nodes.stages import Worker
from scenelabel.stream.errors import InputError
from scenelabel.stream.video.stills import read_image

# Each row's figures, if any, and its settings
ROWS = {
    "Unary alone": ("", {"crf.fitted": "pairwise", "crf.potts": 0, "crf.thing_bias": 0}),
    "Pairwise": ("", {"crf.fitted": "pairwise"}),
    "Segments": ("", {"crf.fitted": "segments"}),
    "GrabCut objects": ("grabcut", {"crf.fitted": "grabcut"}),
    "Top-down objects": ("top-down", {"crf.fitted": "top-down"}),
}
COLUMNS = (
    *("building", "tree", "sky", "car", "sign", "road"),
    *("pedestrian", "fence", "pole", "sidewalk", "bicyclist"),
)


def measure(dataset: Path, split: str, folder: Path | None) -> dict[str, Scores]:
    """All rows share each frame's unary and boxes."""
    model = make_plan("paper", folder).model
    crfs = {
        row: Worker(make_plan("paper", folder, settings).choices["crf"], model)
        for row, (_, settings) in ROWS.items()
    }
    confusions = {row: Confusion([label.name for label in model.classes]) for row in ROWS}
    data = open_dataset(dataset, model.classes)
    pairs = ((read_image(item.image), data.labels(item)) for item in data.split(split))
    for frame, unary, figures, truth in observe(model, pairs):
        for row, crf in crfs.items():
            shown = figures.get(ROWS[row][0], NO_FIGURES)
            scene = crf.step({"frame": frame, "unary": unary, "figures": shown})["scene"]
            confusions[row].add(truth, scene.labels)
    return {row: confusion.scores() for row, confusion in confusions.items()}


def print_table(
    title: str, rows: dict[str, Scores], values: Callable[[Scores], dict[str, float]]
) -> None:
    columns = (*COLUMNS, "global", "average")
    print(f"| {title} | {' | '.join(map(str.title, columns))} |")
    print("|---" * (len(columns) + 1) + "|")
    for row, scores in rows.items():
        known = values(scores)
        cells = (f"{known[name]:.1f}" if name in known else "-" for name in columns)
        print(f"| {row} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the paper's Table 1, as Markdown.")
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    try:
        rows = measure(arguments.dataset, arguments.split, arguments.model)
    except InputError as error:
        sys.exit(str(error))
    print_table(
        "Recall", rows, lambda s: s.recall | {"global": s.accuracy, "average": s.mean_recall}
    )
    print()
    print_table("IoU", rows, lambda s: s.iou | {"average": s.miou})


if __name__ == "__main__":
    main()
