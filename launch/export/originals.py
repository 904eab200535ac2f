"""The name and size of each labelled frame, which objects.jsonl does not hold."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...models.datasets.photos import Photo
from ...stream.errors import InputError
from ...stream.outputs.folder import is_ours
from ...stream.outputs.names import MASKS, OVERLAY
from ...stream.outputs.resume import fingerprint
from ...stream.video.decoded import numbered
from ...stream.video.source import open_source
from ...stream.video.stills import images_in, is_image, natural
from .results import Line, Results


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
            photo = Photo.open(file)
            size = photo.width, photo.height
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
        return _images(results, source)

    def by_number() -> Iterator[Path]:
        return (masks / f"{numbered(line.frame)}.png" for line in results)

    if source or all(map(Path.is_file, by_number())):
        return by_number()
    if is_image(was) and results.frames == 1:
        return iter([masks / was.name])
    ours, lost = _masks(results), f"{results.run.source} has moved or changed"
    if len(ours) == results.frames:
        print(f"{lost}, so images take their masks' names. --source mends that.", file=sys.stderr)
        return iter(ours)
    if _are_named(ours) or (
        "source" in results.run.fingerprints and not _was_video(results.run.source)
    ):
        raise InputError(f"{lost}, and with it the images' names: give its place with --source")
    return by_number()


def _images(results: Results, source: Path) -> Iterator[Path]:
    """By the frames' numbers. An added or lost image shifts those, so then by the masks' names."""
    images = images_in(source) if source.is_dir() else [source]
    if source.is_dir() and fingerprint(source) != results.run.fingerprints.get("source"):
        named = {image.stem: image for image in images} | {image.name: image for image in images}
        ours = _masks(results)
        lost = [mask for mask in ours if mask.stem not in named]
        if len(ours) == results.frames and not lost:
            return (named[mask.stem] for mask in ours)
        if lost and (_are_named(ours) or not _was_video(results.run.source)):
            raise InputError(f"{source} has no image for {lost[0]}")
        print(f"{source} is not as it was labelled: its images go by order.", file=sys.stderr)
    if len(images) <= results.last_frame:
        raise InputError(f"{source} has no frame {results.last_frame}: it is another source")
    return (images[line.frame] for line in results)


def _masks(results: Results) -> list[Path]:
    """In order. A run that was cut off may have more masks than lines."""
    masks = sorted(filter(is_ours, (results.folder / MASKS).glob("*.png")), key=_as_its_image)
    return masks if results.complete else masks[: results.frames]


def _are_named(masks: list[Path]) -> bool:
    return any(not mask.stem.isdecimal() for mask in masks)


def _as_its_image(mask: Path) -> tuple[list[str | int], str]:
    """Where two images share a stem, their masks have the whole names."""
    return natural(Path(mask.stem) if is_image(Path(mask.stem)) else mask)


def _was_video(source: str) -> bool:
    """By its suffix. The demo's source has a title in brackets."""
    return Path(source).suffix[1:2].isalpha() or source.startswith("<")
