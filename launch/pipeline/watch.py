"""Telling a hung node from a slow one."""

from collections.abc import Callable, Collection

from ...stream.tally import Tally

CHECK_SECONDS = 0.1  # how often a silent pipeline is looked at
PATIENCE = 15.0  # seconds in which some node must finish a frame
SLOWDOWN = 10  # or this many times the longest wait so far, for models that take seconds
FIRST_PATIENCE = 120.0  # until the first frames have shown the pace
START_PATIENCE = 900.0  # to load models, or to compile


class Watch:
    """Counts checks instead of reading a clock, so a suspended run or laptop is not a hang."""

    def __init__(
        self,
        tally: Tally,
        nodes: list[str],
        first_frames: int,
        stopped: Callable[[], list[str]] = list,
    ) -> None:
        self._tally, self._nodes, self._first_frames = tally, nodes, first_frames
        self._stopped = stopped
        self._frames: list[int] = []
        self._starting = self._silence = self._longest = 0.0

    def heard(self) -> None:
        """The run is alive, if only to say that it waits for its source."""
        self._starting = self._silence = 0.0

    def check(self, unready: Collection[str], running: Collection[str]) -> str | None:
        """Call after each silent CHECK_SECONDS. Gives a sentence on a node that hangs."""
        compiling = zip(self._nodes, self._tally.compiling, strict=True)
        if starting := [*unready, *(node for node, kernels in compiling if kernels)]:
            self._starting += CHECK_SECONDS
            hung = self._starting > START_PATIENCE
            return f"the {starting[0]} node hung as it started" if hung else None
        frames = self._tally.frames.tolist()
        if frames != self._frames:
            self._frames, self._longest = frames, max(self._longest, self._silence)
            self.heard()
        self._silence += CHECK_SECONDS
        least = PATIENCE if frames[-1] >= self._first_frames else FIRST_PATIENCE
        if self._silence <= max(least, SLOWDOWN * self._longest):
            return None
        # One that is stopped with its messages unsent would leave its listener to be blamed.
        culprit = self._culprit(self._stopped() or running)
        return f"the {culprit} node hung: no frame for {self._silence:.0f} s"

    def _culprit(self, running: Collection[str]) -> str:
        """The first that is amid a frame; or else behind the reader; or else has not ended."""
        places = [place for place, node in enumerate(self._nodes) if node in running]
        working = [place for place in places if self._tally.working[place]]
        behind = [place for place in places if self._frames[place] < self._frames[0]]
        return self._nodes[(working or behind or places)[0]]
