"""The launcher's side of one epoch at a station."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import zmq

from ...nodes.graph import NODES
from ...nodes.job import Clip
from ...stream.errors import DiskError, InputError
from ...stream.outputs.resume import fingerprint
from ...stream.seam import Seam
from ..errors import RunError
from ..pipeline.crew import Crew, Pace
from ..pipeline.processes import GRACE_SECONDS
from ..pipeline.routes import Listeners
from ..pipeline.watch import CHECK_SECONDS
from ..plan import Plan
from .bridge import Bridge, load, unload
from .line import PATIENCE, Line, dial
from .offer import name_of
from .places import LinkError, Place
from .protocol import THIS_RUN, Beat, Carry, Close, Done, Fault, Find, Open


def opening(
    plan: Plan, place: Place, clip: Clip, seams: dict[str, Seam], listeners: Listeners, pace: Pace
) -> Open:
    """Only what these nodes need."""
    return Open(
        THIS_RUN,
        fingerprint(plan.model.folder),
        {node: plan.choices[node] for node in place.nodes},
        seams,
        replace(clip, path=name_of(clip)) if "reader" in place.nodes else None,
        dict(listeners),
        *pace,
    )


class Proxy:
    """Works on a thread, so that the link lives while the launcher's caller is busy.

    With `again`, the station has served this run before, so whatever hides it may pass.
    """

    def __init__(self, place: Place, crew: Crew, request: Open, again: bool) -> None:
        self.fault: Exception | None = None
        self.source: tuple[str, str] | None = None  # the path and fingerprint of a file there
        self._place, self._crew, self._request, self._again = place, crew, request, again
        self._opened, self._ending = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wait_until_open(self) -> None:
        self._opened.wait()
        if self.fault:
            raise self.fault

    @contextmanager
    def ending(self) -> Iterator[None]:
        """On leaving, the station has closed its outputs, or is lost."""
        self._ending.set()
        yield
        if not sys.is_finalizing():  # the thread is then frozen: Python 3.13 would wait forever
            self._thread.join()

    def _run(self) -> None:
        gateway = self._crew.gateways[self._place.nodes[0]]
        try:
            with closing(self._dial()) as line, closing(Bridge(self._crew, gateway)) as bridge:
                if (clip := self._request.clip) and not clip.address:
                    found = line.ask(Find(clip.path, clip.live), self._ending.is_set)
                    self.source = found.path, found.fingerprint
                line.ask(self._request, self._ending.is_set)
                self._opened.set()
                self._relay(line, bridge)
        except (RunError, InputError, DiskError) as error:
            self.fault = self.fault or error
        except Exception as error:
            self.fault = RunError(f"the link to {self._place} failed: {error!r}")
        finally:
            self._opened.set()

    def _dial(self) -> Line:
        try:
            return dial(self._place, 0 if self._again else PATIENCE, self._ending.is_set)
        except InputError as error:
            if self._again:  # a link that breaks in mid-handshake looks like a wrong key
                raise LinkError(str(error)) from error
            raise

    def _relay(self, line: Line, bridge: Bridge) -> None:
        poller = zmq.Poller()
        poller.register(line.socket, zmq.POLLIN)
        poller.register(bridge.mailbox.inbox, zmq.POLLIN)
        while not self._ending.is_set():
            if bridge.mailbox.inbox in dict(poller.poll(round(1000 * CHECK_SECONDS))):
                line.link.send(load(bridge.mailbox.receive()))
            self._take(line, bridge, 0)
        line.link.send(Close())
        deadline = time.monotonic() + GRACE_SECONDS
        while self._take(line, bridge, CHECK_SECONDS) and time.monotonic() < deadline:
            pass
        time.sleep(CHECK_SECONDS / 5)  # for its last words to leave the bridge's sockets

    def _take(self, line: Line, bridge: Bridge, wait: float) -> bool:
        """False once the station has closed the epoch."""
        match message := line.receive(wait):
            case Carry():
                bridge.deliver(unload(message))
            case Beat(tally=counts):
                for node in counts.keys() & self._place.nodes:
                    self._crew.tally.set(NODES.index(node), counts[node])
            case Fault(cause):
                self.fault = RunError(f"{cause}, at {self._place.endpoint}")
        return not isinstance(message, Done)
