"""Runs a plan on a clip, as one process for each node."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, Self

from ..nodes.graph import GRAPH, LAUNCHER, PUBLISHERS
from ..nodes.job import Clip, Job
from ..nodes.usage import own_usage
from ..stream import shelf
from ..stream.control import Compiling, End, Failure, Parcel, Ready
from ..stream.errors import InputError
from ..stream.parcels import Join, topic
from ..stream.transport import Mailbox, ipc_addresses, private_folder
from .errors import RunError
from .plan import Plan
from .processes import CORES, Processes
from .timings import Mark, Timings

# A process that wakes finds the caches cold, which costs as much as a small stage's whole step.
# So frames move in bursts: one for each core that the nodes can use, and one waiting.
BURST = 4
IN_FLIGHT = BURST * (min(CORES, len(GRAPH)) + 1)
CHECK_SECONDS = 0.1  # how often a silent pipeline is checked for dead nodes


class Pipeline:
    """Entering starts the nodes and waits until all are ready. Leaving ends them.

    Iterating admits the frames and yields, for each in order, what `listens` names.
    `before_outputs` is called once the source, the settings and the models have proved good, and
    before the visualiser opens a file.
    """

    def __init__(
        self,
        plan: Plan,
        clip: Clip,
        listens: tuple[str, ...] = (),
        before_outputs: Callable[[], object] | None = None,
    ) -> None:
        self._plan, self._clip, self._listens = plan, clip, ("written", *listens)
        self._before_outputs = before_outputs
        self._stopping = self._said_compiling = False
        self._admitted = 0
        self.settings: dict[str, dict[str, Any]] = {node: {} for node in plan.choices}  # in full
        self.frames: int | None = None  # how many to expect
        self.complete = False
        self.timings = Timings(time.monotonic(), IN_FLIGHT, BURST)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            jobs = self._launch(stack)
            if self._before_outputs:
                self._plan.choices["visualiser"].load()
                last = jobs.pop("visualiser")
                self._make_ready(jobs)
                self._before_outputs()
                jobs = {"visualiser": last}
            self._make_ready(jobs)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        join = Join(len({PUBLISHERS[topic(path)] for path in self._listens}))
        running = set(self._plan.choices)
        damage = None
        self._admit(IN_FLIGHT)
        while running:
            match message := self._receive():
                case Parcel():
                    if isinstance(parcel := join.add(message), Parcel):
                        usage = parcel.usage | {LAUNCHER: own_usage()}
                        self.timings.add(Mark(parcel.admitted, time.monotonic(), usage))
                        if self.timings.frames % BURST == 0:
                            self._admit(BURST)
                        yield parcel.parts
                case End(node):
                    running.remove(node)
                case Failure("reader", bad_input=True):
                    damage = message  # the frames before it are good, and still in flight
                    running.remove("reader")
                case Failure():
                    raise _error(message)
        if damage:
            raise _error(damage)
        self.complete = not self._stopping or self.timings.frames < self._admitted

    def stop(self) -> None:
        """Admit no more frames. Those in flight are finished. Safe in a signal handler."""
        self._stopping = True

    def _launch(self, stack: ExitStack) -> dict[str, Job]:
        folder = private_folder()
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        addresses = ipc_addresses(folder, [LAUNCHER, *self._plan.choices])
        memory = shelf.create(len(self._plan.choices) * IN_FLIGHT)
        stack.callback(os.close, memory)
        self._mailbox = Mailbox(LAUNCHER, addresses, shelf.Shelf(memory, range(0)))
        self._mailbox.wait_at_most(CHECK_SECONDS)
        stack.callback(self._mailbox.close)
        self._processes = Processes()
        stack.callback(self._processes.end)
        for node in self._plan.choices:
            self._processes.start(node, memory)
        return {
            node: Job(
                choice,
                model=str(self._plan.model.folder),
                clip=self._clip if node == "reader" else None,
                routes=self._routes(node),
                burst=BURST,
                addresses=addresses,
                sockets=str(folder),
                shelf=memory,
                slots=(place * IN_FLIGHT, (place + 1) * IN_FLIGHT),
            )
            for place, (node, choice) in enumerate(self._plan.choices.items())
        }

    def _admit(self, count: int) -> None:
        if self._stopping:
            self._mailbox.send("reader", End(LAUNCHER))
            return
        for index in range(self._admitted, self._admitted + count):
            self._mailbox.post("reader", Parcel(index, 0.0, {}, {}))
        self._mailbox.flush()
        self._admitted += count

    def _routes(self, node: str) -> dict[str, list[str]]:
        listeners = {name: choice.listens for name, choice in self._plan.choices.items()}
        routes: dict[str, list[str]] = {}
        for listener, paths in (listeners | {LAUNCHER: self._listens}).items():
            for path in paths:
                if PUBLISHERS[topic(path)] == node:
                    routes.setdefault(listener, []).append(path)
        return routes

    def _make_ready(self, jobs: dict[str, Job]) -> None:
        for node, job in jobs.items():
            self._processes.brief(node, job.to_line())
        while not all(self.settings[node] for node in jobs):
            match message := self._receive():
                case Ready(node, settings, frames):
                    self.settings[node] = settings
                    self.frames = frames or self.frames
                case Failure():
                    raise _error(message)

    def _receive(self) -> Any:
        while (message := self._mailbox.receive()) is None:
            if death := self._processes.first_dead():
                raise RunError(death)
        if isinstance(message, Compiling) and not self._said_compiling:
            self._said_compiling = True
            print("Compiling kernels. Later runs load them from a cache.", file=sys.stderr)
        return message


def _error(failure: Failure) -> Exception:
    if failure.bad_input:
        return InputError(failure.cause)
    error = RunError(f"the {failure.node} node failed: {failure.cause}")
    error.add_note(failure.trace)
    return error
