"""A station's side of one epoch."""

import sys
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from ...nodes.graph import LAUNCHER, NODES
from ...nodes.stages import Choice
from ...nodes.usage import own_usage
from ...stream.control import Parcel, Start
from ..pipeline.crew import Crew, Pace
from .bridge import Bridge, load, unload
from .errands import Errands
from .link import Link
from .offer import Offer
from .protocol import Beat, Carry, Fault, Open

LAST_WORDS_SECONDS = 0.02


class Session:
    """Starts fresh processes. Times cross the link on the launcher's clock."""

    def __init__(self, request: Open, link: Link, offer: Offer, errands: Errands) -> None:
        offer.check(request.choices, request.model)
        self.link, self._request, self._offer, self._errands = link, request, offer, errands
        self._clip = request.clip and replace(request.clip, path=offer.source(request.clip.path))
        self.started = self._dead = False
        self._spent_before, _ = own_usage()
        elsewhere = [name for name in (LAUNCHER, *NODES) if name not in offer.nodes]
        pace = Pace(request.in_flight, request.burst)
        with ExitStack() as stack:
            self._folders = stack.enter_context(ExitStack())  # held until the nodes have ended
            crew = Crew(request.listeners, dict.fromkeys(elsewhere, LAUNCHER), pace)
            self._crew = stack.enter_context(closing(crew))
            self.bridge = stack.enter_context(closing(Bridge(crew, LAUNCHER)))
            self.bridge.mailbox.wait_at_most(LAST_WORDS_SECONDS)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()

    def finish(self) -> None:
        """End the nodes, and pass on what they had sent and done."""
        self._crew.processes.end()
        while self.pass_on():
            pass
        self.link.send(Beat(time.monotonic(), self.tally()))

    def tally(self) -> dict[str, tuple[int, int, int]]:
        return {node: self._crew.tally.get(NODES.index(node)) for node in self._offer.nodes}

    def check(self) -> None:
        if not self._dead and (cause := self._crew.processes.first_dead()):
            self._dead = True
            self.link.send(Fault(cause))

    def pass_on(self) -> bool:
        """Send one of the nodes' messages to the launcher. False if there was none."""
        if (message := self.bridge.mailbox.receive()) is None:
            return False
        if isinstance(message, Parcel):
            seconds, peak = own_usage()  # counted from the epoch's start, as a node's is
            usage = message.usage | {self._offer.place.link: (seconds - self._spent_before, peak)}
            message = replace(message, admitted=message.admitted - self.link.ahead, usage=usage)
        self.link.send(load(message))
        return True

    def deliver(self, carry: Carry) -> None:
        match message := unload(carry):
            case Start(node):
                self._brief(node)
            case Parcel():
                self.bridge.deliver(replace(message, admitted=message.admitted + self.link.ahead))
            case _:
                self.bridge.deliver(message)

    def _brief(self, node: str) -> None:
        if not self.started:  # not sooner: a launcher that misses another station tries often
            self.started = True
            print("Serving a run.", file=sys.stderr)
            self._crew.start()
        request, offered = self._request, self._offer.settings(node)
        settings: dict[str, Any] = offered | request.choices[node].settings
        if node == "visualiser" and settings.get("out") is not None:
            held = self._folders.enter_context(self._errands.hold(settings["out"], request.run))
            settings["out"] = str(held)
            offered = offered | {"out": str(held)}
        if (seam := request.seams.get(node)) and seam.began is not None:
            seam = replace(seam, began=seam.began + self.link.ahead)
        choice = Choice(node, request.choices[node].model, settings)
        self._crew.brief(choice, self._offer.model, self._clip, seam, offered)
