"""Which folder each source's results go in. A list in the output folder keeps that for reruns."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from os.path import lexists, realpath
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
            listed = (read_note(out / SOURCES, _Sources) or _Sources()).paths
            known = {path: name for name, path in listed.items()}
            names = {video: known[path] for video in videos if (path := realpath(video)) in known}
            if new := [video for video in videos if video not in names]:
                gone = [name for name, path in listed.items() if not lexists(path)]
                names |= _moved(new, gone, out)
                for name in gone:
                    if _is_empty(out / name):  # never begun, so its name is free again
                        del listed[name]
                names |= _new_names([video for video in new if video not in names], listed, out)
                listed |= {name: realpath(video) for video, name in names.items()}
                write_note(out / SOURCES, _Sources(listed))
    return [out / names[video] for video in videos]


def _moved(videos: list[Path], gone: list[str], out: Path) -> dict[Path, str]:
    """The videos whose results are in one of the folders whose sources are gone."""
    orphans, names = defaultdict[str | None, list[str]](list), {}
    for name in gone:
        orphans[_source_of(out / name)].append(name)
    for video in videos if gone else ():
        if folders := orphans.get(digest_of(video)):
            names[video] = _stem(video) if _stem(video) in folders else folders[0]
            folders.remove(names[video])
    return names


def _new_names(videos: list[Path], listed: Iterable[str], out: Path) -> dict[Path, str]:
    names, taken = dict[Path, str](), set(map(_folded, listed))
    numbers = defaultdict(lambda: count(2))

    def offer(video: Path, name: str) -> None:
        """What no batch has listed is the user's, unless `label` left this very video in it."""
        if _folded(name) not in taken and (
            _is_empty(out / name) or _source_of(out / name) == digest_of(video)
        ):
            names[video] = name
            taken.add(_folded(name))

    for video in videos:  # first, so that no made-up name takes a video's own
        offer(video, _stem(video))
    for video in videos:
        while video not in names:
            offer(video, f"{_stem(video)}-{next(numbers[_folded(_stem(video))])}")
    return names


def _is_empty(folder: Path) -> bool:
    """Or absent. Hidden files do not count."""
    return not lexists(folder) or (folder.is_dir() and not any(folder.glob("[!.]*")))


def _source_of(folder: Path) -> str | None:
    """The fingerprint of the source whose results it holds."""
    with suppress(InputError):
        return read_run(folder).fingerprints.get("source")
    return None


def _stem(video: Path) -> str:
    return video.stem.lstrip(".") or "video"


def _folded(name: str) -> str:
    """As disks that ignore case and composition see it."""
    return unicodedata.normalize("NFC", name).casefold()
