"""A replay's pace, and its pause, step and seek."""

import math
import threading
import time
from collections.abc import Iterator

from ...stream.recording.reader import Entry
from .player import Played, Player

CATCH_UP = 0.25  # seconds of lateness that are made up for
NEAR = 8  # frames


class Deck:
    """Iterating gives each frame when it is due. The controls may be used from any thread.

    With `stays`, the last frame only pauses it.
    """

    def __init__(self, player: Player, speed: float, stays: bool = False) -> None:
        self._player, self._recording, self._stays = player, player.recording, stays
        self.start, self.end = player.recording.start, player.recording.end
        self.speed, self.paused = speed, False
        self._changed = threading.Condition()
        self._target: float | None = None
        self._steps, self._stopped = 0, False
        self._shown_at = -math.inf  # when the present frame was due

    def pause(self, paused: bool, /) -> None:
        with self._changed:
            self.paused, self._shown_at = paused, time.monotonic()
            self._changed.notify()

    def step(self, frames: int, /) -> None:
        with self._changed:
            self._steps += frames
            self._changed.notify()

    def seek(self, seconds: float, /) -> None:
        with self._changed:
            self._target, self._steps = min(seconds, self.end), 0
            self._changed.notify()

    def set_speed(self, speed: float, /) -> None:
        with self._changed:
            self.speed = speed
            self._changed.notify()

    def stop(self) -> None:
        """Safe in a signal handler."""
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Played]:
        target = self.start
        while not self._stopped:
            frames = self._player.play(target)
            shown, self._shown_at = next(frames, None), time.monotonic()
            target = None
            while shown and target is None and not self._stopped:
                yield shown
                coming = next(frames, None)
                if coming is None and not self._stays:
                    return
                target, shown = self._wait(shown.entry, coming and coming.entry), coming
            if target is None:
                return

    def _wait(self, shown: Entry, coming: Entry | None) -> float | None:
        """Wait until the coming frame is due, or give the time to jump to."""
        with self._changed:
            self.paused |= coming is None
            while not self._stopped and self._target is None and not self._steps:
                if self.paused:
                    self._changed.wait()
                    continue
                if coming is None:
                    return self.start
                gap = coming.footage.time - shown.footage.time
                now, due = time.monotonic(), self._shown_at + gap / self.speed
                if now >= due:
                    self._shown_at = max(due, now - CATCH_UP)
                    return None
                self._changed.wait(min(due - now, 60))
            target, self._target = self._target, None
            if target is not None or self._stopped:
                return target
            if 0 < self._steps <= NEAR and coming:  # cheaper than a jump, and the stages go on
                self._steps -= 1
                return None
            wanted, self._steps = shown.index + self._steps, 0
        return self._recording.time_of(wanted)
