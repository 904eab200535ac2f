"""Finding that an HEVC stream of no stated length ends within a frame.

FFmpeg's decoder reads on past the end of a slice and sets no flag, whatever `err_detect` says.
But a whole slice marks its own end, so no bytes that follow it can change its picture.
"""

import re
from collections.abc import Iterator
from typing import cast

import av
import numpy as np
from av.error import FFmpegError

from .container import LIMITS, DamageError

# A unit begins with 0, 0, 1 and twice its type. Slices have types below 32.
_PARAMETER_SET = re.compile(b"\0\0\1[\x40\x42\x44].*?(?=\0\0\1|\\Z)", re.DOTALL)
_SEQUELS = (b"\x55" * 64, b"\xaa" * 64)


def ending_whole(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """The same packets, with DamageError in place of a last one that is cut short."""
    sets: dict[bytes, None] = {}  # in the order that they last came in
    held: list[av.Packet] = []
    try:
        for packet in packets:
            yield from held
            held = [packet]
            for found in _PARAMETER_SET.findall(bytes(packet)):
                sets[found] = sets.pop(found, None)
    except DamageError:
        yield from held
        raise
    if held and _is_cut_short(b"".join(sets) + bytes(held[0])):
        raise DamageError("the file is cut off")
    yield from held


def _is_cut_short(data: bytes) -> bool:
    ends_in_slice = data.rpartition(b"\0\0\1")[2] < b"\x40"
    return ends_in_slice and len({_picture(data + sequel) for sequel in _SEQUELS}) > 1


def _picture(data: bytes) -> bytes:
    """Decoded without the frames that it leans on, which the parsing does not need."""
    decoder = cast("av.VideoCodecContext", av.CodecContext.create("hevc", "r"))
    decoder.thread_count, decoder.options = 1, LIMITS | {"flags2": "+showall"}
    packet = av.Packet(len(data))  # with the padding that decoders read into
    packet.update(data)
    try:
        frames = decoder.decode(packet) + decoder.decode(None)
    except FFmpegError:
        return b""
    return b"".join(map(_luma, frames))


def _luma(frame: av.VideoFrame) -> bytes:
    """As decoded, since FFmpeg cannot convert every colour space. The rows' padding is left out."""
    plane, depth = frame.planes[0], 1 if frame.format.components[0].bits <= 8 else 2
    rows = np.asarray(plane, np.uint8).reshape(-1, plane.line_size)
    return rows[:, : depth * plane.width].tobytes()
