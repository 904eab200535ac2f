"""ZeroMQ between the processes of a run: each has one inbox, and an outbox for each listener."""

import os
import tempfile
from pathlib import Path
from typing import Any

import zmq

from .codec import decode, encode

# A socket's whole path must fit in 104 bytes on macOS, and 108 on Linux.
_LONGEST_TEMP_PATH = 60
# Lending a buffer to ZeroMQ wakes a thread to take it back, which costs as much as copying 1 MiB.
_LEND_FROM_BYTES = 1 << 20


def private_folder() -> Path:
    """A new folder for one run's sockets, which only this user can enter."""
    temp = tempfile.gettempdir()
    fits = len(os.fsencode(temp)) <= _LONGEST_TEMP_PATH
    return Path(tempfile.mkdtemp(prefix="scenelabel-", dir=temp if fits else "/tmp"))


class Mailbox:
    """One process's end of the transport. Messages from one sender arrive in order."""

    def __init__(self, name: str, addresses: dict[str, str]) -> None:
        self._addresses = addresses
        self._context = zmq.Context()
        self._context.setsockopt(zmq.LINGER, 0)
        self._context.setsockopt(zmq.RECONNECT_IVL, 10)
        self._inbox = self._context.socket(zmq.PULL)
        self._inbox.bind(addresses[name])
        self._outboxes: dict[str, zmq.Socket] = {}

    def send(self, listener: str, message: Any) -> None:
        """Queue a message without waiting. Its arrays must not change afterwards."""
        if listener not in self._outboxes:
            self._outboxes[listener] = self._context.socket(zmq.PUSH)
            self._outboxes[listener].copy_threshold = _LEND_FROM_BYTES
            self._outboxes[listener].connect(self._addresses[listener])
        outbox = self._outboxes[listener]
        *parts, last = encode(message)
        for part in parts:
            outbox.send(part, zmq.SNDMORE, copy=False)
        outbox.send(last, copy=False)

    def receive(self, timeout: float | None = None) -> Any:
        """The next message, as views of ZeroMQ's buffers, or None after `timeout` seconds."""
        if timeout is not None and not self._inbox.poll(round(1000 * timeout)):
            return None
        parts = [self._inbox.recv(copy=False)]
        while parts[-1].more:
            parts.append(self._inbox.recv(copy=False))
        return decode(parts)

    def close(self) -> None:
        self._context.destroy()


def ipc_addresses(folder: Path, names: list[str]) -> dict[str, str]:
    return {name: f"ipc://{folder / name}" for name in names}
