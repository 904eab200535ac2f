"""Writing recording.mcap, so that it is readable at every moment."""

import io
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from mcap.writer import CompressionType, IndexType, Writer

from ..outputs.files import writing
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

CHUNK_SECONDS = 1.0  # by the clock or of the source, whichever passes first
CHUNK_BYTES = 4 << 20


class Recorder:
    def __init__(self, path: Path, header: Header) -> None:
        self._path = path
        self._topics = (*UPSTREAM, SCENE) if header.upstream else (SCENE,)
        with writing(path):
            self._file = _WholeWrites(path)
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

    def write(self, parts: dict[str, Any], standing: Standing) -> None:
        """Add a frame, from its picture's `time` and `footage`, and its messages by topic."""
        self._time = max(parts["time"], self._time)
        if not self._waiting:
            self._began = self._time
        self._add(FOOTAGE, parts["footage"])
        self._add(STANDING, msgspec.msgpack.encode(standing))
        for topic in self._topics:
            self._add(topic, msgspec.msgpack.encode(store(parts[topic])))
        self._index += 1
        age = max(time.monotonic() - self._flushed, self._time - self._began)
        if age >= CHUNK_SECONDS or self._waiting >= CHUNK_BYTES:
            self._flush()

    def close(self, ending: Ending) -> None:
        if self._file.closed:  # by a write that failed
            return
        self._flush()
        self._add(ENDING, msgspec.json.encode(ending))
        self._mcap.finish()
        with writing(self._path):
            self._file.flush()
            self._file.close()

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
