"""A video file's compressed packets, and the signs that some are missing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import av.logging
from av.container import InputContainer
from av.stream import Disposition

from ..errors import InputError
from .decoded import MAX_PIXELS, check_size

# Only formats that hold their own frames: a playlist could name other files or hosts.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,dv,dhav,ivf,gif,yuv4mpegpipe,"
    "h264,hevc,m4v,mpegvideo,mjpeg,jpeg_pipe,obu"
)
LIMITS = {"max_pixels": str(MAX_PIXELS)}

_log_lock = threading.Lock()


class DamageError(Exception):
    """Its text says what is wrong with the file."""


@contextmanager
def opened(path: Path) -> Iterator[av.VideoStream]:
    """The file's main video stream."""
    try:
        with _logged_errors() as errors:
            container = av.open(
                f"file:{path}",
                options=LIMITS,
                container_options={"format_whitelist": FORMATS, "protocol_whitelist": "file"},
                metadata_errors="replace",
            )
    except av.FFmpegError as error:
        if isinstance(error, PermissionError):
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        raise InputError(f"{path} is not a video or an image, or it is cut off") from error
    with container:
        streams = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if any("exceeds specified max pixel count" in text for _, _, text in errors):
            raise InputError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels")
        if not streams:
            raise InputError(f"{path} holds no video")
        if any(stream.codec_context is None for stream in streams):
            raise InputError(f"{path} holds video in an unknown codec")
        stream = max(streams, key=lambda stream: stream.width * stream.height)
        if stream.width:
            check_size(path, stream.width, stream.height)
        # Opening reads ahead, so it can be what meets the end of a short file.
        stream.metadata["cut_off"] = "yes" if any(_CUT_OFF in e[2] for e in errors) else ""
        yield stream


_CUT_OFF = "ended prematurely"


def kind(stream: av.VideoStream) -> str:
    return stream.container.format.name.partition(",")[0]


def packets(stream: av.VideoStream) -> Iterator[av.Packet]:
    """The stream's packets from its first key frame on, or DamageError where any are lost."""
    container = stream.container
    assert isinstance(container, InputContainer)
    demuxed, started, last = container.demux(stream), False, None
    while True:
        with _logged_errors() as errors:
            packet = next(demuxed, None)
        for _, origin, text in errors:
            if origin == container.format.name:
                raise DamageError(text.strip())
        if packet is None:
            break
        if packet.is_corrupt:
            raise DamageError("a frame's data is incomplete")
        started |= packet.is_keyframe  # a split recording can begin between key frames
        if started and packet.size:
            last = packet
            yield packet
    if stream.metadata["cut_off"] or _ends_early(stream, last):
        raise DamageError("the file is cut off")


def _ends_early(stream: av.VideoStream, last: av.Packet | None) -> bool:
    """Whether the file ends before the last frame that its header promises."""
    size = stream.container.size
    match kind(stream):
        case "mov" if len(stream.index_entries):
            entry = stream.index_entries[-1]
            return entry.pos + entry.size > size
        case "avi" if last is not None and not len(stream.index_entries) > 1e18:
            return (last.dts or 0) + max(last.duration or 1, 2) < stream.frames
    return False


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """FFmpeg's errors meanwhile. Some demuxers step over damage and tell only the log."""
    with _log_lock, av.logging.Capture() as errors:
        level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield errors
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skipping)
