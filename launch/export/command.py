"""`scenelabel export`: a folder of results as COCO or MOT."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ...stream.errors import InputError
from ...stream.outputs import names
from ...stream.outputs.files import whole, writing
from ...stream.words import plural
from .formats import Export, write_coco, write_mot, write_mot_gt
from .results import Results

FORMATS = {
    "coco": (write_coco, ".json"),
    "mot": (write_mot, ".txt"),
    "mot-gt": (write_mot_gt, ".zip"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=Path, metavar="DIR", help="a folder that holds objects.jsonl and run.json")
    add(
        "--format",
        required=True,
        type=str.lower,
        choices=FORMATS,
        help="mot is a tracker's results; mot-gt is a zip of annotations with classes",
    )
    add("--out", type=Path, metavar="FILE", help="default: DIR-FORMAT.*, in the current folder")
    add("--overwrite", action="store_true", help="replace FILE")
    add("--classes", metavar="LIST", help="only these, such as car,pedestrian")
    add("--source", type=Path, metavar="PATH", help="the labelled images, if they have moved")


def run(arguments: Namespace) -> None:
    folder, (write, suffix) = arguments.results, FORMATS[arguments.format]
    if folder.name in (names.OBJECTS, names.RUN) and folder.is_file():
        folder = folder.parent
    stem = folder.resolve().name.removesuffix("-labelled")
    out = arguments.out or Path(f"{stem}-{arguments.format}{suffix}")
    _refuse_to_replace(out, folder, arguments.overwrite)
    results = Results(folder)
    export = Export(results, _classes(arguments.classes, results), arguments.source)
    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
    with whole(out, shared=True) as partial, partial.open("wb") as file:
        objects = write(export, file)
        _refuse_to_replace(out, folder, arguments.overwrite)  # a long export gives others time
    if not results.complete:
        print(f"{folder} is incomplete: it ends at frame {results.last_frame}.", file=sys.stderr)
    frames = plural(results.frames, "frame")
    print(f"Exported {plural(objects, 'object')} in {frames} to {out}")


def _classes(listed: str | None, results: Results) -> set[str]:
    if listed is None:
        return set(results.ids)
    chosen = [listed] if listed in results.ids else [one.strip() for one in listed.split(",")]
    for name in chosen:
        if name not in results.ids:
            raise InputError(f"no class {name!r}: choose from {', '.join(results.ids)}")
    return set(chosen)


def _refuse_to_replace(out: Path, folder: Path, overwrite: bool) -> None:
    with writing(out):
        if out.resolve() in [(folder / name).resolve() for name in names.FILES]:
            raise InputError(f"{out} is one of the results: give --out another name")
        if os.path.lexists(out) and (out.is_symlink() or not out.is_file()):
            raise InputError(f"{out} is not a plain file: give --out a file's name")
        if out.exists() and not overwrite:
            raise InputError(f"{out} exists: use --overwrite, or another --out")
