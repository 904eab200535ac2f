"""How the run has gone in the last few seconds."""

from statistics import median
from typing import Any, NamedTuple

SECONDS = 3
STRIDE = 8  # frames; they finish in bursts, and part of a burst would flatter the rate
HISTORY = 64 * STRIDE + 1


class Stats(NamedTuple):
    """One frame's passage, as the launcher marks it. Times are those of `time.monotonic`."""

    admitted: float | None  # None where nothing was computed, as in a plain replay
    finished: float
    usage: dict[str, Any]  # by process: CPU seconds and peak bytes, up to this frame
    skipped: int = 0  # frames so far that were never labelled


def recent_rates(history: list[Stats]) -> dict[str, Any]:
    """As much as there are frames to show."""
    last = history[-1]
    rates: dict[str, Any] = {"skipped": last.skipped}
    frames = 0
    for back in range(STRIDE, len(history), STRIDE):
        earlier = history[-1 - back]
        if (frames and last.finished - earlier.finished > SECONDS) or _restarted(earlier, last):
            break
        frames = back
    first, *span = history[-1 - frames :]
    delays = [one.finished - one.admitted for one in span or [last] if one.admitted is not None]
    if delays:
        rates["latency"] = 1000 * median(delays)
    if last.finished > first.finished:
        rates["fps"] = frames / (last.finished - first.finished)
        rates["nodes"] = [
            {"name": name, "ms": 1000 * (seconds - first.usage[name][0]) / frames, "mb": peak / 1e6}
            for name, (seconds, peak) in last.usage.items()
        ]
    return rates


def _restarted(earlier: Stats, later: Stats) -> bool:
    """New processes count their CPU time from zero."""
    return any(
        name not in earlier.usage or earlier.usage[name][0] > seconds
        for name, (seconds, _) in later.usage.items()
    )
