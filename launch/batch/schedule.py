"""Which task a free worker gets, and what becomes of its reply."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, NoReturn

from msgspec.structs import replace

from ...stream.errors import InputError
from ..errors import RunError
from .pool import PATIENCE, Pool
from .report import Report
from .tasks import Beat, Describe, Described, Failure, Label, Number, Reply, Task
from .video import Video


class _Attempt(NamedTuple):
    video: Video
    task: Task
    number: int


def load(pool: Pool) -> Described:
    """The settings in full, from a worker that has found them and the model good."""
    for patience in PATIENCE:
        pool.submit(0, Describe(), patience)
        replies = (one for _ in count() for _, one in pool.wait() if not isinstance(one, Beat))
        if isinstance(reply := next(replies), Described):
            return reply
        if isinstance(reply, Failure) and reply.kind != "lost":
            _abort(reply)
    raise RunError("no worker could start: each died or hung as it loaded the models")


class Schedule:
    """Videos are opened only as workers need them, so few are held at a time."""

    def __init__(self, pool: Pool, videos: Iterator[Video], drive: bool, report: Report) -> None:
        self._pool, self._unopened, self._drive, self._report = pool, videos, drive, report
        self._open: list[Video] = []
        self._attempts: dict[int, _Attempt] = {}
        self._tickets = count(1)
        self._latest: Video | None = None
        self._following: dict[Video, Video] = {}  # in a drive: files, and whose ids they await

    def run(self) -> None:
        try:
            while True:
                while len(self._attempts) < self._pool.size and (chosen := self._choose()):
                    chosen[0].running += 1
                    self._submit(_Attempt(*chosen, 0))
                if not self._attempts:
                    return
                for ticket, reply in self._pool.wait():
                    self._receive(ticket, reply)
        finally:
            self._pool.close()  # first, so that nothing writes to a folder that is let go
            for video in self._open:
                video.results.release()

    def _choose(self) -> tuple[Video, Task] | None:
        """A share out of its turn is partly decoded twice, so any other work comes first."""
        while True:
            for video in self._open:
                if task := video.in_turn():
                    return video, task
            if not self._open_next():
                break
        for video in self._open:
            if task := video.out_of_turn():
                return video, task
        return None

    def _open_next(self) -> bool:
        if (video := next(self._unopened, None)) is None:
            return False
        self._open.append(video)
        if self._drive and self._latest:
            self._following[video] = self._latest
        self._latest = video
        self._update(video, video.open)
        return True

    def _submit(self, attempt: _Attempt) -> None:
        task, ticket = attempt.task, next(self._tickets)
        if isinstance(task, Label | Number):
            task = replace(task, out=str(Path(task.out).with_name(os.urandom(6).hex())))
        self._attempts[ticket] = attempt._replace(task=task)
        self._pool.submit(ticket, task, PATIENCE[attempt.number])

    def _receive(self, ticket: int, reply: Reply) -> None:
        video, task, number = self._attempts[ticket]
        if isinstance(reply, Beat):
            self._report.beat(video, ticket, reply.frames)
            return
        del self._attempts[ticket]
        self._report.settle(video, ticket, reply)
        if not isinstance(reply, Failure):
            video.running -= 1
            self._update(video, partial(video.accept, task, reply))
        elif reply.fatal:
            _abort(reply)
        elif reply.kind == "lost" and number + 1 < len(PATIENCE):
            self._report.say(f"Trying {video.source} again, because {reply.cause}.")
            self._submit(_Attempt(video, task, number + 1))
        else:
            video.running -= 1
            self._update(video, partial(video.fail, reply))

    def _update(self, video: Video, change: Callable[[], None]) -> None:
        self._apply(video, change)
        for later, earlier in list(self._following.items()):
            if earlier.tail is not None:
                del self._following[later]
                self._apply(later, partial(later.follow, earlier.tail))

    def _apply(self, video: Video, change: Callable[[], None]) -> None:
        try:
            change()
        except InputError as error:  # about its folder
            if self._drive:  # the next file would lose the tracks that a rerun can hand it
                raise
            video.fail(Failure(str(error), "input"))
        if (video.finished or video.failure) and not video.running and video in self._open:
            video.results.release()
            self._open.remove(video)
            self._report.end(video)


def _abort(failure: Failure) -> NoReturn:
    error = InputError(failure.cause) if failure.kind == "input" else RunError(failure.cause)
    error.add_note(failure.traceback)
    raise error
