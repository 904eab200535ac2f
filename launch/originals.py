"""The name and size of each labelled frame, which objects.jsonl does not hold."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL.ExifTags import Base

from ..stream.errors import InputError
from ..stream.outputs.folder import is_ours
from ..stream.outputs.names import MASKS, OVERLAY
from ..stream.outputs.resume import fingerprint
from ..stream.video.decoded import numbered
from ..stream.video.source import open_source
from ..stream.video.stills import images_in, is_image, natural, open_image
from .results import Line, Results

TURNED = (5, 6, 7, 8)  # the EXIF orientations that swap an image's sides


class Original(NamedTuple):
    name: str
    width: int
    height: int


def originals(results: Results, source: Path | None = None) -> Iterator[tuple[Line, Original]]:
    """Frames of images take the images' names. Those of a video take their masks'."""
    source, size = source or _find_source(results), None
    for line, file in zip(results, _files(results, source), strict=True):
        if line.objects:
            size = line.objects[0].mask.sides
        elif file.is_file():
            size = _upright_size(file)
        size = size or frame_size(results, source)
        yield line, Original(os.fsencode(file.name).decode(errors="replace"), *size)


def frame_size(results: Results, source: Path | None = None) -> tuple[int, int]:
    """The run's usual width and height, even if it found no object."""
    if results.size:
        return results.size
    places = source or _find_source(results), results.folder / MASKS, results.folder / OVERLAY
    for place in places:
        if place and place.exists():
            return next(iter(open_source(place))).pixels.size
    raise InputError(f"nothing in {results.folder} tells the frames' size: give --source")


def _find_source(results: Results) -> Path | None:
    """If it is where it was, and unchanged. A relative path may start beside the results."""
    run = results.run
    if digest := run.fingerprints.get("source"):
        for path in (Path(run.source), results.folder.absolute().parent / run.source):
            if os.access(path, os.R_OK) and fingerprint(path) == digest:
                return path
    return None


def _files(results: Results, source: Path | None) -> Iterator[Path]:
    """For each line, the file that names its frame. It need not exist."""
    masks, was = results.folder / MASKS, Path(results.run.source)
    if source and not source.exists():
        raise InputError(f"{source} does not exist")
    if source and (source.is_dir() or is_image(source)):
        images = images_in(source) if source.is_dir() else [source]
        if len(images) <= results.last_frame:
            raise InputError(f"{source} has no frame {results.last_frame}: it is another source")
        return (images[line.frame] for line in results)

    def by_number() -> Iterator[Path]:
        return (masks / f"{numbered(line.frame)}.png" for line in results)

    if source or all(map(Path.is_file, by_number())):
        return by_number()
    if is_image(was) and results.frames == 1:
        return iter([masks / was.name])
    ours = sorted(filter(is_ours, masks.glob("*.png")), key=_as_its_image)
    lost = f"{results.run.source} has moved or changed"
    named = any(not mask.stem.isdecimal() for mask in ours)
    if len(ours) == results.frames or (len(ours) > results.frames and not results.complete):
        print(f"{lost}, so images take their masks' names. --source mends that.", file=sys.stderr)
        return iter(ours[: results.frames])
    if named or ("source" in results.run.fingerprints and not _was_video(results.run.source)):
        raise InputError(f"{lost}, and with it the images' names: give its place with --source")
    return by_number()


def _as_its_image(mask: Path) -> tuple[list[str | int], str]:
    """Where two images share a stem, their masks have the whole names."""
    return natural(Path(mask.stem) if is_image(Path(mask.stem)) else mask)


def _was_video(source: str) -> bool:
    """By its suffix. The demo's source has a title in brackets."""
    return Path(source).suffix[1:2].isalpha() or source.startswith("<")


def _upright_size(file: Path) -> tuple[int, int]:
    with open_image(file) as image:
        turned = image.getexif().get(Base.Orientation) in TURNED
        return (image.height, image.width) if turned else image.size
