"""A launcher's connection to a station, and why one cannot be made."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from ...nodes.graph import GRAPH, LAUNCHER
from ...stream.errors import InputError
from .keys import Keys
from .link import BEAT_SECONDS, SILENCE_SECONDS, Link, new_socket
from .places import Endpoint, LinkError, Place
from .protocol import GREETING, Beat, Errand, Message, Refusal, other_version

PATIENCE = 10.0  # seconds for a station to come within reach
CONNECT_SECONDS, RETRY_SECONDS = 2.0, 0.25
HANDSHAKE_SECONDS = SILENCE_SECONDS - 1  # ZeroMQ's own time-out would look like a wrong key


class _WrongKeyError(InputError):
    """The other end hung up on hearing which key it should have."""


class Line:
    """Encrypted, to the holder of a node's key. It never reconnects, so it serves one epoch."""

    def __init__(self, place: Place, endpoint: Endpoint, keys: Keys, role: str) -> None:
        self._place, self._context = place, zmq.Context()
        try:
            self.socket = socket = new_socket(self._context, zmq.DEALER, endpoint)
            socket.setsockopt(zmq.RECONNECT_IVL, -1)
            socket.setsockopt(zmq.CURVE_SECRETKEY, keys.secret)
            socket.setsockopt(zmq.CURVE_PUBLICKEY, zmq.curve_public(keys.secret))
            socket.setsockopt(zmq.CURVE_SERVERKEY, keys.peers[role])
            self._events = socket.get_monitor_socket()
            socket.connect(str(endpoint))
            self._shake_hands(keys)
            self._greet()
        except BaseException:
            self.close()
            raise
        self.link = Link(self._send_piece)

    def close(self) -> None:
        self._context.destroy(0)

    def ask(self, request: Message, cancelled: Callable[[], bool] = bool) -> Any:
        self.link.beat()
        self.link.send(request)
        while (answer := self.receive()) is None or isinstance(answer, Beat):
            if cancelled():
                raise LinkError(f"gave up on {self._place}")
        return answer

    def receive(self, wait: float = BEAT_SECONDS) -> Message | None:
        """Also keeps the line alive. A refusal, or the line's loss, is raised."""
        self.link.beat()
        if not self.socket.poll(round(1000 * wait)):
            if self._events.poll(0):
                raise LinkError(f"{self._place} has gone")
            if self.link.silent:
                raise LinkError(f"{self._place} has been silent for {SILENCE_SECONDS:g} s")
            return None
        if isinstance(message := self.link.take(self.socket.recv()), Refusal):
            raise message.error(self._place)
        return message

    def _send_piece(self, piece: bytes) -> None:
        try:
            self.socket.send(piece, zmq.DONTWAIT)
        except zmq.Again:
            raise LinkError(f"{self._place} has gone") from None

    def _shake_hands(self, keys: Keys) -> None:
        connected = False
        while self._events.poll(
            round(1000 * (HANDSHAKE_SECONDS if connected else CONNECT_SECONDS))
        ):
            match recv_monitor_message(self._events)["event"]:
                case zmq.Event.CONNECT_DELAYED:
                    pass
                case zmq.Event.CONNECTED:
                    connected = True
                case zmq.Event.HANDSHAKE_SUCCEEDED:
                    return
                case zmq.Event.HANDSHAKE_FAILED_AUTH:
                    raise InputError(f"{self._place} does not accept the key {keys.path}")
                case _ if connected:
                    raise _WrongKeyError(
                        f"{self._place} has no key that matches {keys.path}, or is another program:"
                        " both hosts need files from the same run of `scenelabel keys`"
                    )
                case _:
                    break
        if connected:
            raise LinkError(f"{self._place} does not answer: another program may have that port")
        start = f"check the network, and that `scenelabel node {self._place.nodes[0]}` runs there"
        raise LinkError(f"cannot reach {self._place}: {start}")

    def _greet(self) -> None:
        self._send_piece(GREETING)
        if not self.socket.poll(round(1000 * 2 * SILENCE_SECONDS)):  # it may be ending an epoch
            raise LinkError(f"{self._place} does not answer")
        if (theirs := self.socket.recv()) != GREETING:
            raise InputError(f"{self._place} has {other_version(theirs)}")


def dial(place: Place, patience: float, cancelled: Callable[[], bool] = bool) -> Line:
    """LinkError if nobody answers within `patience` seconds. InputError if the wrong one does."""
    keys, endpoint = Keys.read(place.keys, LAUNCHER), place.endpoint.resolved()
    began, told = time.monotonic(), False
    while True:
        try:
            return _try_keys(place, endpoint, keys)
        except LinkError:
            if (waited := time.monotonic() - began) >= patience or cancelled():
                raise
        if waited > 1 and not told:
            told = True
            print(f"Waiting for {place}.", file=sys.stderr)
        time.sleep(RETRY_SECONDS)


def run_errand(place: Place, errand: Errand, patience: float = PATIENCE) -> Any:
    with closing(dial(place, patience)) as line:
        return line.ask(errand)


def _try_keys(place: Place, endpoint: Endpoint, keys: Keys) -> Line:
    """A station has the key of any one of its nodes. The others' keys only tell who is there."""
    failure = InputError()
    for role in dict.fromkeys([*place.nodes, *GRAPH]):
        try:
            line = Line(place, endpoint, keys, role)
        except _WrongKeyError as error:
            failure = error
            continue
        if role in place.nodes:
            return line
        line.close()
        raise InputError(f"{place.endpoint} is the {role} node, not the {place.nodes[0]} node")
    raise failure
