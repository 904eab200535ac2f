"""Which of a source's frames are wanted."""

import math
from dataclasses import dataclass

from ..errors import InputError

SLACK = 1e-6  # seconds, so that rounding never moves a frame across a bound


@dataclass(frozen=True, slots=True)
class Key:
    """A key frame that decoding can begin at, without reading what lies before it."""

    number: int
    stamp: int  # in the stream's ticks
    earlier: int  # a stamp to seek to: some demuxers land after the one that they are given


@dataclass(frozen=True, slots=True)
class Selection:
    """Every `every`-th frame of those with start <= time < end, from number `first` on."""

    start: float
    end: float
    every: int
    first: int = 0
    key: Key | None = None  # at or before `first`

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise InputError(f"start must be 0 or more seconds, not {self.start:g}")
        if not self.end > self.start:
            raise InputError(f"end ({self.end:g} s) must come after start ({self.start:g} s)")
        if not isinstance(self.every, int) or self.every < 1:
            raise InputError(f"every must be a whole number from 1, not {self.every}")

    def is_early(self, time: float) -> bool:
        return time + SLACK < self.start

    def is_late(self, time: float) -> bool:
        return time + SLACK >= self.end

    def numbers(self, frames: int, fps: float) -> range:
        """The wanted ones among evenly spaced frames."""
        first, stop = (math.ceil(min((t - SLACK) * fps, frames)) for t in (self.start, self.end))
        return range(max(first, self.first), stop, self.every)

    def nothing_in(self, name: object) -> InputError:
        until = "on" if self.end == math.inf else f"to {self.end:g} s"
        return InputError(f"{name} has no frames from {self.start:g} s {until}")
