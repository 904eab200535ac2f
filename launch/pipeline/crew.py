"""The nodes that one epoch has on this host, and what they share: sockets, a shelf and a tally."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from ...nodes.cores import CORES
from ...nodes.graph import LAUNCHER, NODES
from ...nodes.job import Clip, Job
from ...nodes.stages import Choice
from ...stream import shelf
from ...stream.private import private_folder
from ...stream.seam import Seam
from ...stream.tally import Tally
from ...stream.transport import Mailbox, ipc_addresses
from .processes import Processes
from .routes import Listeners, Routes, routes_from


class Pace(NamedTuple):
    in_flight: int
    burst: int


# A process that wakes finds the caches cold, which costs as much as a small stage's whole step.
# So a file moves in bursts: one for each core that the nodes can use, and one waiting.
FILE_PACE = Pace(4 * (min(CORES, len(NODES)) + 1), 4)
LIVE_PACE = Pace(2, 1)  # a frame that queues grows stale


class Crew:
    """`gateways` names the inbox that stands in for each process on another host."""

    def __init__(self, listeners: Listeners, gateways: Mapping[str, str], pace: Pace) -> None:
        self.gateways, self._listeners, self._pace = gateways, listeners, pace
        self.nodes = [node for node in NODES if node not in gateways]
        self._spare_slot = len(NODES) * pace.in_flight
        with ExitStack() as stack:
            self._folder = private_folder()
            stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
            inboxes = [LAUNCHER, *self.nodes, *gateways.values()]
            self._addresses = ipc_addresses(self._folder, inboxes)
            self._memory = shelf.create(self._spare_slot + 1)
            stack.callback(os.close, self._memory)
            self.tally = Tally(self._memory, self._spare_slot, len(NODES))
            self.processes = Processes()
            stack.callback(self.processes.end)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()
        del self.tally  # its mapping would keep the whole shelf in memory

    def start(self) -> None:
        """Each process waits for its job."""
        for node in self.nodes:
            self.processes.start(node, self._memory)

    def brief(
        self,
        choice: Choice,
        model: Path,
        clip: Clip | None,
        seam: Seam | None,
        offered: dict[str, Any] | None = None,
    ) -> None:
        node = choice.node
        job = Job(
            choice,
            model=str(model),
            clip=clip if node == "reader" else None,
            seam=seam,
            offered=offered,
            routes=self.routes(node),
            burst=self._pace.burst,
            addresses=self._addresses,
            sockets=str(self._folder),
            shelf=self._memory,
            slots=self._slots(node),
            tally=(self._spare_slot, len(NODES), NODES.index(node)),
        )
        self.processes.brief(node, job.to_line())

    def routes(self, sender: str) -> Routes:
        return routes_from(sender, self._listeners, self.gateways)

    def mailbox(self, inbox: str) -> Mailbox:
        return Mailbox(inbox, self._addresses, shelf.Shelf(self._memory, range(0)))

    def shelf_of(self, node: str) -> shelf.Shelf:
        """For writing the arrays of a node that is on another host."""
        return shelf.Shelf(self._memory, range(*self._slots(node)))

    def _slots(self, node: str) -> tuple[int, int]:
        first = NODES.index(node) * self._pace.in_flight
        return first, first + self._pace.in_flight
