"""Keeps a source's compressed packets as they are decoded, until a labelled frame takes them."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, cast, get_args

import av

from ..video.convert import Converter
from ..video.pixels import Orientation
from .schema import Codec, Decoder, Look, Packets

# A frame can lean on packets before the key frame that precedes it, if that is this near.
LEAD = 32
DELAY = 16  # the most packets that a decoder takes in before it gives a frame out
MOST_BYTES = 64 << 20


class _Kept(NamedTuple):
    serial: int
    data: bytes
    key: bool


class Tape:
    """The packets that a new or flushed decoder is given.

    One thread may decode and `mark` frames while another takes their packets.
    """

    def __init__(self, context: av.VideoCodecContext) -> None:
        self._decoder = _describe(context)
        context.copy_opaque = True  # each frame tells which packet it came from
        self._lock = threading.Lock()
        self._kept: deque[_Kept] = deque()
        self._bytes = self._added = 0
        self._sound_from: float = 0  # frames of earlier packets cannot be restored
        self._fresh, self._marked = True, False

    def keeping(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """The same packets, all of which must go to the decoder."""
        for packet in packets:
            self._add(packet)
            yield packet

    def mark(self, frame: av.VideoFrame, convert: Converter) -> Callable[[], Packets | None]:
        """A function for `Decoded.packets`. It gives None if they cannot restore this frame."""
        self._marked = True
        colours = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
        return partial(self._take, cast("int | None", frame.opaque), convert, colours)

    def _add(self, packet: av.Packet) -> None:
        if packet.has_sidedata("new_extradata"):  # the packets alone no longer tell all
            self._decoder = None
        if self._decoder is None or not packet.size:
            return
        with self._lock:
            serial = packet.opaque = self._added
            self._added += 1
            if self._sound_from == math.inf:
                if not packet.is_keyframe:
                    return
                self._sound_from = serial + LEAD
            self._kept.append(_Kept(serial, bytes(packet), packet.is_keyframe))
            self._bytes += packet.size
            if self._bytes > MOST_BYTES or (packet.is_keyframe and not self._marked):
                self._forget()

    def _take(self, wanted: int | None, convert: Converter, colours: tuple) -> Packets | None:
        with self._lock:
            if self._decoder is None or wanted is None or wanted < self._sound_from:
                return None
            kept, fresh, first = self._kept, self._fresh, self._added - len(self._kept)
            self._kept, self._bytes, self._fresh = deque(), 0, False
            look = Look(convert.aspect, convert.orientation or Orientation(), colours)
            keys = [one.serial for one in kept if one.key]
            data = [one.data for one in kept]
            decoder = self._decoder if fresh or keys else None
            return Packets(decoder, fresh, first, data, keys, wanted, look)

    def _forget(self) -> None:
        """Drop what lies before the last key frame that coming frames can be decoded from."""
        keys = [one.serial for one in self._kept if one.key]
        old_enough = [key for key in keys if key <= self._added - LEAD - DELAY]
        self._drop_before(max(old_enough, default=0))
        if self._bytes > MOST_BYTES:  # key frames are too far apart to keep all between
            self._drop_before(self._added)
            self._sound_from = math.inf  # until the next one

    def _drop_before(self, serial: int) -> None:
        while self._kept and self._kept[0].serial < serial:
            self._bytes -= len(self._kept.popleft().data)
            self._fresh, self._sound_from = True, serial + LEAD


def _describe(context: av.VideoCodecContext) -> Decoder | None:
    if context.name not in get_args(Codec):
        return None
    try:
        tag = context.codec_tag
    except UnicodeError:
        tag = "\0" * 4
    size = context.width, context.height
    return Decoder(context.name, tag, context.extradata or b"", size, context.reorder_depth)  # type: ignore
