"""The frames that the reader's process decodes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from ..stream.control import Waiting
from ..stream.seam import Seam
from ..stream.video.address import Address
from ..stream.video.decoded import Decoded, numbered
from ..stream.video.newest import paced
from ..stream.video.source import Source, open_source
from .job import Clip

Feed = Iterator[Decoded | Waiting]


def open_feed(clip: Clip, seam: Seam | None = None, threads: int = 1) -> tuple[Feed, int | None]:
    """A clip's frames, and how many to expect. `threads` decode a file.

    The first is decoded at once, so that an unreadable source fails before any output is touched.
    """
    if (address := clip.address) and (stream := _open_stream(address, seam, clip.record)):
        return stream, None
    first = seam.number if seam else 0
    if seam and seam.kept:
        first = next(iter(_open(clip))).number + (seam.kept - seam.warm_up) * clip.every
    source = _open(clip, 0 if clip.loop_to else first, threads)
    frames = (
        islice(_looped(source, clip, threads), first, clip.loop_to)
        if clip.loop_to
        else iter(source)
    )
    frames = chain(list(islice(frames, 1)), frames)
    if clip.live:
        return paced(frames, seam and seam.began), None
    return frames, clip.loop_to or source.count


def _open_stream(address: Address, seam: Seam | None, record: bool) -> Feed | None:
    """None if the address leads to a whole file."""
    from ..stream.video.container import Container, UnreachableError
    from ..stream.video.live import Live

    container = None
    try:
        container = Container(address)
    except UnreachableError:
        if seam is None:
            raise
    if container and not container.endless:
        with container:
            return None
    return iter(Live(address, container, seam, record))


def _open(clip: Clip, first: int = 0, threads: int = 1) -> Source:
    path = clip.address or clip.path
    return open_source(
        path, clip.start, clip.until, clip.every, clip.fps, first, clip.record, threads
    )


def _looped(source: Source, clip: Clip, threads: int) -> Iterator[Decoded]:
    """The source over and over, with numbers and times that keep rising."""
    number, time = 0, 0.0
    while True:
        for decoded in source:
            yield replace(decoded, number=number, time=time, name=numbered(number))
            number, time = number + 1, time + decoded.duration
        source = _open(clip, threads=threads)
