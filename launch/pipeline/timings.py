"""How fast a run went, and what each process cost."""

from collections import Counter, deque
from typing import Any, NamedTuple

import numpy as np

from ...nodes.graph import LAUNCHER


class Mark(NamedTuple):
    """One frame's passage."""

    admitted: float
    finished: float
    usage: dict[str, Any]  # by process: CPU seconds and peak bytes, up to this frame


class Timings:
    """Takes each frame as it leaves the pipeline, and keeps no record that grows with the run.

    The steady figures leave out `in_flight` frames at each end. The first pile up behind any slow
    first step, and the last have the cores to themselves: both would flatter the rate. So
    would a span that is not a whole number of bursts.
    """

    def __init__(self, began: float, in_flight: int, burst: int) -> None:
        self.frames = 0
        self._began, self._edge, self._burst = began, in_flight, burst
        self._head: list[Mark] = []
        self._tail: deque[Mark] = deque(maxlen=in_flight + burst)
        self._latencies: Counter[float] = Counter()
        self._spent: dict[str, float] = {}  # CPU seconds of processes that have been replaced

    @property
    def latest(self) -> Mark:
        return self._tail[-1]

    def restart(self) -> None:
        """All but the launcher now count their CPU time from 0."""
        usage = self.latest.usage
        self._spent = {name: seconds for name, (seconds, _) in usage.items() if name != LAUNCHER}

    def add(self, mark: Mark) -> None:
        for node, spent in self._spent.items():
            seconds, peak = mark.usage[node]
            mark.usage[node] = seconds + spent, peak
        self._tail.append(mark)
        if self.frames <= self._edge:
            self._head.append(mark)
        if self.frames >= self._edge:
            self._latencies[float(f"{1000 * (mark.finished - mark.admitted):.3g}")] += 1
        self.frames += 1

    def peak_mb(self) -> float:
        """The sum of every process's peak so far."""
        return round(sum(peak for _, peak in self._tail[-1].usage.values()) / 1e6, 1)

    def report(self) -> dict[str, Any]:
        """As much as the run was long enough to show."""
        report: dict[str, Any] = {"frames": self.frames}
        if self.frames:
            report["startup_s"] = round(self._head[0].finished - self._began, 3)
            report["total_s"] = round(self._tail[-1].finished - self._began, 3)
            report["peak_mb"] = self.peak_mb()
        if self.frames >= shortest_steady_run(self._edge):
            report |= self._steady()
        return report

    def _steady(self) -> dict[str, Any]:
        bursts, spare = divmod(self.frames - 1 - 2 * self._edge, self._burst)
        frames = bursts * self._burst
        first, last = self._head[-1], self._tail[-1 - self._edge - spare]
        cpu_ms = {
            name: 1000 * (seconds - first.usage[name][0]) / frames
            for name, (seconds, _) in last.usage.items()
        }
        p50, p99 = np.percentile(
            list(self._latencies),
            [50, 99],
            weights=list(self._latencies.values()),
            method="inverted_cdf",
        )
        return {
            "fps": round(frames / (last.finished - first.finished), 2),
            "latency_ms": {"p50": float(p50), "p99": float(p99)},
            "cpu_ms": round(sum(cpu_ms.values()), 3),
            "nodes": {
                name: {"cpu_ms": round(cpu_ms[name], 3), "peak_mb": round(peak / 1e6, 1)}
                for name, (_, peak) in self._tail[-1].usage.items()
            },
            "bottleneck": max(cpu_ms, key=cpu_ms.__getitem__),
        }


def shortest_steady_run(in_flight: int) -> int:
    return 4 * in_flight
