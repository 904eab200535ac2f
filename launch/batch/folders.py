"""Which folder each source's results go in. A list in the output folder keeps that for reruns."""

import os
import unicodedata
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path

import filelock
from msgspec import Struct

from ...stream.errors import InputError
from ...stream.outputs.files import writing
from ...stream.outputs.resume import read_run
from .notes import read_note, write_note
from .sources import digest_of

SOURCES = ".scenelabel-sources.json"


class _Sources(Struct):
    paths: dict[str, str] = {}  # each folder's source, with links resolved


def assign_folders(videos: list[Path], out: Path) -> list[Path]:
    """Each video's stem, or where that is taken in any case, the stem with -2, -3 and so on."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(out / f"{SOURCES}.lock"):
            listed = read_note(out / SOURCES, _Sources) or _Sources()
            names = _names(videos, listed.paths, out)
            listed.paths |= zip(names, map(os.path.realpath, videos), strict=True)
            write_note(out / SOURCES, listed)
    return [out / name for name in names]


def _names(videos: list[Path], listed: dict[str, str], out: Path) -> list[str]:
    known, taken = {path: name for name, path in listed.items()}, set(map(_folded, listed))
    names = [known.get(os.path.realpath(video)) for video in videos]
    orphans = _orphans(listed, out) if None in names else {}
    for row, video in enumerate(videos):
        if not names[row] and orphans and (moved := orphans.get(digest_of(video))):
            names[row] = name = _stem(video) if _stem(video) in moved else moved[0]
            moved.remove(name)
    suffixes = defaultdict(lambda: count(2))
    for plain in (True, False):  # no made-up name takes a video's own
        for row, video in enumerate(videos):
            name = stem = _stem(video)
            while not (names[row] or plain) and _folded(name) in taken:
                name = f"{stem}-{next(suffixes[_folded(stem)])}"
            if not names[row] and _folded(name) not in taken:
                names[row] = name
                taken.add(_folded(name))
    return list(filter(None, names))


def _orphans(listed: dict[str, str], out: Path) -> dict[str, list[str]]:
    """By fingerprint, the folders whose sources are gone, and may have moved."""
    orphans = defaultdict(list)
    for name, path in listed.items():
        with suppress(InputError, KeyError):
            if not os.path.lexists(path):
                orphans[read_run(out / name).fingerprints["source"]].append(name)
    return orphans


def _stem(video: Path) -> str:
    return video.stem.lstrip(".") or "video"


def _folded(name: str) -> str:
    """As disks that ignore case and composition see it."""
    return unicodedata.normalize("NFC", name).casefold()
