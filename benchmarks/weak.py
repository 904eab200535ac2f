"""What boxes add to a tenth of the masks, through `scenelabel train` and the whole pipeline.

python benchmarks/weak.py CAMVID --keep DIR

It trains the paper preset, which owes nothing to the bundled weights, on every tenth mask, and
again with boxes for the other frames. The bundled model stands for all the masks. Models in DIR
are kept for the next run.
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from scenelabel.launch.evaluation.command import evaluate
from scenelabel.launch.plan import make_plan
from scenelabel.models.datasets.dataset import Dataset
from scenelabel.models.datasets.instances import object_boxes
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.folder import BUNDLED, MANIFEST
from scenelabel.models.labelclass import thing_ids

SHOWN = "car", "pedestrian"


def build(camvid: Dataset, root: Path, with_boxes: bool) -> None:
    """Boxes are cut from the masks that are left out."""
    train, images, annotations = camvid.split("train"), [], []
    for split, items in (("train", train[::10]), ("val", camvid.split("val"))):
        for folder in (root / split, root / f"{split}annot"):
            folder.mkdir(parents=True, exist_ok=True)
        for item in items:
            assert item.mask
            shutil.copyfile(item.image, root / split / item.image.name)
            shutil.copyfile(item.mask, root / f"{split}annot" / item.mask.name)
    if not with_boxes:
        return
    things = thing_ids(camvid.classes)
    for number, item in enumerate(train):
        if number % 10:
            shutil.copyfile(item.image, root / "train" / item.image.name)
            images.append({"id": number, "file_name": item.image.name})
            boxes, classes = object_boxes(camvid.labels(item), things)
            boxes[:, 2:] -= boxes[:, :2]
            annotations += [
                {"image_id": number, "category_id": thing, "bbox": box}
                for box, thing in zip(boxes.tolist(), classes.tolist(), strict=True)
            ]
    categories = [{"id": thing, "name": camvid.classes[thing].name} for thing in things]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    (root / "train.json").write_text(json.dumps(coco))


def trained(camvid: Dataset, folder: Path, with_boxes: bool) -> Path:
    data, model = folder / "data", folder / "model"
    if not (model / MANIFEST).exists():
        build(camvid, data, with_boxes)
        program = Path(sys.executable).with_name("scenelabel")
        words = [program, "train", data, "--out", model, "--preset", "paper"]
        subprocess.run(words, stdout=sys.stderr, check=True)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path)
    parser.add_argument("--keep", type=Path, required=True, metavar="DIR")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    camvid = open_dataset(arguments.camvid)
    models = {
        "100% masks": BUNDLED,
        "10% masks": trained(camvid, arguments.keep / "masks", with_boxes=False),
        "10% masks + boxes": trained(camvid, arguments.keep / "boxes", with_boxes=True),
    }
    print("| Training labels | mIoU | Car | Pedestrian |\n|---|---|---|---|")
    for name, model in models.items():
        _, scores = evaluate(make_plan("paper", model), camvid, camvid.split(arguments.split))
        figures = [scores.miou, *(scores.iou[thing] for thing in SHOWN)]
        print(f"| {name} |", *(f"{figure:.1f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
