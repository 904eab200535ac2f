"""Writing recording.mcap, so that it is readable at every moment."""

import io
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from mcap.writer import CompressionType, IndexType, Writer

from ..outputs.files import whole, writing
from .schema import (
    ENDING,
    FOOTAGE,
    HEADER,
    PROFILE,
    SCENE,
    STANDING,
    UPSTREAM,
    Ending,
    Header,
    Standing,
)
from .translate import store

if TYPE_CHECKING:
    from .reader import Entry

CHUNK_SECONDS = 1.0  # by the clock or of the source, whichever passes first
CHUNK_BYTES = 4 << 20


class Recorder:
    """It begins with a copy of the `kept` frames. Only then does it replace a file at `path`."""

    def __init__(self, path: Path, header: Header, kept: Iterable["Entry"] = ()) -> None:
        self._path = path
        self._topics = (*UPSTREAM, SCENE) if header.upstream else (SCENE,)
        with whole(path) as partial:
            self._file = _WholeWrites(partial)
            self._start(header)
            for entry in kept:
                self._add_frame(entry.footage.time, entry.stored)
            self._flush()

    def write(self, parts: dict[str, Any], standing: Standing) -> None:
        """Add a frame, from its picture's `time` and `footage`, and its messages by topic."""
        stored = {FOOTAGE: parts["footage"], STANDING: msgspec.msgpack.encode(standing)}
        stored |= {topic: msgspec.msgpack.encode(store(parts[topic])) for topic in self._topics}
        self._add_frame(parts["time"], stored)

    def close(self, ending: Ending) -> None:
        if self._file.closed:  # by a write that failed
            return
        self._flush()
        self._add(ENDING, msgspec.json.encode(ending))
        self._mcap.finish()
        with writing(self._path):
            self._file.flush()
            self._file.close()

    def _start(self, header: Header) -> None:
        # Arrays are compressed one by one, and chunks end only between frames.
        self._mcap = Writer(self._file, 1 << 62, CompressionType.NONE, IndexType.CHUNK)  # type: ignore
        self._mcap.start(PROFILE)
        encodings = dict.fromkeys((HEADER, ENDING), "json")
        encodings |= dict.fromkeys((FOOTAGE, STANDING, *self._topics), "msgpack")
        self._channels = {
            topic: self._mcap.register_channel(topic, encoding, schema_id=0)
            for topic, encoding in encodings.items()
        }
        self._index, self._time, self._waiting = 0, 0.0, 0
        self._add(HEADER, msgspec.json.encode(header, enc_hook=str))
        self._flush()

    def _add_frame(self, seconds: float, stored: Mapping[str, bytes | memoryview]) -> None:
        self._time = max(seconds, self._time)
        if not self._waiting:
            self._began = self._time
        for topic in (FOOTAGE, STANDING, *self._topics):
            self._add(topic, bytes(stored[topic]))
        self._index += 1
        age = max(time.monotonic() - self._flushed, self._time - self._began)
        if age >= CHUNK_SECONDS or self._waiting >= CHUNK_BYTES:
            self._flush()

    def _add(self, topic: str, data: bytes) -> None:
        stamp = round(self._time * 1e9)
        self._mcap.add_message(self._channels[topic], stamp, data, stamp, self._index)
        self._waiting += len(data)

    def _flush(self) -> None:
        with writing(self._path):
            self._mcap.flush()
        self._flushed, self._waiting = time.monotonic(), 0


class _WholeWrites:
    """A file that takes all that was written since the last `flush`, or none of it and closes."""

    def __init__(self, path: Path) -> None:
        self._file, self._held, self._size = path.open("wb", buffering=0), io.BytesIO(), 0
        self.close = self._file.close

    @property
    def closed(self) -> bool:
        return self._file.closed

    def write(self, data: bytes) -> None:
        self._held.write(data)

    def tell(self) -> int:
        return self._size + self._held.tell()

    def flush(self) -> None:
        data, self._held = self._held.getbuffer(), io.BytesIO()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            with suppress(OSError), self._file:
                self._file.truncate(self._size)
            raise
        self._size = self._file.tell()
