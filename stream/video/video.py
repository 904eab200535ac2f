"""Video files, as numbered and timed frames."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av

from ..errors import InputError
from .container import LIMITS, DamageError, kind, opened, packets
from .convert import Converter
from .decoded import FPS, Decoded, check_size, numbered
from .selection import Selection


class Video:
    def __init__(self, path: Path, selection: Selection, fps: float | None) -> None:
        self._path, self._selection, self._fps = path, selection, fps
        with opened(path) as stream:
            frames, rate = stream.frames, float(stream.average_rate or FPS)
            self.count = len(selection.numbers(frames, rate)) or None

    def __iter__(self) -> Iterator[Decoded]:
        """Each frame waits for the next, since it lasts until that one begins."""
        held, end, failure = None, 0.0, None
        try:
            for decoded, time, duration in self._selected():
                if decoded:
                    if held:
                        yield replace(held, duration=time - held.time)
                    held = decoded
                end = time + duration
        except InputError as error:
            failure = error
        if held:
            yield replace(held, duration=end - held.time)
        if failure or not held:
            raise failure or self._selection.nothing_in(self._path)

    def _selected(self) -> Iterator[tuple[Decoded | None, float, float]]:
        """The frames from start to end with their times and durations, None for skipped ones."""
        selection, first, convert, number = self._selection, None, None, -1
        with opened(self._path) as stream:
            clock = _Clock(stream, self._fps)
            try:
                for number, frame in _frames(stream, selection):
                    time, duration = clock.read(frame)
                    if selection.is_late(time):
                        return
                    if selection.is_early(time):
                        continue
                    if first is None or convert is None:
                        first = number
                        convert = Converter(frame, float(stream.sample_aspect_ratio or 1))
                    decoded = None
                    if (number - first) % selection.every == 0:
                        decoded = Decoded(number, time, duration, numbered(number), convert(frame))
                        check_size(f"frame {number} of {self._path}", *decoded.pixels.shown)
                    yield decoded, time, duration
            except (DamageError, av.FFmpegError) as error:
                cause = error.strerror if isinstance(error, av.FFmpegError) else error
                raise InputError(
                    f"{self._path} is damaged after {number + 1} frames: {cause}"
                ) from error


class _Clock:
    """Seconds from the stream's start. They always rise, also where the timestamps do not."""

    def __init__(self, stream: av.VideoStream, fps: float | None) -> None:
        self._base = stream.time_base or 0
        self._origin = stream.start_time or 0
        self._bare = av.format.Flags.no_timestamps.value & stream.container.format.flags
        self._step = 1 / float((self._bare and fps) or stream.guessed_rate or FPS)
        self._in_decoding_order = kind(stream) == "avi"
        self._shift, self._last, self._due = 0.0, -1.0, 0.0

    def read(self, frame: av.VideoFrame) -> tuple[float, float]:
        """The frame's time and duration."""
        stamp = None if self._bare else frame.pts
        time = (
            self._due if stamp is None else float((stamp - self._origin) * self._base) + self._shift
        )
        if time <= self._last or time < 0:  # recordings joined end to end
            self._shift, time = self._shift + self._due - time, self._due
        duration = (not self._bare and float(frame.duration * self._base)) or self._step
        self._last, self._due = time, time + duration
        return time, duration


def _frames(stream: av.VideoStream, selection: Selection) -> Iterator[tuple[int, av.VideoFrame]]:
    decoder = stream.codec_context
    decoder.thread_count = 1
    # H.264 marks the frames that it had to mend, and its strict mode rejects harmless metadata.
    decoder.options = LIMITS | ({} if decoder.name == "h264" else {"err_detect": "explode"})
    number = 0
    for packet in packets(stream):
        for frame in decoder.decode(packet):
            if frame.is_corrupt:
                raise DamageError("a frame does not decode")
            yield number, frame
            number += 1
    for frame in decoder.decode(None):
        if frame.is_corrupt:
            raise DamageError("a frame does not decode")
        yield number, frame
        number += 1
