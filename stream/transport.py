"""ZeroMQ between the processes of a run: each has one inbox, and an outbox for each listener."""

from pathlib import Path
from typing import Any

import zmq

from .codec import decode, encode
from .control import Parcel
from .shelf import Shelf


class Mailbox:
    """One process's end of the transport. Messages from one sender arrive in order.

    Without a shelf, arrays go through the sockets.
    """

    def __init__(self, name: str, addresses: dict[str, str], shelf: Shelf | None = None) -> None:
        self._addresses, self._shelf = addresses, shelf
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        self._context.setsockopt(zmq.RECONNECT_IVL, 10)
        self.inbox = self._context.socket(zmq.PULL)
        self.inbox.bind(addresses[name])
        self._outboxes: dict[str, zmq.Socket] = {}
        self._held: list[tuple[str, list[Any]]] = []

    def post(self, listener: str, message: Any, shelf: Shelf | None = None) -> None:
        """Hold a message until the next `flush`. Its arrays must not change afterwards.

        With `shelf`, they go in another sender's slots.
        """
        shelf = (shelf or self._shelf) if isinstance(message, Parcel) else None
        self._held.append((listener, encode(message, shelf)))

    def flush(self) -> None:
        """Hand what is held to ZeroMQ. This waits for no listener."""
        held, self._held = self._held, []
        for listener, parts in held:
            if listener not in self._outboxes:
                self._outboxes[listener] = self._context.socket(zmq.PUSH)
                self._outboxes[listener].connect(self._addresses[listener])
            if len(parts) == 1:  # the usual case, for which pyzmq has a much shorter path
                self._outboxes[listener].send(parts[0])
            else:
                self._outboxes[listener].send_multipart(parts, copy=False)

    def send(self, listener: str, message: Any) -> None:
        self.post(listener, message)
        self.flush()

    def wait_at_most(self, seconds: float) -> None:
        self.inbox.setsockopt(zmq.RCVTIMEO, round(1000 * seconds))

    def has_mail(self) -> bool:
        return bool(self.inbox.poll(0))

    def receive(self) -> Any:
        """The next message, or None if the wait runs out."""
        try:
            parts = [self.inbox.recv(copy=False)]
        except zmq.Again:
            return None
        while parts[-1].more:
            parts.append(self.inbox.recv(copy=False))
        return decode(parts, self._shelf)

    def close(self) -> None:
        self._context.destroy()
        self._shelf = None  # unmaps it


def ipc_addresses(folder: Path, names: list[str]) -> dict[str, str]:
    return {name: f"ipc://{folder / name}" for name in names}
