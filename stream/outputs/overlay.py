"""overlay.mp4: the painted frames as H.264, with the source's timing."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.error import FFmpegError
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc

from ..messages import Picture, Scene
from ..seam import Canvas
from ..video.pixels import i420_planes
from .files import PARTIAL, writing
from .painter import Colour, Painter

TICKS = 120_000  # a second: whole for 23.976, 25, 29.97, 30, 50, 59.94 and 60 frames a second
LONGEST_GAP = 3600 * TICKS  # an MP4 frame can last little longer; a camera can be lost for days
MAX_SIDE, MAX_AREA = 4096, 4096 * 2304  # what browsers' decoders take
BT601 = 6  # the matrix of Picture.yuv, by its ITU-T H.273 code
# Readable second by second while it grows, and an ordinary MP4 once it is closed.
MUXER = {
    "movflags": "hybrid_fragmented+empty_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
}
# A fixed quantiser spares x264 its look-ahead, which is a third of its time.
ENCODER = {"preset": "ultrafast", "tune": "zerolatency", "qp": "28", "g": "60"}


class OverlayWriter:
    """The first frame sets the video's size and nominal rate, unless `canvas` does."""

    def __init__(
        self, path: Path, names: list[str], colours: list[Colour], canvas: Canvas | None = None
    ) -> None:
        self._path, self._names, self._colours, self._canvas = path, names, colours, canvas
        self._container = _create(path)
        self._painter: Painter | None = None
        self._origin, self._last_tick = 0.0, -1

    def keep(self, frames: int | None) -> None:
        """Go on after this many of the file's frames, or after all. They are copied, not coded."""
        partial = self._path.with_name(f"{PARTIAL}.mp4")
        with writing(self._path):
            try:
                self._container = _create(partial)
                self.copy(self._path, frames)
                if self._painter:
                    partial.replace(self._path)
                else:
                    self._container = _create(self._path)
            finally:
                partial.unlink(missing_ok=True)

    def copy(self, overlay: Path, frames: int | None = None) -> None:
        """Add the frames of an overlay of the same source and canvas, at their own times."""
        shift = None
        with writing(self._path):
            for packet in islice(whole_packets(overlay), frames):
                if shift is None:
                    theirs = packet.stream
                    assert isinstance(theirs, av.VideoStream)
                    origin = float(theirs.container.metadata.get("comment", 0))
                    if self._painter is None:
                        duration = (packet.duration or 0) / TICKS
                        self._painter = self._start(theirs.width, theirs.height, origin, duration)
                    shift = round((origin - self._origin) * TICKS)
                packet.stream = self._container.streams.video[0]
                packet.pts = packet.dts = self._last_tick = (packet.pts or 0) + shift
                self._container.mux(packet)

    def write(self, picture: Picture, scene: Scene) -> None:
        if picture.yuv is None:
            raise ValueError("the overlay needs the source's pixels: set reader.pictures")
        if self._painter is None:
            width, height, duration = self._canvas or canvas_of(picture.yuv, picture.duration)
            self._painter = self._start(*_playable(width, height), picture.time, duration)
        frame = av.VideoFrame.from_numpy_buffer(self._painter.paint(picture.yuv, scene), "yuv420p")
        tick = max(round((picture.time - self._origin) * TICKS), self._last_tick + 1)
        if (excess := tick - self._last_tick - LONGEST_GAP) > 0:
            self._origin, tick = self._origin + excess / TICKS, tick - excess
        frame.pts = self._last_tick = tick
        with self._whole_fragments():
            for packet in self._container.streams.video[0].encode(frame):  # it holds none back
                packet.duration = max(round(picture.duration * TICKS), 1)
                self._container.mux(packet)

    def close(self) -> None:
        with self._whole_fragments():
            self._container.close()

    @contextmanager
    def _whole_fragments(self) -> Iterator[None]:
        """If the disk fills, take back the part that was written."""
        with writing(self._path):
            size = self._path.stat().st_size if self._path.exists() else 0
            try:
                yield
            except OSError:
                with suppress(OSError):
                    self._container.close()
                os.truncate(self._path, size)
                raise

    def _start(self, width: int, height: int, origin: float, duration: float) -> Painter:
        self._origin = origin
        self._container.metadata["comment"] = str(origin)  # the source's time, for `copy`
        rate = Fraction(TICKS, max(round(duration * TICKS), TICKS // 240))
        stream = self._container.add_stream("libx264", rate, ENCODER)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base = stream.time_base = Fraction(1, TICKS)
        encoder.colorspace, encoder.color_range = BT601, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        encoder.thread_count = 1
        return Painter(width, height, self._names, self._colours)


def canvas_of(yuv: np.ndarray, duration: float) -> Canvas:
    """Of a video that begins with this I420 frame."""
    height, width = i420_planes(yuv)[0].shape
    return width, height, duration


def whole_packets(path: Path) -> Iterator[av.Packet]:
    """As the encoder gave them, from an overlay that may be absent, or cut off anywhere."""
    with suppress(FFmpegError), av.open(f"file:{path}", "r", "mp4") as container:
        for stream in container.streams.video:
            as_encoded = BitStreamFilterContext("h264_mp4toannexb", stream)
            for packet in container.demux(stream):
                if packet.is_corrupt or not packet.size:
                    return
                for filtered in as_encoded.filter(packet):
                    filtered.stream, filtered.time_base = stream, Fraction(1, TICKS)
                    yield filtered


def _create(path: Path) -> OutputContainer:
    """The file is not touched until the first packet."""
    return av.open(f"file:{path}", "w", "mp4", container_options=MUXER)


def _playable(width: int, height: int) -> tuple[int, int]:
    scale = min(1, MAX_SIDE / max(width, height), math.sqrt(MAX_AREA / (width * height)))
    return int(width * scale) // 2 * 2, int(height * scale) // 2 * 2
