"""The output folder: who may write to it, and its run.json. Quick to import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import filelock
import msgspec

from ..errors import InputError
from .files import PARTIAL, write_whole, writing
from .names import FILES, FOLDERS, LOCK, MASK_MARK, RUN

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Run(msgspec.Struct, kw_only=True):
    """What run.json holds."""

    format: int = 1
    version: str  # of scenelabel
    source: str = ""
    settings: Any
    model: Any
    classes: Any  # in id order, each with its name and colour
    fingerprints: dict[str, str] = {}  # of the source and the model, for resuming
    frames: Count = 0
    dropped: Count = 0
    restarts: Count = 0
    last_track: Count = 0
    complete: bool = False
    timings: Any = None


@contextmanager
def claim(
    folder: Path | str,
    overwrite: bool = False,
    source: Path | str | None = None,
    keep: bool = False,
) -> Iterator[Path]:
    """Make the folder ready for one run's outputs, and keep other runs out meanwhile.

    With `keep`, what it holds stays, for the run to continue.
    """
    folder = Path(folder)
    lock = filelock.FileLock(folder / LOCK)
    with writing(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, not a folder")
        if source is not None:
            _protect(Path(source), folder)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another run is writing to {folder}") from None
    try:
        if not keep:
            with writing(folder):
                _clear(folder, overwrite)
        yield folder
    finally:
        lock.release()


def write_run(folder: Path, run: Run) -> None:
    text = msgspec.json.format(msgspec.json.encode(run, enc_hook=str))
    write_whole(folder / RUN, text + b"\n")


def _protect(source: Path, folder: Path) -> None:
    if not os.path.exists(source):  # noqa: PTH110 (a URL can be too long for Path's)
        return
    holders = [source, source.resolve().parent]
    for output in (folder / name for name in (*FILES, *FOLDERS)):
        if output.exists() and any(output.samefile(holder) for holder in holders):
            raise InputError(f"the results would replace {source}: choose another folder for them")


def _clear(folder: Path, overwrite: bool) -> None:
    files = [folder / name for name in FILES if (folder / name).exists()]
    images = [path for name in FOLDERS for path in (folder / name).glob("*.png")]
    if (files or images) and not overwrite:
        name = (files or images)[0].relative_to(folder)
        raise InputError(f"{folder} already holds {name}: use --overwrite, or another folder")
    for path in [*files, *filter(is_ours, images)]:
        path.unlink()
    for name in FOLDERS:
        with suppress(OSError):  # it is absent, or holds the user's files
            (folder / name / PARTIAL).unlink(missing_ok=True)
            (folder / name).rmdir()


def is_ours(image: Path) -> bool:
    if not image.is_file():
        return False
    with image.open("rb") as file:
        return MASK_MARK in file.read(80)
