"""What a live reader has taken, over all of a run's epochs."""

import math
import sys
import time
from typing import Any

from ...nodes.job import Clip
from ...stream.control import Parcel, Waiting
from ...stream.seam import Seam

LISTENS = ("picture.number", "picture.time")


class Uptake:
    """It also tells the user when frames stop coming, and when they come again."""

    def __init__(self, clip: Clip) -> None:
        self.in_flight = 0
        self._clip, self._live, self._deadline = clip, clip.live, math.inf
        self._taken: range | None = None  # the numbers up to the reader's latest frame
        self._began: float | None = None
        self._lost: set[str] = set()  # the causes told since the last frame

    @property
    def expired(self) -> bool:
        """Whether the clip's duration has passed."""
        return time.monotonic() >= self._deadline

    def dropped(self, labelled: int) -> int:
        return len(self._taken) - labelled - self.in_flight if self._taken else 0

    def seam(self, last_track: int) -> Seam:
        number = self._taken[-1] + self._clip.every if self._taken else 0
        return Seam(last_track, number=number, began=self._began)

    def lose(self, cause: str) -> None:
        if cause not in self._lost:
            self._lost.add(cause)
            print(f"Reconnecting: {cause}.", file=sys.stderr)

    def note(self, message: Any) -> None:
        match message:
            case Waiting(cause) if cause and not self._lost:
                self.lose(cause)
            case Parcel(parts={"number": number, "time": seconds}) if self._live:
                if self._lost:
                    print("Reconnected.", file=sys.stderr)
                    self._lost.clear()
                if not self._taken:
                    self._deadline = time.monotonic() + (self._clip.duration or math.inf)
                first = self._taken.start if self._taken else number
                self._taken = range(first, number + 1, self._clip.every)
                self._began = message.admitted - seconds
                self.in_flight += 1
