"""The compressed packets of a file, a stream or a camera, and the signs that some are missing."""

import errno
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Self

import av
import av.logging
from av.container import InputContainer
from av.error import ExitError, FFmpegError
from av.stream import Disposition

from ..errors import InputError
from .address import CAMERA, Address
from .decoded import MAX_PIXELS, check_size

# Only formats that hold their own frames: a playlist could name other files or hosts.
FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,yuv4mpegpipe,h264,hevc,mpegvideo,mjpeg,jpeg_pipe"
NETWORK = {
    "format_whitelist": "rtsp,mpjpeg,mov,matroska,mpegts,flv,h264,hevc,mjpeg,jpeg_pipe",
    "protocol_whitelist": "http,https,tcp,tls",
    "rtsp_transport": "tcp",  # UDP loses packets, and listens on the network
    "allowed_media_types": "video",
    "tls_verify": "1",
    "analyzeduration": "500000",  # microseconds
    "fpsprobesize": "3",
}
CONNECT_SECONDS, SILENCE_SECONDS = 10, 5
LIMITS = {"max_pixels": str(MAX_PIXELS)}
TRANSPORT_PACKETS = (188, 192, 204)  # bytes: a whole MPEG-TS file is a multiple of one
DURATION_SLACK = 0.5  # seconds by which a header's duration may be out
NO_RANGES = (
    "its index comes last, and the server takes no Range requests: "
    "download it, or remux it with -movflags faststart"
)

_log_lock = threading.Lock()


class DamageError(Exception):
    """Its text says what is wrong with the file."""


class UnreachableError(InputError):
    """A camera or a stream gives no video, at least for now."""


class Container:
    """An open source and its main video stream."""

    def __init__(self, path: Path | Address) -> None:
        self._path, self._opening_errors, self._sought = path, [], False
        self._file = _connect(path) if isinstance(path, Address) else self._open(path)
        self.kind = self._file.format.name.partition(",")[0]
        self.endless = isinstance(path, Address) and (self.kind == "mpjpeg" or not self._file.size)
        try:
            self.stream = self._main_stream(path)
            self._early = self._first_served() if isinstance(path, Address) else []
        except InputError as error:
            self._file.close()
            raise UnreachableError(error) if self.endless else error from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(FFmpegError):  # a lost connection may fail to close
            self._file.close()

    def seek(self, stamp: int) -> None:
        """Packets are then no longer counted, so a file that is cut off can pass for whole."""
        self._file.seek(stamp, stream=self.stream)
        self._sought = True

    def packets(self) -> Iterator[av.Packet]:
        """The video's packets, or DamageError where any are lost."""
        demuxed, count, reached, last = chain(self._early, self._file.demux()), 0, 0.0, None
        while (packet := self._next(demuxed)) is not None:
            if packet.pts is not None:
                reached = max(
                    reached, float((packet.pts + (packet.duration or 0)) * packet.time_base)
                )
            if packet.stream_index != self.stream.index or not packet.size:
                continue
            if packet.is_corrupt:
                if self.endless:  # its decoder finds out, and waits for a key frame
                    continue
                raise DamageError("part of a frame is missing")
            # A transport stream that was split can begin between key frames.
            if count or packet.is_keyframe or self.kind != "mpegts":
                count, last = count + 1, packet
                yield packet
        if not (self.endless or self._sought) and self._is_cut_off(count, reached, last):
            raise DamageError("the file is cut off, or frames are missing")

    def _open(self, path: Path) -> InputContainer:
        try:
            with _logged_errors() as self._opening_errors:
                return av.open(
                    f"file:{path}",
                    options=LIMITS,
                    container_options={"format_whitelist": FORMATS, "protocol_whitelist": "file"},
                    metadata_errors="replace",
                )
        except PermissionError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except FFmpegError as error:
            if self._logged("moov atom not found"):
                raise InputError(f"{path} has no index: it is cut off, or not a video") from error
            raise InputError(f"{path} is not a video or an image in a supported format") from error

    def _next(self, demuxed: Iterator[av.Packet]) -> av.Packet | None:
        if isinstance(self._path, Address):  # FFmpeg's log stays off, since it can hold the URL
            return next(demuxed, None)
        with _logged_errors() as errors:
            packet = next(demuxed, None)
        for _, origin, text in errors:
            if origin == self._file.format.name:
                raise DamageError(" ".join(text.split()))
        return packet

    def _main_stream(self, path: Path | Address) -> av.VideoStream:
        if self._logged("exceeds specified max pixel count"):
            raise InputError(f"{path} is too large: the limit is {MAX_PIXELS:,} pixels")
        videos = self._file.streams.video
        videos = [video for video in videos if Disposition.attached_pic not in video.disposition]
        if not videos:
            raise InputError(f"{path} holds no video")
        videos = [video for video in videos if video.codec_context is not None]
        if not videos:
            raise InputError(f"{path} holds video in an unknown codec")
        stream = max(videos, key=lambda video: video.width * video.height)
        if stream.width:
            check_size(path, stream.width, stream.height)
        size = f"{stream.width}x{stream.height}"
        if isinstance(path, Address) and path.size not in (None, size):
            raise InputError(f"{path} cannot give {path.size}: its nearest size is {size}")
        return stream

    def _first_served(self) -> list[av.Packet]:
        """An indexed MP4's first packet. Opening has read past it if the index comes last."""
        if self.kind != "mov" or not self.stream.frames:
            return []
        try:
            return list(islice(self._file.demux(), 1))
        except FFmpegError as error:
            cause = "it fell silent" if isinstance(error, ExitError) else NO_RANGES
        raise InputError(f"cannot read {self._path}: {cause}")

    def _is_cut_off(self, count: int, reached: float, last: av.Packet | None) -> bool:
        """Whether the file promises more than `count` packets, to `last`, in `reached` seconds."""
        size = self._file.size or 0
        match self.kind:
            case "avi" if self._riff_size() > size:
                return True
            case "avi" | "mov":
                return count < sum(entry.size > 0 for entry in self.stream.index_entries)
            case "mpegts":
                return all(size % packet for packet in TRANSPORT_PACKETS)
            case "matroska":  # opening reads ahead, and can be what meets the damage
                return self._logged("ended prematurely") or self._logged("EBML number")
            case "yuv4mpegpipe":
                return last is None or (last.pos or 0) + last.size < size
            case "flv":
                return reached + DURATION_SLACK < (self._file.duration or 0) / av.time_base
        return False

    def _riff_size(self) -> int:
        with Path(str(self._path)).open("rb") as file:
            return 8 + int.from_bytes(file.read(8)[4:], "little")

    def _logged(self, words: str) -> bool:
        return any(words in text for _, _, text in self._opening_errors)


def _connect(address: Address) -> InputContainer:
    kind, attempts = None, [NETWORK]
    if address.scheme == CAMERA:
        asked = {"video_size": address.size, "framerate": address.rate}
        options = {name: str(value) for name, value in asked.items() if value}
        # Over USB 2, only compressed frames reach a camera's full rate at large sizes.
        kind, attempts = "v4l2", [options | {"input_format": "mjpeg"}, options]
    cause = None
    for options in attempts:
        try:
            return av.open(
                address.target,
                "r",
                kind,
                options=LIMITS,
                container_options=options,
                metadata_errors="replace",
                timeout=(CONNECT_SECONDS, SILENCE_SECONDS),
            )
        except ExitError:
            cause = f"no answer in {CONNECT_SECONDS} s"
        except FFmpegError as error:  # its whole text holds the URL, so it is not chained
            cause = "it is not a camera" if error.errno == errno.ENOTTY else error.strerror
    raise UnreachableError(f"cannot read {address}: {cause}")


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
