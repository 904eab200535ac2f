"""The one way in: a path becomes a sequence of frames."""

import math
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from ..errors import InputError
from .address import Address
from .decoded import FPS, Decoded
from .selection import Key, Selection
from .stills import Stills, images_in, is_image

__all__ = ["Decoded", "Source", "open_source"]

FOLDER_FPS = 15.0  # driving sequences that come as images have 10 to 17 a second
# For searching folders. A file that the user names can have any.
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg"),
    *(".mpeg", ".m2v", ".vob", ".flv", ".y4m", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg"),
    ".mjpg",
}


class Source(Protocol):
    """Iterating gives at least one frame. At damage it raises InputError, after the good frames."""

    count: int | None  # the frames to expect, for progress: a video's header can be wrong

    def __iter__(self) -> Iterator[Decoded]: ...


def open_source(
    path: Path | str | Address,
    start: float | None = None,
    end: float | None = None,
    every: int = 1,
    fps: float | None = None,
    first: int = 0,
    record: bool = False,
    threads: int = 1,
    key: Key | None = None,
) -> Source:
    """A video, an image or a folder of images, from `start` to `end` seconds.

    `fps` spaces images, and the frames of a bare stream that has no timestamps. `first` is the
    number of the frame to take up from, and may be past the last. An address must lead to a file.
    With `record`, a video's frames come with their packets. `threads` decode it, from `key` on.
    """
    selection = Selection(start or 0, math.inf if end is None else end, every, first, key)
    if fps is not None and not 0.001 <= fps <= 1000:
        raise InputError(f"fps must be from 0.001 to 1000, not {fps:g}")
    if isinstance(path, Address):
        return _video(path, selection, fps, record, threads)
    try:
        status = os.stat(path)  # noqa: PTH116 (Path("") would be the current folder)
        path = Path(path)
        if stat.S_ISDIR(status.st_mode):
            return Stills(path, images_in(path), selection, fps or FOLDER_FPS)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file or a folder")
    if not status.st_size:
        raise InputError(f"{path} is empty")
    if is_image(path):
        return Stills(path, [path], selection, fps or FPS)
    return _video(path, selection, fps, record, threads)


def _video(
    path: Path | Address, selection: Selection, fps: float | None, record: bool, threads: int
) -> Source:
    from .video import Video  # FFmpeg's libraries are slow to load

    return Video(path, selection, fps, record, threads)
