"""A node's process: `python -m scenelabel.nodes.runner NAME`, with its job on standard input.

It lives until that pipe closes, which happens however the launcher ends.
"""

import contextlib
import gc
import io
import os
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ..models.folder import Model
from ..stream.control import Compiling, End, Failure, Parcel, Ready
from ..stream.errors import InputError
from ..stream.parcels import Join, select, topic
from ..stream.shelf import Shelf
from ..stream.transport import Mailbox
from .graph import LAUNCHER, PUBLISHERS
from .job import Job
from .stages import Worker
from .usage import own_usage

GRACE_SECONDS = 5.0  # to finish a step and close the outputs


class Runner:
    def __init__(self, job: Job) -> None:
        self._job, self._name = job, job.choice.node
        self._mailbox = Mailbox(self._name, job.addresses, Shelf(job.shelf, range(*job.slots)))
        self._worker: Worker | None = None  # set while it has outputs open
        self._busy = threading.Lock()
        self._feed: Iterator[Any] | None = None

    def run(self) -> None:
        try:
            self._serve(self._start())
        except Exception as error:
            self._mailbox.send(LAUNCHER, _failure(self._name, error))
        else:
            self._mailbox.send(LAUNCHER, End(self._name))
        for listener in self._job.routes.keys() - {LAUNCHER}:
            self._mailbox.send(listener, End(self._name))

    def watch_launcher(self) -> None:
        """Wait for the launcher to let go or die, then close the outputs and end the process."""
        if not os.read(0, 1):  # it died, so it cannot tidy up
            shutil.rmtree(self._job.sockets, ignore_errors=True)
        if self._worker is not None and self._worker.closes:
            threading.Timer(GRACE_SECONDS, os._exit, [1]).start()
            self._busy.acquire()
            with contextlib.suppress(Exception):  # nobody is left to tell
                self._worker.close()
        os._exit(0)

    def _start(self) -> Worker:
        thresholds = gc.get_threshold()
        gc.set_threshold(200_000)  # imports make many objects and little garbage
        frames = None
        if self._job.clip:
            from .feed import open_feed

            self._feed, frames = open_feed(self._job.clip)
        tell_once = cache(lambda: self._mailbox.send(LAUNCHER, Compiling(self._name)))
        self._job.choice.load()
        _on_compile(tell_once)
        worker = Worker(self._job.choice, Model.open(self._job.model))
        _on_compile(tell_once)  # a stage may import Numba only as it is built
        worker.warm_up()
        gc.freeze()
        gc.set_threshold(*thresholds)
        self._mailbox.send(LAUNCHER, Ready(self._name, worker.settings, frames))
        return worker

    def _serve(self, worker: Worker) -> None:
        join = Join(len({PUBLISHERS[topic(path)] for path in self._job.choice.listens}))
        self._worker = worker
        while not isinstance(parcel := join.add(self._mailbox.receive()), End):
            if parcel is not None and not self._step(worker, parcel):
                break
        with self._busy:
            self._worker = None
            worker.close()

    def _step(self, worker: Worker, parcel: Parcel) -> bool:
        """Pass one frame on. False when the source has none left."""
        inputs, admitted = parcel.parts, parcel.admitted
        if self._feed is not None:
            admitted = time.monotonic()
            inputs["decoded"] = next(self._feed, None)
            if inputs["decoded"] is None:
                return False
        with self._busy:
            results = worker.step(inputs)
        usage = parcel.usage | {self._name: own_usage()}
        for listener, paths in self._job.routes.items():
            parts = select(results, paths)
            self._mailbox.post(listener, Parcel(parcel.index, admitted, parts, usage))
        if (parcel.index + 1) % self._job.burst == 0:
            self._mailbox.flush()
        return True


def _failure(node: str, error: Exception) -> Failure:
    bad_input = isinstance(error, InputError)
    cause = str(error) if bad_input else f"{type(error).__name__}: {error}"
    return Failure(node, cause, bad_input, "".join(traceback.format_exception(error)))


def _on_compile(tell: Callable[[], None]) -> None:
    """Call `tell` whenever Numba compiles a kernel instead of loading it from its cache."""
    if "numba" not in sys.modules:
        return
    from numba.core import event as events

    class Listener(events.Listener):
        def on_start(self, event: Any) -> None:
            tell()

        def on_end(self, event: Any) -> None:
            pass

    events.register("numba:compile", Listener())


def _yield_politely() -> None:
    """Have a woken node wait for a free core, instead of cutting into its sender's burst."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with contextlib.suppress(OSError):  # some sandboxes refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def main() -> None:
    line = io.FileIO(0, closefd=False).readline()  # unbuffered: the next byte is the watchdog's
    if (
        line.strip() and Path((job := Job.from_line(line)).sockets).exists()
    ):  # or the launcher has gone
        _yield_politely()
        runner = Runner(job)
        watchdog = threading.Thread(target=runner.watch_launcher)
        watchdog.start()
        runner.run()
        watchdog.join()


if __name__ == "__main__":
    main()
