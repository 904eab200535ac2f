"""A node's process: `python -m scenelabel.nodes.runner NAME`, with its job on standard input.

It lives until that pipe closes, which happens however the launcher ends.
"""

import contextlib
import io
import os
import shutil
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import zmq

from ..models.folder import Model
from ..stream.control import Compiling, End, Failure, Parcel, Ready, Waiting
from ..stream.errors import DiskError, InputError
from ..stream.parcels import Join, pick, topic
from ..stream.shelf import Shelf
from ..stream.tally import Tally
from ..stream.transport import Mailbox
from .cores import DECODER_THREADS
from .graph import LAUNCHER, PUBLISHERS
from .job import Job
from .loading import loading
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
        self._read_ahead = deque[Any]()
        slot, nodes, self._place = job.tally
        self._tally = Tally(job.shelf, slot, nodes)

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
        if (worker := self._worker) is not None and worker.closes:
            threading.Timer(GRACE_SECONDS, os._exit, [1]).start()
            self._busy.acquire()
            if self._worker is not None:
                with contextlib.suppress(Exception):  # nobody is left to tell
                    worker.close()
        os._exit(0)

    @loading()
    def _start(self) -> Worker:
        frames = None
        if self._job.offered is not None:
            from .offered import refuse_unoffered

            refuse_unoffered(self._job.choice, self._job.offered)
        if clip := self._job.clip:
            from .feed import open_feed

            threads = 1 if clip.live else DECODER_THREADS  # each thread holds a frame back
            self._feed, frames = open_feed(clip, self._job.seam, threads)
        self._job.choice.load()
        listening = _on_compile(self._compiling)
        worker = Worker(self._job.choice, Model.open(self._job.model))
        if not listening:  # a stage may import Numba only as it is built
            _on_compile(self._compiling)
        worker.warm_up()
        if self._job.seam:
            worker.resume(self._job.seam)
        self._worker = worker
        self._mailbox.send(LAUNCHER, Ready(self._name, worker.settings, frames))
        return worker

    def _compiling(self, change: int) -> None:
        if not self._tally.compiling[self._place]:
            self._mailbox.send(LAUNCHER, Compiling(self._name))
        self._tally.compiling[self._place] += change

    def _serve(self, worker: Worker) -> None:
        join = Join(len({PUBLISHERS[topic(path)] for path in self._job.choice.listens}))
        while not isinstance(parcel := join.add(self._receive()), End):
            if parcel is not None and not self._step(worker, parcel):
                break
        with self._busy:
            try:
                worker.close()
            finally:
                self._worker = None  # only now, or the watchdog could end the process meanwhile

    def _receive(self) -> Any:
        return self._read_ahead.popleft() if self._read_ahead else self._mailbox.receive()

    def _decode(self, feed: Iterator[Any]) -> Any:
        """The next frame. None at the source's end, or if the run ends while it sends nothing."""
        for item in feed:
            if not isinstance(item, Waiting):
                return item
            self._mailbox.send(LAUNCHER, item)
            while self._mailbox.has_mail():
                self._read_ahead.append(self._mailbox.receive())
            if self._read_ahead and isinstance(self._read_ahead[-1], End):
                break
        return None

    def _step(self, worker: Worker, parcel: Parcel) -> bool:
        """Pass one frame on. False when the source has none left."""
        self._tally.working[self._place] = 1
        inputs, admitted = parcel.parts, parcel.admitted
        if self._feed is not None:
            admitted = time.monotonic()
            if (decoded := self._decode(self._feed)) is None:
                return False
            inputs["decoded"], admitted = decoded, decoded.arrived or admitted
        with self._busy:
            results = worker.step(inputs)
            self._tally.frames[self._place] += 1  # before the watchdog can end the process
        usage = parcel.usage | {self._name: own_usage()}
        for listener, paths in self._job.routes.items():
            parts = pick(results, paths)
            self._mailbox.post(listener, Parcel(parcel.index, admitted, parts, usage))
        if (parcel.index + 1) % self._job.burst == 0:
            self._mailbox.flush()
        self._tally.working[self._place] = 0
        return True


def _failure(node: str, error: Exception) -> Failure:
    bad_input, bad_disk = isinstance(error, InputError), isinstance(error, DiskError)
    cause = str(error) if bad_input or bad_disk else f"{type(error).__name__}: {error}"
    return Failure(node, cause, bad_input, "".join(traceback.format_exception(error)), bad_disk)


def _on_compile(tell: Callable[[int], None]) -> bool:
    """Tell 1 and -1 around each kernel that Numba compiles. False if Numba is not loaded."""
    if "numba" not in sys.modules:
        return False
    from numba.core import event as events

    class Listener(events.Listener):
        def on_start(self, event: Any) -> None:
            tell(1)

        def on_end(self, event: Any) -> None:
            tell(-1)

    events.register("numba:compile", Listener())
    return True


def _yield_politely() -> None:
    """Have a woken node wait for a free core, instead of cutting into its sender's burst."""
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with contextlib.suppress(OSError):  # some sandboxes refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def main() -> None:
    line = io.FileIO(0, closefd=False).readline()  # unbuffered: the next byte is the watchdog's
    if not line.endswith(b"}\n"):  # the launcher let go, or died, before it gave a job
        return
    _yield_politely()
    job = Job.from_line(line)
    try:
        runner = Runner(job)
    except zmq.ZMQError:
        if Path(job.sockets).exists():
            raise
        return  # the launcher has died, and another node has tidied up
    watchdog = threading.Thread(target=runner.watch_launcher)
    watchdog.start()
    runner.run()
    watchdog.join()


if __name__ == "__main__":
    main()
