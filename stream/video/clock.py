"""When a video's frames are shown."""

import av
from av.format import Flags

from .decoded import FPS


class Clock:
    """Seconds from the stream's start. They always rise, also where the timestamps do not."""

    def __init__(self, stream: av.VideoStream, fps: float | None) -> None:
        self._base, self._origin = stream.time_base or 0, stream.start_time or 0
        self._bare = bool(stream.container.format.flags & Flags.no_timestamps.value)
        self._step = 1 / float((self._bare and fps) or stream.guessed_rate or FPS)
        self._shift, self._last, self._due = 0.0, -1.0, 0.0

    def seconds(self, stamp: int) -> float:
        return float((stamp - self._origin) * self._base)

    def read(self, stamp: int | None, ticks: int | None) -> tuple[float, float]:
        """The next frame's time and duration."""
        if self._bare:
            stamp = ticks = None
        time = self._due if stamp is None else self.seconds(stamp) + self._shift
        if time <= self._last or time < 0:  # recordings joined end to end
            self._shift, time = self._shift + self._due - time, self._due
        duration = float(ticks * self._base) if ticks and ticks > 0 else self._step
        self._last, self._due = time, time + duration
        return time, duration
