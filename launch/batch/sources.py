"""The videos that the user's files and folders stand for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...stream.outputs import names
from ...stream.outputs.resume import fingerprint
from ...stream.video.address import without_secrets
from ...stream.video.source import VIDEO_SUFFIXES
from ...stream.video.stills import natural


def find_videos(sources: list[str], out: Path) -> tuple[list[Path], list[str]]:
    """Each video once, in the order given, and a line for each source that cannot be read."""
    videos, problems = dict[str, Path](), list[str]()
    for source in sources:
        if not _exists(source, problems):
            continue
        path, before = Path(source), len(problems)
        found = list(_search(path, {os.path.realpath(out)}, problems)) if path.is_dir() else [path]
        if not found and len(problems) == before:
            problems.append(f"{source} holds no videos")
        for video in found:
            videos.setdefault(os.path.realpath(video), video)
    return list(videos.values()), problems


def digest_of(path: Path) -> str:
    """Its fingerprint. What cannot be read has none, and is reported when its turn comes."""
    with suppress(OSError):
        return fingerprint(path) if path.is_file() else ""
    return ""


def size_of(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _exists(source: str | Path, problems: list[str]) -> bool:
    try:
        os.stat(source)  # noqa: PTH116 (Path("") would be the current folder)
    except OSError as error:
        problems.append(f"cannot read {without_secrets(str(source))}: {error.strerror}")
        return False
    return True


def _search(folder: Path, passed: set[str], problems: list[str]) -> Iterator[Path]:
    """In natural order, without hidden entries, earlier results or the folders in `passed`."""
    passed.add(os.path.realpath(folder))
    try:
        entries = sorted(folder.iterdir(), key=natural)
        folders = {path for path in entries if path.is_dir()}
    except OSError as error:
        problems.append(f"cannot read {folder}: {error.strerror}")
        return
    results = folder / names.OVERLAY if folder / names.RUN in entries else None
    for path in entries:
        if path.name.startswith(".") or path == results:
            continue
        if path not in folders:
            if path.suffix.lower() in VIDEO_SUFFIXES and _exists(path, problems):
                yield path
        elif os.path.realpath(path) not in passed:
            yield from _search(path, passed, problems)
