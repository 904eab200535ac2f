"""Objects from COCO JSON and YOLO text."""

from pathlib import Path

import yaml

from ...stream.errors import InputError
from . import coco
from .drawn import Box, Drawn, around, class_name, finite, stated_size
from .names import tidy
from .shapes import Polygons, polygons
from .tables import read_table, read_text

YOLO_SLACK = 0.25  # of the image: boxes may overhang it, but pixels are not shares


def read_coco(path: Path) -> list[Drawn] | None:
    """None if the file is JSON of another kind."""
    data = coco.read_dataset(path) if path.stat().st_size else None  # as `eval --json >` leaves it
    if data is None:
        return None
    drawn = {
        str(i.id): Drawn(path, i.file_name, stated_size(i.width, i.height)) for i in data.images
    }
    names = {one.name: tidy(one.name) or f"class {one.id}" for one in data.categories}
    for image, name, box in coco.named_boxes(data, path):
        x, y, width, height = box.bbox
        corners, shape = (x, y, x + width, y + height), coco.shape_of(box, path)
        drawn[image].add(names[name], corners, shape, crowd=bool(box.iscrowd))
    return list(drawn.values())


def read_yolo(path: Path, names: dict[int, str] | None, unnamed: str) -> Drawn:
    """Lines of a class, then a centre and size or an outline. `unnamed` explains a lost name."""
    drawn = Drawn(path, None, None, shares=True)
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if not (words := text.split()) or words[0].startswith("#"):
            continue
        try:
            number, box, shape = _yolo(words)
            if names is not None and number not in names:
                raise ValueError(f"class {number} {unnamed}")
        except ValueError as error:
            raise InputError(f"{path}: line {line}: {error}") from error
        drawn.add(f"class {number}" if names is None else names[number], box, shape)
    return drawn


def read_yolo_names(path: Path) -> dict[int, str] | None:
    """From data.yaml, or from one name a line. None if a YAML file has no `names`."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(entry.name for entry in read_table(path)))
    try:
        data = yaml.load(read_text(path), yaml.BaseLoader)  # as text, so that `no` stays a name
        if not isinstance(data, dict) or "names" not in data:
            return None
        if "kpt_shape" in data:
            raise ValueError("its labels are poses, not boxes")
        names = data["names"]
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not isinstance(names, dict) or not all(isinstance(n, str) for n in names.values()):
            raise ValueError("names is not a list of names")
        return {int(number): class_name(name) for number, name in names.items()}
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error


def _yolo(words: list[str]) -> tuple[int, Box, Polygons | None]:
    number, *values = map(finite, words)
    outline = len(values) >= 6 and len(values) % 2 == 0
    if number < 0 or number % 1 or not (outline or len(values) in (4, 5)):  # the fifth is a score
        raise ValueError("it is not YOLO's CLASS X Y WIDTH HEIGHT")
    if not all(-YOLO_SLACK <= value <= 1 + YOLO_SLACK for value in values):
        raise ValueError("YOLO's coordinates run from 0 to 1")
    if outline:
        return int(number), around(values), polygons([values], shares=True)
    x, y, width, height = values[:4]
    return int(number), around([x - width / 2, y - height / 2, x + width / 2, y + height / 2]), None
