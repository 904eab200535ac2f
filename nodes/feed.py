"""The frames that the reader's process decodes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from ..stream.video.decoded import Decoded, numbered
from ..stream.video.source import Source, open_source
from .job import Clip


def open_feed(clip: Clip) -> tuple[Iterator[Decoded], int | None]:
    """A clip's frames, and how many to expect.

    The first is decoded at once, so that an unreadable source fails before any output is touched.
    """
    source = _open(clip)
    frames = islice(_looped(source, clip), clip.loop_to) if clip.loop_to else iter(source)
    return chain([next(frames)], frames), clip.loop_to or source.count


def _open(clip: Clip) -> Source:
    return open_source(clip.path, clip.start, clip.end, clip.every, clip.fps)


def _looped(source: Source, clip: Clip) -> Iterator[Decoded]:
    """The source over and over, with numbers and times that keep rising."""
    number, time = 0, 0.0
    while True:
        for decoded in source:
            yield replace(decoded, number=number, time=time, name=numbered(number))
            number, time = number + 1, time + decoded.duration
        source = _open(clip)
