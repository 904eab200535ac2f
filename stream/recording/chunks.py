"""An MCAP file's chunks.

The library's readers need the index that a killed run never wrote, or else read everything, and
they allocate whatever a length field asks for. This hops from one record's head to the next.
"""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from isal import isal_zlib
from mcap.opcode import Opcode

from .errors import require
from .schema import PROFILE

_RECORD = struct.Struct("<BQ")  # opcode, length
_CHUNK = struct.Struct("<QQQIIQ")  # times, size, CRC, an empty name of a compression, size
_MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, times
_CHANNEL = struct.Struct("<HHI")  # id, schema, the length of the topic that follows
_MAGIC = b"\x89MCAP0\r\n"
_PROFILE = struct.pack("<I", len(PROFILE)) + PROFILE.encode()
MOST_BYTES = 512 << 20


class Chunk(NamedTuple):
    start: float  # seconds, of its first and last messages
    end: float
    offset: int
    size: int
    crc: int


class Message(NamedTuple):
    topic: str
    sequence: int
    data: memoryview


def is_recording(file: io.RawIOBase) -> bool:
    head = _read(file, 0, len(_MAGIC) + _RECORD.size + len(_PROFILE))
    return head.startswith(_MAGIC + bytes([Opcode.HEADER])) and head.endswith(_PROFILE)


class Chunks:
    """`found` lists those that are whole."""

    def __init__(self, file: io.RawIOBase) -> None:
        self._file = file
        self._topics: dict[int, str] = {}
        self.found = list(self._hop())

    def messages(self, chunk: Chunk) -> Iterator[Message]:
        """Read the first chunk first, since it names the channels."""
        data = memoryview(_read(self._file, chunk.offset, chunk.size))
        require(isal_zlib.crc32(data) == chunk.crc, f"bad checksum at byte {chunk.offset}")
        while data:
            (opcode, length), data = _split(_RECORD, data)
            require(length <= len(data), "a record overruns its chunk")
            record, data = data[:length], data[length:]
            if opcode == Opcode.CHANNEL:
                (channel, _, length), rest = _split(_CHANNEL, record)
                self._topics[channel] = str(rest[:length], "utf-8")
            elif opcode == Opcode.MESSAGE:
                (channel, sequence, _, _), rest = _split(_MESSAGE, record)
                require(channel in self._topics, "a message has no channel")
                yield Message(self._topics[channel], sequence, rest)

    def _hop(self) -> Iterator[Chunk]:
        offset, size = len(_MAGIC), self._file.seek(0, io.SEEK_END)
        while offset + _RECORD.size <= size:
            head = memoryview(_read(self._file, offset, _RECORD.size + _CHUNK.size))
            (opcode, length), head = _split(_RECORD, head)
            offset += _RECORD.size + length
            if offset > size or opcode in (0, Opcode.DATA_END):  # a power cut can leave zeros
                return
            if opcode == Opcode.CHUNK:
                (start, end, _, crc, compression, stored), _ = _split(_CHUNK, head)
                require(not compression, "its chunks were compressed by another program")
                require(stored == length - _CHUNK.size <= MOST_BYTES, "a chunk has a wrong size")
                yield Chunk(start / 1e9, end / 1e9, offset - stored, stored, crc)


def _read(file: io.RawIOBase, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size) or b""


def _split(layout: struct.Struct, data: memoryview) -> tuple[tuple[int, ...], memoryview]:
    require(len(data) >= layout.size, "a record is too short")
    return layout.unpack_from(data), data[layout.size :]
