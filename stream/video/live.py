"""Cameras and streams, as numbered and timed frames that go on through any loss."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from queue import SimpleQueue

import av
from av.error import ExitError, FFmpegError
from av.format import Flags

from ..control import Waiting
from ..errors import InputError
from ..recording.tape import Tape
from ..seam import Seam
from .address import Address
from .container import Container, DamageError, UnreachableError
from .convert import Converter
from .decoded import FPS, Decoded, check_size, numbered
from .newest import Newest
from .video import decode

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 4.0  # seconds before connecting again; each pause doubles
FIRST_FRAME_SECONDS = 30
MOST_BEHIND = 0.5  # seconds that decoding may lag before it jumps to a key frame
STAMP_SLACK = 2.0  # seconds by which timestamps may run ahead of the clock and be believed


class Live:
    """The newest frames of a source. Numbers and times count from the first that is taken, or
    from a seam. Every frame that arrives has a number, so a skipped one leaves a gap.
    """

    def __init__(
        self, address: Address, container: Container | None, seam: Seam | None, record: bool = False
    ) -> None:
        """At the start of a run, a frame must come. After a seam, wait as long as it takes."""
        self._address, self._record = address, record
        self._first_number, self._began = (seam.number, seam.began) if seam else (0, None)
        self._number, self._time, self._arrived = 0, 0.0, time.monotonic()
        self._newest = iter(Newest(self._reconnecting(container)))
        deadline = time.monotonic() + FIRST_FRAME_SECONDS
        while not seam and isinstance(first := next(self._newest), Waiting):
            if first.cause or time.monotonic() > deadline:
                raise InputError(first.cause or f"{address} sends no frame that decodes")

    def __iter__(self) -> Iterator[Decoded | Waiting]:
        shift = None
        for item in self._newest:
            if isinstance(item, Decoded):
                if shift is None:
                    now = 0 if self._began is None else (item.arrived or 0) - self._began
                    shift = self._first_number - item.number, now - item.time
                number = item.number + shift[0]
                item = replace(
                    item, number=number, name=numbered(number), time=item.time + shift[1]
                )
            yield item

    def _reconnecting(self, container: Container | None) -> Iterator[Decoded | Waiting]:
        pause = FIRST_PAUSE
        while True:
            try:
                with container or Container(self._address) as opened:
                    if not opened.endless:  # such as a card that says "offline"
                        raise UnreachableError(f"{self._address} now gives a file, not a stream")
                    with _Inflow(opened) as inflow:
                        for decoded in self._decoded(opened, inflow):
                            pause = FIRST_PAUSE
                            yield decoded
                yield Waiting(f"lost {self._address}: {inflow.cause}")
            except UnreachableError as error:
                yield Waiting(str(error))
            time.sleep(pause)
            container, pause = None, min(2 * pause, LONGEST_PAUSE)

    def _decoded(self, container: Container, inflow: "_Inflow") -> Iterator[Decoded]:
        stream, last_stamp = container.stream, None
        convert, duration = Converter(stream), 1 / float(stream.guessed_rate or FPS)
        timed = not stream.container.format.flags & Flags.no_timestamps.value
        while not inflow.cause:
            tape = Tape(stream.codec_context) if self._record else None
            try:
                for frame in decode(container, inflow.packets(), tape):
                    stamp, step = frame.time if timed else None, inflow.arrived - self._arrived
                    if stamp is not None and last_stamp is not None:
                        stamped = stamp - last_stamp
                        step = stamped if 0 < stamped < step + STAMP_SLACK else step
                    self._time += max(step, 0.001)
                    self._arrived, last_stamp = inflow.arrived, stamp
                    self._number += 1 + inflow.take_skipped()
                    pixels = convert(frame)
                    check_size(self._address, *pixels.shown)
                    kept = tape and tape.mark(frame, convert)
                    yield Decoded(
                        self._number, self._time, duration, "", pixels, inflow.arrived, kept
                    )
            except (DamageError, FFmpegError):  # what leans on a broken frame would be smeared
                self._number += 1
                stream.codec_context.flush_buffers()


class _Inflow:
    """Reads packets on a thread of their own, so that none waits unseen in a socket's buffer."""

    def __init__(self, container: Container) -> None:
        self.arrived = 0.0  # the monotonic clock when the last packet given out came in
        self.cause = ""  # why the packets ended, once they have
        self._queue = SimpleQueue[tuple[av.Packet, float] | str]()
        self._skipped, self._leaving = 0, False
        self._thread = threading.Thread(target=self._read, args=[container], daemon=True)

    def __enter__(self) -> "_Inflow":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving = True
        self._thread.join()  # the container must not close under it

    def packets(self) -> Iterator[av.Packet]:
        """From the next key frame on. When decoding lags, from the next fresh one."""
        skipping = True
        while not isinstance(item := self._queue.get(), str):
            packet, arrived = item
            late = time.monotonic() - arrived > MOST_BEHIND
            skipping = late or (skipping and not packet.is_keyframe)
            if skipping:
                self._skipped += 1
            else:
                self.arrived = arrived
                yield packet
        self.cause = item

    def take_skipped(self) -> int:
        skipped, self._skipped = self._skipped, 0
        return skipped

    def _read(self, container: Container) -> None:
        cause = "it ended"
        try:
            for packet in container.packets():
                self._queue.put((packet, time.monotonic()))
                if self._leaving:
                    break
        except ExitError:
            cause = "it fell silent"
        except Exception as error:  # FFmpeg's whole text would hold the URL
            cause = getattr(error, "strerror", None) or "it is damaged"
        self._queue.put(cause)
