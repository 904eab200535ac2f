"""Video files, as numbered and timed frames."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from heapq import heappop, heappush
from itertools import chain
from pathlib import Path

import av
from av.error import FFmpegError

from ..errors import InputError
from ..recording.tape import Tape
from .address import Address
from .clock import Clock
from .container import LIMITS, Container, DamageError
from .convert import Converter
from .decoded import FPS, Decoded, check_size, numbered
from .hevc import ending_whole
from .keys import packets_from
from .selection import Selection

REORDER = 32  # frames: no codec shows one further than this from where it is stored
UNMEASURED = ("hevc", "mpegts", "mpeg")  # containers that need not state a frame's length

Timed = tuple[Decoded | None, float, float]  # a frame, or None if skipped; its time and duration


class Video:
    def __init__(
        self,
        path: Path | Address,
        selection: Selection,
        fps: float | None,
        record: bool = False,
        threads: int = 1,
    ) -> None:
        self._path, self._selection, self._fps, self._record = path, selection, fps, record
        with Container(path) as container:
            frames, rate = container.stream.frames, float(container.stream.average_rate or FPS)
            # A tape counts on the short delay of a single thread.
            self._threads = threads if _is_plain(container) and not record else 1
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
        if failure or not (held or self._selection.first):
            raise failure or self._selection.nothing_in(self._path)

    def _selected(self) -> Iterator[Timed]:
        """Threads meet damage a few frames early, so one thread then finds just where it is."""
        selection, first = self._selection, self._selection.first
        try:
            for timed in self._read(selection, self._threads):
                if decoded := timed[0]:
                    first = decoded.number + selection.every
                yield timed
        except InputError:
            if self._threads == 1:
                raise
            yield from self._read(replace(selection, first=first), 1)

    def _read(self, selection: Selection, threads: int) -> Iterator[Timed]:
        number = -1
        with Container(self._path) as container:
            clock, convert = Clock(container.stream, self._fps), Converter(container.stream)
            wanted = 0
            try:
                passed, packets = _near_start(container, clock, selection)
                tape = Tape(container.stream.codec_context) if self._record else None
                for number, frame in enumerate(decode(container, packets, tape, threads), passed):
                    time, duration = clock.read(frame.pts, frame.duration)
                    if selection.is_late(time):
                        return
                    if selection.is_early(time) or number < selection.first:
                        continue
                    decoded = None
                    if number >= wanted:
                        wanted = number + selection.every
                        name, pixels, kept = (
                            numbered(number),
                            convert(frame),
                            tape and tape.mark(frame, convert),
                        )
                        decoded = Decoded(number, time, duration, name, pixels, packets=kept)
                        check_size(f"frame {number} of {self._path}", *decoded.pixels.shown)
                    yield decoded, time, duration
            except (DamageError, FFmpegError) as error:
                cause = error.strerror if isinstance(error, FFmpegError) else error
                where = f"after frame {number}" if number >= 0 else "before the first frame"
                raise InputError(f"{self._path} is damaged {where}: {cause}") from error


def _is_plain(container: Container) -> bool:
    """Whether each packet is one frame, with its own timestamp."""
    codec = container.stream.codec_context.name
    return container.kind in ("mov", "matroska") and codec in ("h264", "hevc")


def _near_start(
    container: Container, clock: Clock, selection: Selection
) -> tuple[int, Iterator[av.Packet]]:
    """How many frames need only be counted, and the packets from the key frame after them."""
    key = selection.key
    packets = packets_from(container, key) if key else container.packets()
    if container.kind in UNMEASURED and container.stream.codec_context.name == "hevc":
        packets = ending_whole(packets)
    if key or not _is_plain(container):
        return key.number if key else 0, packets
    passed, held, key_stamp = 0, [], 0
    for packet in packets:
        held.append(packet)
        if packet.pts is None:
            break
        far = passed + len(held) + REORDER < selection.first
        if not far and not selection.is_early(clock.seconds(packet.pts)):
            break
        if packet.is_keyframe:
            passed += sum(not early.is_discard for early in held[:-1])
            held, key_stamp = [packet], packet.pts
        elif passed and packet.pts < key_stamp:  # it leans on frames before the key frame
            passed += not held.pop().is_discard
    return passed, chain(held, packets)


def decode(
    container: Container, packets: Iterator[av.Packet], tape: Tape | None, threads: int = 1
) -> Iterator[av.VideoFrame]:
    """The frames in a container's packets, or an error at the first that is damaged."""
    decoder = container.stream.codec_context
    if not decoder.is_open:
        decoder.thread_count, decoder.thread_type = threads, "FRAME"
    # H.264 marks the frames that it had to mend, and its strict mode rejects harmless metadata.
    decoder.options = LIMITS | ({} if decoder.name == "h264" else {"err_detect": "explode"})
    stamps = deque[int | None](maxlen=REORDER)
    awaited: list[int] = []  # PyAV can swallow a thread's error, which leaves a frame missing
    for packet in chain(tape.keeping(packets) if tape else packets, [None]):
        if packet is not None and container.kind == "avi":  # it times packets, not frames
            stamps.append(packet.dts)
        if packet is not None and threads > 1 and not packet.is_discard:
            heappush(awaited, packet.pts or 0)
        for frame in decoder.decode(packet):
            if frame.is_corrupt or (awaited and heappop(awaited) != frame.pts):
                raise DamageError("a frame does not decode")
            if stamps:
                frame.pts = stamps.popleft()
            yield frame
    if awaited:
        raise DamageError("a frame does not decode")
