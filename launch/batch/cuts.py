"""Where a video is cut into shares. That depends on the video alone, and so do the results."""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from ...stream.outputs.overlay import canvas_of
from ...stream.seam import WARM_UP
from ...stream.video.keys import Index, read_index
from ...stream.video.selection import Key
from ...stream.video.source import open_source
from .tasks import Layout, Span

SHORTEST, LONGEST = 300, 1800  # labelled frames in a share
SHARES = 8  # of a video whose length leaves the choice
OVERLAP_SECONDS = 0.8  # longer than a hidden object keeps its id
LONGEST_OVERLAP = 2 * WARM_UP


def survey(path: Path, every: int, whole: bool) -> Layout:
    """Decodes the first frame, so that an unreadable source fails before any output is touched."""
    source = open_source(path, every=every)
    first = next(iter(source))
    canvas = canvas_of(first.pixels.i420(), first.duration)
    if source.count and source.count < 2 * SHORTEST:
        return Layout(source.count, canvas, [Span()])
    index = read_index(path)
    shares = [Span()] if whole else cut(index, every)
    return Layout(math.ceil(index.frames / every), canvas, shares)


def cut(index: Index, every: int) -> list[Span]:
    """Shares of about equal length. Each warms up from a key frame, so none decodes in vain."""
    frames, overlap = index.frames // every, overlap_of(index, every)
    count = max(min(frames // SHORTEST, SHARES), math.ceil(frames / LONGEST))
    count -= count % 2  # an odd one would be left to a single worker
    numbers, spans = [key.number for key in index.keys], [Span()]
    least = max(SHORTEST // 2 * every, overlap)
    for share in range(1, count if numbers else 0):
        wanted = index.frames * share // count - overlap
        after = bisect_left(numbers, wanted)
        near = index.keys[max(after - 1, 0) : after + 1]
        key = min(near, key=lambda key: abs(key.number - wanted))
        begin = math.ceil(key.number / every) * every
        if spans[-1].first + least <= begin + overlap <= index.frames - least:
            spans.append(Span(key, begin, begin + overlap))
    return [replace(span, stop=later.first) for span, later in pairwise(spans)] + spans[-1:]


def lead_out(path: Path, every: int) -> Span:
    """A file's last frames, on which the next file of a drive warms up."""
    index = read_index(path)
    begin = max(math.ceil(index.frames / every) * every - overlap_of(index, every), 0)
    return Span(_key_before(index.keys, begin), begin, index.frames)


def _key_before(keys: list[Key], number: int) -> Key | None:
    after = bisect_right(keys, number, key=lambda key: key.number)
    return keys[after - 1] if after else None


def overlap_of(index: Index, every: int) -> int:
    """In the source's frames."""
    labelled = math.ceil(OVERLAP_SECONDS * index.rate / every)
    return every * min(max(labelled, WARM_UP), LONGEST_OVERLAP)
