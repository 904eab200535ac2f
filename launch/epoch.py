"""One life of the nodes' processes. A live run has another after each fault."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from ..nodes.graph import GRAPH, LAUNCHER, PUBLISHERS
from ..nodes.job import Clip, Job
from ..stream import shelf
from ..stream.control import Compiling, End, Failure, Parcel, Ready
from ..stream.errors import DiskError, InputError
from ..stream.parcels import topic
from ..stream.private import private_folder
from ..stream.seam import Seam
from ..stream.tally import Tally
from ..stream.transport import Mailbox, ipc_addresses
from .errors import RunError
from .plan import Plan
from .processes import CORES, Processes
from .watch import CHECK_SECONDS, Watch


class Pace(NamedTuple):
    in_flight: int
    burst: int


# A process that wakes finds the caches cold, which costs as much as a small stage's whole step.
# So a file moves in bursts: one for each core that the nodes can use, and one waiting.
FILE_PACE = Pace(4 * (min(CORES, len(GRAPH)) + 1), 4)
LIVE_PACE = Pace(2, 1)  # a frame that queues grows stale


class Epoch:
    """Starts the processes. `close` ends them."""

    def __init__(
        self, plan: Plan, clip: Clip, listens: tuple[str, ...], pace: Pace, seam: Seam | None
    ) -> None:
        self.admitted = 0
        self._nodes = list(plan.choices)
        self._running, self._unready = set(self._nodes), list[str]()
        self._stopped = False
        unused = dict.fromkeys(self._nodes, (0.0, 0))
        self._written = Parcel(-1, time.monotonic(), {"written": 0}, unused)  # the latest heard of
        spare_slot = len(self._nodes) * pace.in_flight
        with ExitStack() as stack:
            folder = private_folder()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            addresses = ipc_addresses(folder, [LAUNCHER, *self._nodes])
            memory = shelf.create(spare_slot + 1)
            stack.callback(os.close, memory)
            self._mailbox = Mailbox(LAUNCHER, addresses, shelf.Shelf(memory, range(0)))
            self._mailbox.wait_at_most(CHECK_SECONDS)
            stack.callback(self._mailbox.close)
            self._processes = Processes()
            stack.callback(self._processes.end)
            for node in self._nodes:
                self._processes.start(node, memory)
            self._tally = Tally(memory, spare_slot, len(self._nodes))
            self._watch = Watch(self._tally, self._nodes, pace.in_flight)
            self._jobs = {
                node: Job(
                    choice,
                    model=str(plan.model.folder),
                    clip=clip if node == "reader" else None,
                    seam=seam,
                    routes=_routes(plan, listens, node),
                    burst=pace.burst,
                    addresses=addresses,
                    sockets=str(folder),
                    shelf=memory,
                    slots=(place * pace.in_flight, (place + 1) * pace.in_flight),
                    tally=(spare_slot, len(self._nodes), place),
                )
                for place, (node, choice) in enumerate(plan.choices.items())
            }
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()
        del self._watch, self._tally  # its mapping would keep the whole shelf in memory

    def make_ready(self, nodes: list[str]) -> Iterator[Ready]:
        """Give these nodes their jobs, and wait for each."""
        self._unready = list(nodes)
        for node in nodes:
            self._processes.brief(node, self._jobs[node].to_line())
        while self._unready:
            match message := self._receive():
                case Ready(node):
                    self._unready.remove(node)
                    yield message
                case Failure():
                    raise _error(message)

    def admit(self, count: int) -> None:
        if not self._stopped:
            for index in range(self.admitted, self.admitted + count):
                self._mailbox.post("reader", Parcel(index, 0.0, {}, {}))
            self._mailbox.flush()
            self.admitted += count

    def stop(self) -> None:
        """Admit no more. The frames in flight are finished."""
        if not self._stopped:
            self._stopped = True
            self._mailbox.send("reader", End(LAUNCHER))

    def messages(self) -> Iterator[Any]:
        """What the nodes send until all have ended. A fault is raised."""
        damage = None
        while self._running:
            match message := self._receive():
                case End(node):
                    self._running.remove(node)
                case Failure("reader", bad_input=True):
                    damage = message  # the frames before it are good, and still in flight
                    self._running.remove("reader")
                case Failure():
                    raise _error(message)
                case Parcel():
                    yield message
                case _:
                    self._watch.heard()
                    yield message
        if damage:
            raise _error(damage)

    def last_words(self) -> Iterator[Any]:
        """End the processes, and give what they had sent.

        The last node can end before its message leaves, so its tally tells what it wrote.
        """
        self._processes.end()
        yield from iter(self._mail, None)
        for index in range(self._written.index + 1, self._tally.frames[-1]):
            yield replace(self._written, index=index)

    def _mail(self) -> Any:
        message = self._mailbox.receive()
        if isinstance(message, Parcel) and "written" in message.parts:
            self._written = message
        return message

    def _receive(self) -> Any:
        while (message := self._mail()) is None:
            fault = self._processes.first_dead() or self._watch.check(self._unready, self._running)
            if fault:
                raise RunError(fault)
        if isinstance(message, Compiling):
            _say_compiling()
        return message


@cache
def _say_compiling() -> None:
    print("Compiling kernels. Later runs load them from a cache.", file=sys.stderr)


def _routes(plan: Plan, listens: tuple[str, ...], node: str) -> dict[str, list[str]]:
    """The launcher is first, so that it hears of every frame that can reach the outputs."""
    listeners = {LAUNCHER: listens} | {
        name: choice.listens for name, choice in plan.choices.items()
    }
    routes: dict[str, list[str]] = {}
    for listener, paths in listeners.items():
        for path in paths:
            if PUBLISHERS[topic(path)] == node:
                routes.setdefault(listener, []).append(path)
    return routes


def _error(failure: Failure) -> Exception:
    if failure.bad_input or failure.bad_disk:
        return (InputError if failure.bad_input else DiskError)(failure.cause)
    error = RunError(f"the {failure.node} node failed: {failure.cause}")
    error.add_note(failure.trace)
    return error
