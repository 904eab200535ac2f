"""Carries the nodes' messages between one host's sockets and a link. Both ends have one."""

from dataclasses import replace
from typing import Any

from ...nodes.graph import LAUNCHER, PUBLISHERS
from ...stream.codec import decode, encode
from ...stream.control import End, Failure, Parcel
from ...stream.packing import pack, unpack
from ...stream.parcels import pick, topic
from ..pipeline.crew import Crew
from .link import MOST_BYTES
from .protocol import Carry


class Bridge:
    """To this host's nodes it is all those behind `gateway`: their inbox, and their outboxes."""

    def __init__(self, crew: Crew, gateway: str) -> None:
        self.mailbox = crew.mailbox(gateway)
        behind = [name for name, inbox in crew.gateways.items() if inbox == gateway]
        self._routes = {sender: crew.routes(sender) for sender in behind}
        for routes in self._routes.values():
            routes.pop(gateway, None)
        self._shelves = {node: crew.shelf_of(node) for node in behind if node != LAUNCHER}

    def close(self) -> None:
        self.mailbox.close()
        self._shelves.clear()

    def deliver(self, message: Any) -> None:
        """Do here what its sender did on the other host. KeyError if that is not its sender."""
        if isinstance(message, Parcel):
            sender = PUBLISHERS[topic(next(iter(message.parts)))]
            for inbox, paths in self._routes[sender].items():
                parcel = replace(message, parts=pick(message.parts, paths))
                self.mailbox.post(inbox, parcel, self._shelves.get(sender))
        else:
            if LAUNCHER not in self._routes:
                self.mailbox.post(LAUNCHER, message)
            if isinstance(message, End | Failure):
                for inbox in self._routes[message.node].keys() - {LAUNCHER}:
                    self.mailbox.post(inbox, End(message.node))
        self.mailbox.flush()


def load(message: Any) -> Carry:
    header, *arrays = encode(message)
    return Carry(header, [pack(array) for array in arrays])


def unload(carry: Carry) -> Any:
    buffers, room = [], MOST_BYTES
    for packed in carry.arrays:
        buffers.append(unpack(packed, room))
        room -= buffers[-1].size
    return decode([carry.header, *buffers])
