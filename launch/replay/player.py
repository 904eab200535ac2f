"""A recording's messages, frame by frame: those that were stored, and those of rerun stages.

The stages run in this process, which is what lets a replay jump.
"""

import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from ...nodes.graph import PUBLISHERS
from ...nodes.stages import Worker
from ...stream.errors import DiskError, InputError
from ...stream.messages import Frame
from ...stream.parcels import select, topic
from ...stream.recording.footage import checksum
from ...stream.recording.reader import Entry, Recording
from ...stream.recording.schema import SCENE, UPSTREAM
from ...stream.seam import Seam
from ..errors import RunError
from ..plan import Plan
from .rerun import MODELS, READER

WARM_UP = 0.5  # seconds before a jump's target that are labelled only to fill the stages' memory


class Played(NamedTuple):
    entry: Entry
    messages: dict[str, Any]  # by topic
    took: float  # seconds


class Player:
    """Gives the topics that `listens` leads to, as far as they are recorded or computed."""

    def __init__(self, recording: Recording, plan: Plan, listens: tuple[str, ...]) -> None:
        self.recording, self._model = recording, plan.model
        self.rerun = [node for node in MODELS if node in plan.choices]
        self.spent = defaultdict[str, float](float)  # CPU seconds by node
        self.inexact = 0  # frames that are not what the recorded models saw
        reader, stages = plan.choices[READER], [plan.choices[node] for node in self.rerun]
        wanted = {
            topic(path) for paths in (listens, *(s.listens for s in stages)) for path in paths
        }
        stored = (*UPSTREAM, SCENE) if recording.header.upstream else (SCENE,)
        self._reused = [
            one for one in stored if one in wanted and PUBLISHERS[one] not in self.rerun
        ]
        if not stages:
            reader = replace(reader, settings=reader.settings | {"motion": False})
        decodes = "frame" in wanted or any(map(reader.settings.get, ("pictures", "record")))
        self._choices = [reader, *stages] if decodes else []

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """In full, of the stages that are rerun."""
        return {node: worker.settings for node, worker in self._workers.items() if self.rerun}

    def play(self, start: float = 0) -> Iterator[Played]:
        """The frames from `start` seconds on."""
        begin = start - WARM_UP if self.rerun else start
        if self._choices:
            frames = self.recording.decoded(begin)
        else:
            frames = ((entry, None) for entry in self.recording.entries(begin))
        epoch, last_track, workers = None, 0, self._workers
        began, self._cpu = time.monotonic(), time.thread_time()
        for entry, decoded in frames:
            if entry.standing.epoch != epoch:
                epoch = entry.standing.epoch
                # With other settings, a rerun may have used more ids than the recorded run had.
                seam = Seam(max(entry.standing.tracks, last_track))
                for worker in workers.values():
                    worker.forget()
                    worker.resume(seam)
            messages = {"decoded": decoded, "picture": entry.picture}
            messages |= self.recording.messages(entry, self._reused)
            for choice in self._choices:
                with as_node(choice.node):
                    messages |= workers[choice.node].step(select(messages, choice.listens))
                if choice.node == READER:
                    self._compare(entry, messages["frame"])
                self._charge(choice.node)
            if self.rerun:
                last_track = max([last_track, *messages[SCENE].tracks.tolist()])
            if entry.footage.time >= start:
                yield Played(entry, messages, time.monotonic() - began)
                began, self._cpu = time.monotonic(), time.thread_time()
        if start <= self.recording.start:  # a stage may check that it has seen all it should
            for worker in workers.values():
                worker.close()

    @cached_property
    def _workers(self) -> dict[str, Worker]:
        workers = {}
        for choice in self._choices:
            with as_node(choice.node):
                workers[choice.node] = Worker(choice, self._model)
        return workers

    def _compare(self, entry: Entry, frame: Frame) -> None:
        if frame.image.shape[1::-1] == entry.footage.working:
            self.inexact += checksum(frame.image) != entry.footage.checksum
        elif self._reused:
            raise InputError(
                f"the messages in {self.recording.path} do not fit its frames: use --from reader"
            )

    def _charge(self, node: str) -> None:
        before, self._cpu = self._cpu, time.thread_time()
        self.spent[node] += self._cpu - before


@contextmanager
def as_node(node: str) -> Iterator[None]:
    """What fails inside is told as it would be from the node's own process."""
    try:
        yield
    except (InputError, DiskError):
        raise
    except Exception as cause:
        error = RunError(f"the {node} node failed: {type(cause).__name__}: {cause}")
        error.add_note(traceback.format_exc())
        raise error from cause
