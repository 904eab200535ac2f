"""The time that a piece of training may take."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Deadline:
    end: float  # on `time.monotonic`'s clock

    @property
    def left(self) -> float:
        """Seconds."""
        return max(self.end - time.monotonic(), 0)

    @property
    def passed(self) -> bool:
        return not self.left

    def share(self, share: float) -> Self:
        """The end of the first `share`, above 0, of the time that is left."""
        return type(self)(time.monotonic() + share * self.left)

    def less(self, seconds: float) -> Self:
        return type(self)(self.end - seconds)

    def affords(self, seconds_each: float, least: int, most: int) -> int:
        """How many pieces of work fit, from `least` to `most`."""
        return int(min(max(self.left / seconds_each, least), most))

    def within(self, items: Iterable[T], least: int = 1) -> Iterator[T]:
        """The first `least` items, and more until the time is up."""
        for count, item in enumerate(items, 1):
            yield item
            if count >= least and self.passed:
                return


NEVER = Deadline(math.inf)
