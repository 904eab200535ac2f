"""A run's results, for other programs of the same user. Nothing waits for them."""

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any, Self

import filelock
import zmq

from .codec import decode, encode
from .control import Parcel
from .errors import InputError
from .private import user_folder

BACKLOG = 16  # frames that wait at each end for a slow subscriber; it misses those that follow
LINGER_MS = 200


class Broadcast:
    def __init__(self, name: str) -> None:
        self._path, self._sent = _socket_path(name), 0
        self._lock = filelock.FileLock(f"{self._path}.lock")

    def __enter__(self) -> Self:
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"another run publishes as {self._path.stem}") from None
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PUB)
        self._socket.setsockopt(zmq.SNDHWM, BACKLOG)
        self._socket.bind(f"ipc://{self._path}")
        return self

    def __exit__(self, *_: object) -> None:
        self._context.destroy(LINGER_MS)
        self._path.unlink(missing_ok=True)
        self._lock.release()

    def send(self, parts: dict[str, Any]) -> None:
        self._socket.send_multipart(encode(Parcel(self._sent, 0.0, parts, {})), copy=False)
        self._sent += 1


def listen(name: str, wait: float | None) -> Generator[dict[str, Any], None, None]:
    """What the run of this name sends, until it ends in any way."""
    context = zmq.Context()
    try:
        socket = context.socket(zmq.SUB)
        socket.setsockopt(zmq.RCVHWM, BACKLOG)
        socket.subscribe(b"")
        events = socket.get_monitor_socket(zmq.EVENT_CONNECTED | zmq.EVENT_DISCONNECTED)
        socket.connect(f"ipc://{_socket_path(name)}")
        if not events.poll(None if wait is None else round(1000 * wait)):
            raise InputError(f"no run publishes as {name}: start one with --publish {name}")
        events.recv_multipart()
        while True:
            if socket.poll(100):
                yield decode(socket.recv_multipart(copy=False)).parts
            elif events.poll(0):
                return
    finally:
        context.destroy(0)


def _socket_path(name: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,24}", name):
        raise InputError(f"a run's name is up to 24 letters, digits, - and _, not {name!r}")
    return user_folder() / f"{name}.sock"
