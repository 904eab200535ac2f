"""Reading a recording from any moment on. Nothing in it is trusted."""

import stat
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import msgspec

from ..errors import InputError
from ..messages import Picture
from ..video.decoded import MAX_PIXELS, Decoded, check_size
from . import schema
from .chunks import Chunks, is_recording
from .decoding import with_pixels
from .errors import EmptyError, reading, require
from .tape import LEAD
from .translate import Restorer

SLACK = 1e-6  # seconds: chunks keep their times in whole nanoseconds
MOST_HEADER_BYTES, MOST_DEPTH = 1 << 20, 16
MOST_WORKING_HEIGHT = 1080


@dataclass(frozen=True, slots=True)
class Entry:
    """One labelled frame, still packed."""

    index: int
    footage: schema.Footage
    standing: schema.Standing
    stored: dict[str, memoryview]  # by topic

    @property
    def picture(self) -> Picture:
        one = self.footage
        return Picture(one.number, one.time, one.duration, one.name, *one.size, None)


class Recording:
    """An open recording. `ending` is None if it is cut off."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), ExitStack() as stack:
            if not stat.S_ISREG(path.stat().st_mode):
                raise InputError(f"{path} is not a file")
            file = stack.enter_context(path.open("rb", buffering=0))
            if not is_recording(file):
                raise InputError(f"{path} is not a recording of scenelabel")
            self._chunks = Chunks(file)
            require(self._chunks.found, "it is cut off before its settings")
            self.header, self.ending = self._header(), self._ending()
            self._filled = self._chunks.found[1 : -1 if self.ending else None]
            if not self._filled:
                raise EmptyError(f"{path} is incomplete: it holds no frames")
            self.first, last = self._entries(0)[0], self._entries(len(self._filled) - 1)[-1]
            self.start, self.end = self.first.footage.time, last.footage.time
            self.frames, self.dropped = last.index + 1, (self.ending or last.standing).dropped
            require(self.first.index == 0, "its first frames are missing")
            require(not self.ending or self._ended_at == self.frames, "its last frames are missing")
            self._stack = stack.pop_all()
        self._restorer = lru_cache(1)(lambda size: Restorer(self.header.classes, *size))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def entries(self, start: float = 0) -> Iterator[Entry]:
        """The frames from `start` seconds on, without their pixels."""
        with reading(self.path):
            for entry in self._from_chunk(self._chunk_at(start)):
                if entry.footage.time >= start:
                    yield entry

    def decoded(self, start: float = 0) -> Iterator[tuple[Entry, Decoded]]:
        """The same with their pixels. It reads from the key frame before `start`."""
        with reading(self.path):
            yield from with_pixels(self._from_chunk(self._key_chunk(start)), start)

    def messages(self, entry: Entry, topics: Iterable[str]) -> dict[str, Any]:
        restorer = self._restorer(entry.footage.working)
        with reading(self.path):
            return {topic: restorer.restore(topic, entry.stored[topic]) for topic in topics}

    def time_of(self, index: int) -> float:
        """When a frame is shown, found by halving."""
        with reading(self.path):
            places = range(len(self._filled) - 1)
            place = bisect_left(places, index, key=lambda place: self._entries(place)[-1].index)
            entries = self._entries(place)
            return min(entries, key=lambda entry: abs(entry.index - index)).footage.time

    def _header(self) -> schema.Header:
        messages = list(self._chunks.messages(self._chunks.found[0]))
        require([one.topic for one in messages] == [schema.HEADER], "it has no settings")
        data = messages[0].data
        require(len(data) <= MOST_HEADER_BYTES, "its settings are too long")
        if (version := msgspec.json.decode(data, type=schema.Version).format) != schema.FORMAT:
            raise InputError(
                f"{self.path} has format {version}; this version reads {schema.FORMAT}"
            )
        header = msgspec.json.decode(data, type=schema.Header)
        require(_depth([header.settings, header.model]) <= MOST_DEPTH, "its settings nest too deep")
        return header

    def _ending(self) -> schema.Ending | None:
        last = next(self._chunks.messages(self._chunks.found[-1]), None)
        if last is None or last.topic != schema.ENDING:
            return None
        self._ended_at = last.sequence
        return msgspec.json.decode(last.data, type=schema.Ending)

    def _chunk_at(self, time: float) -> int:
        place = bisect_left(self._filled, time - SLACK, key=lambda chunk: chunk.end)
        return min(place, len(self._filled) - 1) if time > self.start else 0

    def _key_chunk(self, time: float) -> int:
        """The last chunk that the frames from `time` on can be decoded from."""
        last = self._chunk_at(time)
        entries = [one for one in self._entries(last) if one.footage.time >= time]
        if not any(one.footage.packets for one in entries):  # packets may follow on later
            entries = self._entries(min(last + 1, len(self._filled) - 1))
        coded = [(one.index, one.footage.packets) for one in entries if one.footage.packets]
        if not coded:
            return last
        index, wanted = coded[0][0], coded[0][1].wanted
        for place in range(last, 0, -1):
            for entry in self._entries(place):
                packets = entry.footage.packets if entry.index <= index else None
                if packets and (
                    packets.fresh or min(packets.keys, default=wanted) <= wanted - LEAD
                ):
                    return place
        return 0

    def _from_chunk(self, first: int) -> Iterator[Entry]:
        due = None
        for place in range(first, len(self._filled)):
            for entry in self._entries(place):
                require(due in (None, entry.index), f"frames are missing after the {due} first")
                due = entry.index + 1
                yield entry

    def _entries(self, place: int) -> list[Entry]:
        frames = groupby(self._chunks.messages(self._filled[place]), lambda one: one.sequence)
        entries = [
            self._entry(index, {one.topic: one.data for one in messages})
            for index, messages in frames
        ]
        require(entries, "a chunk is empty")
        return entries

    def _entry(self, index: int, stored: dict[str, memoryview]) -> Entry:
        upstream = schema.UPSTREAM if self.header.upstream else ()
        for topic in (schema.FOOTAGE, schema.STANDING, schema.SCENE, *upstream):
            require(topic in stored, f"a frame has no {topic}")
        footage = msgspec.msgpack.decode(stored[schema.FOOTAGE], type=schema.Footage)
        require((footage.packets is None) != (footage.image is None), "a frame has no pixels")
        require(footage.size[0] * footage.size[1] <= MAX_PIXELS, "a frame is too large")
        require(min(footage.working) <= MOST_WORKING_HEIGHT, "a working image is too large")
        check_size(f"frame {footage.number} of {self.path}", *footage.shown)
        standing = msgspec.msgpack.decode(stored[schema.STANDING], type=schema.Standing)
        return Entry(index, footage, standing, stored)


def _depth(value: Any) -> int:
    items = list(value.values()) if isinstance(value, dict) else value
    return 1 + max(map(_depth, items), default=0) if isinstance(items, list) else 0
