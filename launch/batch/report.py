"""Telling how a batch goes: progress and faults on standard error, a summary on standard output."""

import os
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.words import plural
from ..errors import RunError
from .tasks import Labelled, Reply
from .video import Video

LOG_SECONDS = 10.0  # between lines of progress, where no bar can be drawn


class Report:
    """Progress is counted in the sources' bytes, which are known before any is opened."""

    def __init__(
        self, sizes: dict[Path, int], problems: list[str], out: Path, startup_s: float
    ) -> None:
        self._startup_s, self._sources = startup_s, len(sizes) + len(problems)
        self._sizes, self._out, self._began = sizes, out, time.monotonic()
        self._total, self._done = sum(sizes.values()), 0.0
        self._counted, self._beats = Counter[Video](), Counter[int]()  # frames
        self._ends, self._frames, self._logged = Counter[str](), 0, -LOG_SECONDS
        tqdm.set_lock(threading.RLock())  # its own is a named semaphore, which a kill would leak
        self._bar = tqdm(total=1, leave=False, disable=None, miniters=0, bar_format="{bar} {desc}")
        for problem in problems:
            self._refuse(problem)

    def say(self, line: str) -> None:
        self._bar.write(line, sys.stderr)

    def _refuse(self, cause: str, kind: str = "input") -> None:
        self._ends[kind] += 1
        self.say(" ".join(["scenelabel:", *cause.strip().splitlines()]))

    def beat(self, video: Video, ticket: int, frames: int) -> None:
        self._beats[ticket] += frames
        self._count(video, frames)

    def settle(self, video: Video, ticket: int, reply: Reply) -> None:
        """A task has ended: its true count replaces that of its beats."""
        frames = reply.frames if isinstance(reply, Labelled) else 0
        self._count(video, frames - self._beats.pop(ticket, 0))

    def end(self, video: Video) -> None:
        counted = self._counted.pop(video, 0)
        self._total -= self._sizes[video.source] - self._bytes(video, counted)
        if video.finished and not video.skipped:
            self._frames += video.results.run.frames - video.kept
        if failure := video.failure:
            places = video.source, video.results.folder
            named = failure.kind == "input" and any(str(one) in failure.cause for one in places)
            self._refuse(
                failure.cause if named else f"{video.source}: {failure.cause}", failure.kind
            )
            if failure.traceback and os.environ.get("SCENELABEL_TRACEBACK"):
                self.say(failure.traceback)
        else:
            self._ends["skipped" if video.skipped else "labelled"] += 1
            if video.results.folder.name != video.source.stem:
                self.say(f"The results of {video.source} are in {video.results.folder}.")

    def close(self, interrupted: bool = False) -> None:
        self._bar.close()
        seconds, labelled = time.monotonic() - self._began, self._ends["labelled"]
        text = f"Labelled {plural(labelled, 'video')}"
        if self._frames:
            text += f", {plural(self._frames, 'frame')},"
            text += f" in {self._startup_s + seconds:.1f} s"
            text += f" ({self._frames / seconds:.1f} frames a second after start-up)"
        text += "."
        if skipped := self._ends["skipped"]:
            text += f" Skipped {skipped} already finished."
        print(f"{text} Repeat the command to continue." if interrupted else text)
        print(f"  {'results':11}{self._out}")

    def raise_failures(self) -> None:
        faults = self._ends["fault"] + self._ends["lost"]
        if failed := faults + self._ends["input"]:
            kind = RunError if faults else InputError
            raise kind(f"{failed} of {self._ends.total()} sources failed")

    def _bytes(self, video: Video, frames: int) -> float:
        return self._sizes[video.source] * min(frames / max(video.frames, 1), 1)

    def _count(self, video: Video, frames: int) -> None:
        before = self._counted[video]
        self._counted[video] += frames
        self._done += self._bytes(video, before + frames) - self._bytes(video, before)
        seconds = time.monotonic() - self._began
        if frames <= 0 or not self._done or seconds < 1:
            return
        share = min(self._done / max(self._total, 1), 1)
        left = tqdm.format_interval(seconds * (1 - share) / share)
        text = f"{share:.0%}, {self._ends.total()} of {self._sources} videos, {left} left"
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(share - self._bar.n)
        elif seconds >= self._logged + LOG_SECONDS:
            self._logged = seconds
            self.say(text)
