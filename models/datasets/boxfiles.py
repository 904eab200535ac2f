"""The formats of box files, each read into one form."""

import math
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import yaml

from ...stream.errors import InputError
from . import coco
from .names import tidy
from .tables import read_table, read_text

YOLO_SLACK = 0.25  # of the image: boxes may overhang it, but pixels are not shares

Box = tuple[float, float, float, float]


class Drawn(NamedTuple):
    """One image's boxes, as a file gives them."""

    file: Path
    image: str | None  # None where the file is named after its image
    size: tuple[float, float] | None  # of the image that they were drawn on, if stated
    boxes: list[Box]  # x1, y1, x2, y2
    names: list[str]
    shares: bool = False  # whether they are shares of the upright image, not pixels


def read_coco(path: Path) -> list[Drawn] | None:
    """None if the file is JSON of another kind."""
    data = coco.read_dataset(path) if path.stat().st_size else None  # as `eval --json >` leaves it
    if data is None:
        return None
    drawn = {
        str(i.id): Drawn(path, i.file_name, _size(i.width, i.height), [], []) for i in data.images
    }
    names = {one.name: tidy(one.name) or f"class {one.id}" for one in data.categories}
    for image, name, box in coco.named_boxes(data, path):
        x, y, width, height = box.bbox
        drawn[image].boxes.append((x, y, x + width, y + height))
        drawn[image].names.append(names[name])
    return list(drawn.values())


def read_xml(path: Path) -> list[Drawn] | None:
    """Pascal VOC, or CVAT for images. None if the file is XML of another kind."""
    try:
        if path.stat().st_size > coco.MAX_BYTES:
            raise ValueError(f"it is over the limit of {coco.MAX_BYTES >> 20} MB")
        root = ElementTree.fromstring(path.read_bytes().lstrip())
        if root.tag == "annotation":
            return [_voc(root, path)]
        return [
            _cvat(image, path) for image in root.findall("image") if root.tag == "annotations"
        ] or None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not Pascal VOC or CVAT XML: {error}") from error


def read_yolo(path: Path, names: dict[int, str] | None, unnamed: str) -> Drawn:
    """Lines of a class, then a centre and size or an outline. `unnamed` explains a lost name."""
    drawn = Drawn(path, None, None, [], [], shares=True)
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if not (words := text.split()) or words[0].startswith("#"):
            continue
        try:
            number, box = _yolo(words)
            if names is not None and number not in names:
                raise ValueError(f"class {number} {unnamed}")
        except ValueError as error:
            raise InputError(f"{path}: line {line}: {error}") from error
        drawn.boxes.append(box)
        drawn.names.append(f"class {number}" if names is None else names[number])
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
        return {int(number): _name(name) for number, name in names.items()}
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error


def _yolo(words: list[str]) -> tuple[int, Box]:
    number, *values = map(_number, words)
    outline = len(values) >= 6 and len(values) % 2 == 0
    if number < 0 or number % 1 or not (outline or len(values) in (4, 5)):  # the fifth is a score
        raise ValueError("it is not YOLO's CLASS X Y WIDTH HEIGHT")
    if not all(-YOLO_SLACK <= value <= 1 + YOLO_SLACK for value in values):
        raise ValueError("YOLO's coordinates run from 0 to 1")
    if outline:
        return int(number), _around(values)
    x, y, width, height = values[:4]
    return int(number), _around([x - width / 2, y - height / 2, x + width / 2, y + height / 2])


def _voc(root: ElementTree.Element, path: Path) -> Drawn:
    size = _size(*(_number(root.findtext(f"size/{side}") or "0") for side in ("width", "height")))
    drawn = Drawn(path, None, size, [], [])
    for node in root.findall("object"):
        sides = [
            _number(node.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
        ]
        x1, y1, x2, y2 = _around(sides)
        drawn.boxes.append((x1 - 1, y1 - 1, x2, y2))  # VOC numbers its pixels from 1
        drawn.names.append(_name(node.findtext("name")))
    return drawn


def _cvat(image: ElementTree.Element, path: Path) -> Drawn:
    size = _size(*(_number(image.get(side, "0")) for side in ("width", "height")))
    drawn = Drawn(path, image.attrib["name"], size, [], [])
    for node in image:
        if node.tag == "box":
            x1, y1, x2, y2 = (_number(node.get(side)) for side in ("xtl", "ytl", "xbr", "ybr"))
            corners = np.array([x1, x2, x2, x1]) + 1j * np.array([y1, y1, y2, y2])
            turn = np.exp(1j * math.radians(_number(node.get("rotation", "0"))))
            points = ((corners - corners.mean()) * turn + corners.mean()).view(float).tolist()
        elif node.tag == "polygon":
            points = [_number(one) for one in node.get("points", "").replace(";", ",").split(",")]
        elif node.tag == "mask":
            x, y, width, height = (_number(node.get(k)) for k in ("left", "top", "width", "height"))
            points = [x, y, x + width, y + height]
        else:
            continue
        drawn.boxes.append(_around(points))
        drawn.names.append(_name(node.get("label")))
    return drawn


def _around(points: list[float]) -> Box:
    """The box around x, y, x, y, ..."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def _size(width: float | None, height: float | None) -> tuple[float, float] | None:
    return (width, height) if width and height and min(width, height) > 0 else None


def _number(text: str | None) -> float:
    if text is None:
        raise ValueError("a box lacks a coordinate")
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text.strip()} is not a number")
    return number


def _name(text: str | None) -> str:
    if not text or not tidy(text):
        raise ValueError("a name is missing")
    return tidy(text)
