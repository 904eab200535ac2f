"""One life of the nodes' processes. A live run has another after each fault."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from ...nodes.graph import LAUNCHER, NODES
from ...nodes.job import Clip
from ...stream.control import Compiling, End, Failure, Parcel, Ready, Start
from ...stream.errors import DiskError, InputError
from ...stream.seam import Seam
from ..errors import RunError
from ..plan import Plan
from .crew import Crew, Pace
from .watch import CHECK_SECONDS, Watch

if TYPE_CHECKING:
    from ..remote.proxy import Proxy


class Epoch:
    """Starts the processes, here and on other hosts. `close` ends them.

    `seams` are by node. `again` tells that the run has had an epoch before.
    """

    def __init__(
        self,
        plan: Plan,
        clip: Clip,
        listens: tuple[str, ...],
        pace: Pace,
        seams: dict[str, Seam],
        again: bool,
    ) -> None:
        self.admitted = 0
        self._plan, self._clip, self._seams = plan, clip, seams
        self._running, self._unready = set(NODES), list[str]()
        self._stopped = False
        unused = dict.fromkeys([*NODES, *(place.link for place in plan.places)], (0.0, 0))
        self._written = Parcel(-1, time.monotonic(), {"written": 0}, unused)  # the latest heard of
        # The launcher is first, so that it hears of every frame that can reach the outputs.
        listeners = {LAUNCHER: listens} | {node: plan.choices[node].listens for node in NODES}
        gateways = {node: f"to-{place.nodes[0]}" for place in plan.places for node in place.nodes}
        self._reader = gateways.get("reader", "reader")
        self._proxies: list[Proxy] = []
        with ExitStack() as stack:
            self._crew = stack.enter_context(closing(Crew(listeners, gateways, pace)))
            self._mailbox = stack.enter_context(closing(self._crew.mailbox(LAUNCHER)))
            self._mailbox.wait_at_most(CHECK_SECONDS)
            stack.callback(self._end)
            for place in plan.places:
                from ..remote import proxy as remote  # a local run is spared its imports

                request = remote.opening(plan, place, clip, seams, listeners, pace)
                self._proxies.append(remote.Proxy(place, self._crew, request, again))
            for proxy in self._proxies:
                proxy.wait_until_open()
            self._crew.start()
            stopped = self._crew.processes.stopped
            self._watch = Watch(self._crew.tally, NODES, pace.in_flight, stopped)
            self._stack = stack.pop_all()

    @property
    def far_source(self) -> tuple[str, str] | None:
        """The path and the fingerprint of a file that a reader on another host has."""
        return next((proxy.source for proxy in self._proxies if proxy.source), None)

    def close(self) -> None:
        del self._watch  # its tally would keep the whole shelf in memory
        self._stack.close()

    def make_ready(self, nodes: list[str]) -> Iterator[Ready]:
        """Give these nodes their jobs, and wait for each."""
        self._unready = list(nodes)
        for node in nodes:
            if gateway := self._crew.gateways.get(node):
                self._mailbox.send(gateway, Start(node))
            else:
                choice, model = self._plan.choices[node], self._plan.model.folder
                self._crew.brief(choice, model, self._clip, self._seams.get(node))
        while self._unready:
            match message := self._receive():
                case Ready(node):
                    self._unready.remove(node)
                    yield message
                case Failure():
                    raise self._error(message)

    def admit(self, count: int) -> None:
        if not self._stopped:
            for index in range(self.admitted, self.admitted + count):
                self._mailbox.post(self._reader, Parcel(index, 0.0, {"decoded": None}, {}))
            self._mailbox.flush()
            self.admitted += count

    def stop(self) -> None:
        """Admit no more. The frames in flight are finished."""
        if not self._stopped:
            self._stopped = True
            self._mailbox.send(self._reader, End(LAUNCHER))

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
                    raise self._error(message)
                case Parcel():
                    yield message
                case _:
                    self._watch.heard()
                    yield message
        if damage:
            raise self._error(damage)

    def last_words(self) -> Iterator[Any]:
        """End the processes, and give what they had sent.

        The last node can end before its message leaves, so its tally tells what it wrote.
        """
        self._end()
        yield from iter(self._mail, None)
        for index in range(self._written.index + 1, self._crew.tally.frames[-1]):
            yield replace(self._written, index=index)

    def _end(self) -> None:
        with ExitStack() as stack:
            for proxy in self._proxies:
                stack.enter_context(proxy.ending())
            self._crew.processes.end()

    def _mail(self) -> Any:
        message = self._mailbox.receive()
        if isinstance(message, Parcel) and "written" in message.parts:
            self._written = message
        return message

    def _receive(self) -> Any:
        while (message := self._mail()) is None:
            for proxy in self._proxies:
                if proxy.fault:
                    raise proxy.fault
            dead = self._crew.processes.first_dead()
            if fault := dead or self._watch.check(self._unready, self._running):
                raise RunError(fault)
        if isinstance(message, Compiling):
            _say_compiling()
        return message

    def _error(self, failure: Failure) -> Exception:
        place = self._plan.place_of(failure.node)
        if failure.bad_input or failure.bad_disk:
            cause = f"{place}: {failure.cause}" if place else failure.cause
            return (InputError if failure.bad_input else DiskError)(cause)
        where = f" at {place.endpoint}" if place else ""
        error = RunError(f"the {failure.node} node{where} failed: {failure.cause}")
        error.add_note(failure.trace)
        return error


@cache
def _say_compiling() -> None:
    print("Compiling kernels. Later runs load them from a cache.", file=sys.stderr)
