"""A recording's frames, decoded and converted as the source's were."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import av
import numpy as np
from av.error import FFmpegError

from ..errors import InputError
from ..video.container import LIMITS
from ..video.convert import Converter
from ..video.decoded import Decoded
from ..video.pixels import Orientation, Rgb, Size, Yuv
from .arrays import unpack_image
from .errors import MalformedError, require
from .schema import Decoder, Footage, Look, Packets
from .tape import LEAD

if TYPE_CHECKING:
    from .reader import Entry


@dataclass(frozen=True, slots=True)
class Reduced:
    """Pixels of which only the working image was kept."""

    image: np.ndarray
    size: Size
    shown: Size

    def rgb(self, width: int, height: int) -> np.ndarray:
        rows, columns, _ = self.image.shape
        if (width, height) != (columns, rows):
            raise InputError(
                f"the recording keeps its frames only at {columns}x{rows}: "
                "label the source again for another reader.height"
            )
        return self.image

    def i420(self) -> np.ndarray:
        return Rgb(Rgb(self.image).rgb(*self.shown)).i420()


def with_pixels(entries: Iterable["Entry"], start: float) -> Iterator[tuple["Entry", Decoded]]:
    """The entries from `start` seconds on. Those before give only their packets."""
    waiting: deque[Entry] = deque()
    stream: _Stream | None = None

    def ready(last: bool) -> Iterator[tuple["Entry", Decoded]]:
        while waiting:
            one = waiting[0].footage
            if one.image:
                pixels = Reduced(unpack_image(one.image, *one.working), one.size, one.shown)
            elif not (pixels := stream and stream.find(one, last)):
                require(not last and len(waiting) <= LEAD, f"frame {one.number} does not decode")
                return
            frame = one.number, one.time, one.duration, one.name, cast("Rgb", pixels)
            yield waiting.popleft(), Decoded(*frame, packets=lambda kept=one.packets: kept)

    for entry in entries:
        if packets := entry.footage.packets:
            if packets.decoder and (stream is None or packets.fresh):
                yield from ready(last=True)
                stream = _Stream(packets.decoder, packets.fresh)
            if stream:
                stream.add(packets)
        if entry.footage.time >= start:
            waiting.append(entry)
            yield from ready(last=False)
    yield from ready(last=True)


class _Stream:
    """One decoder. It decodes no packet until a frame is asked for."""

    def __init__(self, described: Decoder, fresh: bool) -> None:
        self._described, self._keyed = described, fresh
        self._context: av.VideoCodecContext | None = None
        self._packets: deque[tuple[int, bytes]] = deque()
        self._frames: deque[av.VideoFrame] = deque()
        self._flushed = False
        self._converter = Converter()

    def add(self, packets: Packets) -> None:
        keys = set(packets.keys)
        for serial, data in enumerate(packets.data, packets.first):
            self._keyed |= serial in keys
            if self._keyed:
                self._packets.append((serial, data))

    def find(self, footage: Footage, last: bool) -> Rgb | Yuv | None:
        """The frame, if the packets so far give it. `last` says that no more will come."""
        assert footage.packets is not None
        while True:
            while self._frames:
                if (frame := self._frames.popleft()).opaque == footage.packets.wanted:
                    return self._convert(frame, footage, footage.packets.look)
            if self._packets:
                serial, data = self._packets.popleft()
                packet = av.Packet(len(data))  # with the padding that decoders read into
                packet.update(data)
                packet.opaque = serial
                self._decode(packet)
            elif last and not self._flushed:
                self._flushed = True
                self._decode(None)
            else:
                return None

    def _decode(self, packet: av.Packet | None) -> None:
        if self._context is None:
            self._context = self._open()
        with suppress(FFmpegError):  # a live stream's damage, which no labelled frame came from
            self._frames.extend(self._context.decode(packet))

    def _open(self) -> av.VideoCodecContext:
        described = self._described
        context = cast("av.VideoCodecContext", av.CodecContext.create(described.codec, "r"))
        context.extradata, context.codec_tag = described.extradata or None, described.tag
        context.width, context.height = described.size
        context.reorder_depth = described.reorder
        context.thread_count, context.copy_opaque, context.options = 1, True, dict(LIMITS)
        return context

    def _convert(self, frame: av.VideoFrame, footage: Footage, look: Look) -> Rgb | Yuv:
        frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries = look.colours
        self._converter.aspect, self._converter.orientation = look.aspect, Orientation(*look.turn)
        try:
            pixels = self._converter(frame)
        except (FFmpegError, ValueError) as error:
            raise MalformedError(f"frame {footage.number} has impossible colours") from error
        sizes = pixels.size, pixels.shown
        require(sizes == (footage.size, footage.shown), f"frame {footage.number} has a wrong size")
        return pixels
