"""Results in other tools' formats. Each is written as it is read, so memory stays flat."""

import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from ...models.datasets.runs import run_lengths
from ...stream.errors import InputError
from ...stream.outputs.names import OBJECTS
from .originals import frame_size, originals
from .results import Found, Line, Results


class Export(NamedTuple):
    """What to write. Each writer returns how many objects it wrote."""

    results: Results
    classes: set[str]
    source: Path | None

    def objects(self) -> Iterator[tuple[Line, Found]]:
        for line in self.results:
            yield from ((line, one) for one in line.objects if one.name in self.classes)


def write_coco(export: Export, file: IO[bytes]) -> int:
    """Ids count from 1: an image's is its frame's number + 1, and a category's its class's + 1."""
    results = export.results
    info = {
        "description": "Model-labelled by scenelabel",
        "version": version("scenelabel"),
        "complete": results.complete,
    }
    categories = (
        {"id": number, "name": label.name, "supercategory": "", "color": label.colour}
        for number, label in enumerate(results.run.classes, 1)
        if label.name in export.classes
    )
    images = (
        {"id": line.frame + 1, "file_name": name, "width": width, "height": height}
        | {"frame": line.frame, "time": line.time}
        for line, (name, width, height) in originals(results, export.source)
    )
    annotations = (
        {
            "id": number,
            "image_id": line.frame + 1,
            "category_id": results.ids[one.name] + 1,
            "track_id": one.track,
            "score": one.score,
            "bbox": _corner_and_size(one, 0),
            "area": _area(results, line, one),
            "iscrowd": 0,
            "segmentation": one.mask,
        }
        for number, (line, one) in enumerate(export.objects(), 1)
    )
    file.write(b'{"info":' + msgspec.json.encode(info) + b',"licenses":[]')
    _write_list(file, b"categories", categories)
    _write_list(file, b"images", images)
    written = _write_list(file, b"annotations", annotations)
    file.write(b"}\n")
    return written


def write_mot(export: Export, file: IO[bytes]) -> int:
    """A tracker's results, which have no class."""
    rows = (f"{_mot_box(line, one)},{one.score:g},-1,-1,-1" for line, one in export.objects())
    return _write_lines(file, rows)


def write_mot_gt(export: Export, file: IO[bytes]) -> int:
    """A sequence's annotations, with classes, as a zip archive."""
    results = export.results
    names = [name for name in results.ids if name in export.classes]
    numbers = {name: number for number, name in enumerate(names, 1)}
    rows = (f"{_mot_box(line, one)},1,{numbers[one.name]},1" for line, one in export.objects())
    width, height = frame_size(results, export.source)
    sequence = {
        "name": " ".join(results.folder.resolve().name.split()),
        "imDir": "img1",
        "frameRate": max(round(results.fps or 1), 1),
        "seqLength": results.last_frame + 1,
        "imWidth": width,
        "imHeight": height,
        "imExt": ".jpg",
    }
    parts = {
        "seqinfo.ini": ["[Sequence]", *(f"{key}={value}" for key, value in sequence.items())],
        "gt/labels.txt": [" ".join(name.splitlines()) for name in names],
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, lines in parts.items():
            with archive.open(name, "w") as part:
                _write_lines(part, lines)
        with archive.open("gt/gt.txt", "w", force_zip64=True) as part:
            return _write_lines(part, rows)


def _mot_box(line: Line, one: Found) -> str:
    """MOT counts frames and pixels from 1."""
    return ",".join(map(str, (line.frame + 1, one.track, *_corner_and_size(one, 1))))


def _corner_and_size(one: Found, origin: int) -> list[float]:
    x1, y1, x2, y2 = one.box
    return [round(value, 2) for value in (x1 + origin, y1 + origin, x2 - x1, y2 - y1)]


def _write_list(file: IO[bytes], key: bytes, entries: Iterable[Any]) -> int:
    file.write(b',\n"' + key + b'":[')
    count = 0
    for count, entry in enumerate(entries, 1):
        file.write((b",\n" if count > 1 else b"\n") + msgspec.json.encode(entry))
    file.write(b"]")
    return count


def _write_lines(file: IO[bytes], lines: Iterable[str]) -> int:
    return sum(bool(file.write(f"{line}\n".encode(errors="replace"))) for line in lines)


def _area(results: Results, line: Line, one: Found) -> int:
    runs = run_lengths(one.mask.counts)
    if runs.sum() != one.mask.size[0] * one.mask.size[1]:
        raise InputError(f"{results.folder / OBJECTS} has a damaged mask in frame {line.frame}")
    return int(runs[1::2].sum())
