"""Boxes from a COCO JSON file: a dataset, or a detector's bare list of results."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from ...stream.errors import InputError
from ...stream.messages import Detections
from .names import class_id, plain
from .shapes import Bitmap, Shape, polygons

MAX_BYTES = 1 << 29
MOST_BOXES = 255  # in a frame: the best are kept

# A bare list names no categories, so its ids are those of the COCO data set.
COCO_IDS = {1: "person", 3: "car", 6: "bus", 8: "truck", 10: "traffic light", 13: "stop sign"}

T = TypeVar("T")
Id = int | str
Place = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Length = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class _Annotation(msgspec.Struct):
    image_id: Id
    category_id: Id
    bbox: tuple[Place, Place, Length, Length]
    score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    category_name: str | None = None
    iscrowd: bool | float | None = None
    segmentation: Any = None  # checked only where it is used


class _Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]]


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: Length | None = None
    height: Length | None = None


class _Category(msgspec.Struct):
    id: Id
    name: str


class _Dataset(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


class CocoBoxes:
    """A file's boxes by frame, with its categories mapped to a model's class names."""

    def __init__(self, path: Path, classes: list[str]) -> None:
        self._path, data = path, _read(path)
        self._first_miss, self._matched = None, False
        self._rows: dict[str, list[tuple[float, ...]]] = {str(i.id): [] for i in data.images}
        ids = {category.name: class_id(category.name, classes) for category in data.categories}
        for image, name, box in named_boxes(data, path):
            if (thing := ids[name]) is not None and not box.iscrowd:
                self._rows[image].append((*box.bbox, thing, 1 if box.score is None else box.score))
        if not any(self._rows.values()):
            raise InputError(f"{path} has no box of any of the classes {', '.join(classes)}")
        self._named: dict[str | int, list[_Image]] = defaultdict(list)
        for image in data.images:
            file = PureWindowsPath(plain(image.file_name))  # which takes either kind of slash
            for key in {file.name, file.stem, *map(int, re.findall(r"\d{1,18}$", file.stem))}:
                self._named[key].append(image)

    def of(self, name: str, source: tuple[int, int], working: tuple[int, int]) -> Detections:
        """The boxes of the frame whose mask has this name, in working pixels. Sizes are w, h."""
        image = self._image(name)
        rows = np.array(self._rows[str(image.id)] if image else []).reshape(-1, 6)
        if image and image.width and image.height:  # its boxes may be of a scaled copy
            if abs(image.width * source[1] / (image.height * source[0]) - 1) > 0.02:
                raise InputError(
                    f"{self._path} says that {image.file_name} is {image.width:g}x{image.height:g},"
                    f" but the frame is {source[0]}x{source[1]}"
                )
            size = image.width, image.height
        else:
            size = source
        shares = np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]] / np.tile(size, 2)
        boxes = (shares.clip(0, 1) * np.tile(working, 2)).astype(np.float32)
        visible = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(1))
        best = visible[np.argsort(-rows[visible, 5], kind="stable")[:MOST_BOXES]]
        things, scores = rows[best, 4:].T
        return Detections(boxes[best], things.astype(np.uint8), scores.astype(np.float32))

    def check_matched(self) -> None:
        """Raise if frames were asked for and the file had none of them."""
        if self._first_miss is not None and not self._matched:
            raise InputError(
                f"{self._path} matches no frame: it names none like {self._first_miss}"
            )

    def _image(self, name: str) -> _Image | None:
        """By name or else, as a video's frames are named by their numbers, by number."""
        found = self._named.get(plain(name))
        if not found and name.isdecimal():
            found = self._named.get(int(name))
        if not found:
            self._first_miss = self._first_miss or name
            return None
        if len(found) > 1:
            both = " and ".join(image.file_name for image in found[:2])
            raise InputError(f"in {self._path}, both {both} match the frame {name}")
        self._matched = True
        return found[0]


def read_dataset(path: Path) -> _Dataset | None:
    """None if the file is JSON of another kind."""
    parsed = _parse(path)
    is_coco = isinstance(parsed, dict) and "annotations" in parsed
    return _convert(parsed, _Dataset, path) if is_coco else None


def named_boxes(data: _Dataset, path: Path) -> Iterator[tuple[str, str, _Annotation]]:
    """Each annotation, after its image's id and its category's name."""
    images = {str(image.id) for image in data.images}
    if len(images) < len(data.images):
        raise InputError(f"{path} gives two images the same id")
    names = {str(category.id): category.name for category in data.categories}
    for box in data.annotations:
        if str(box.image_id) not in images:
            raise InputError(f"{path} has a box in image {box.image_id}, which it does not list")
        if str(box.category_id) not in names:
            raise InputError(f"{path} has a box of the unlisted category {box.category_id}")
        yield str(box.image_id), names[str(box.category_id)], box


def shape_of(annotation: _Annotation, path: Path) -> Shape | None:
    """None if it has only a box."""
    if not (given := annotation.segmentation):
        return None
    try:
        if isinstance(given, dict):
            runs = msgspec.convert(given, _Runs, strict=False)
            counts = runs.counts if isinstance(runs.counts, str) else array("q", runs.counts)
            return Bitmap(counts, runs.size[1], runs.size[0])
        flat = isinstance(given, list) and not isinstance(given[0], list)
        return polygons(
            msgspec.convert([given] if flat else given, list[list[Place]], strict=False)
        )
    except ValueError as error:
        raise InputError(
            f"{path}: a segmentation in image {annotation.image_id}: {error}"
        ) from error


def _parse(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large: the limit is {MAX_BYTES >> 20} MB")
        return json.loads(path.read_bytes())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not COCO JSON: {error}") from error


def _convert(parsed: Any, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(parsed, kind, strict=False)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not COCO JSON: {error}") from error


def _read(path: Path) -> _Dataset:
    if not isinstance(parsed := _parse(path), list):
        return _convert(parsed, _Dataset, path)
    results = _convert(parsed, list[_Annotation], path)
    usual = {str(number): name for number, name in COCO_IDS.items()}
    for box in results:
        if str(box.category_id) == "0" and not box.category_name:
            raise InputError(
                f"{path} has a category_id 0, but COCO's start at 1: name its categories"
            )
        box.category_id = box.category_name or usual.get(str(box.category_id), "")
    images = [_Image(name, name) for name in dict.fromkeys(str(box.image_id) for box in results)]
    names = {str(box.category_id) for box in results}
    return _Dataset(images, results, [_Category(name, name) for name in names])
