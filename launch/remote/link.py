"""One end of a connection between hosts: whole messages, signs of life, and the other's clock.

ZeroMQ's own heartbeats are not used: they time out during a long message, and can abort the
process when its queue is full (libzmq's issues 2709 and 3937).
"""

import math
import time
from collections.abc import Callable

import msgpack
import msgspec
import zmq

from ...nodes.job import plain
from .places import Endpoint
from .protocol import Beat, Message

BEAT_SECONDS, SILENCE_SECONDS = 0.25, 5.0
PIECE_BYTES = 1 << 17  # each piece is a sign of life, however slow the link
MOST_BYTES = 256 << 20  # of a message, packed or not: the largest frame needs under half
DRIFT = 2e-4  # the most by which two clocks' rates differ
_MORE, _LAST = b"\x01", b"\x00"
_ANY_TEXT = "surrogateescape"


def new_socket(context: zmq.Context, kind: int, endpoint: Endpoint) -> zmq.Socket:
    socket = context.socket(kind)
    socket.setsockopt(zmq.LINGER, 0)
    socket.setsockopt(zmq.IPV6, endpoint.is_ipv6)
    socket.setsockopt(zmq.MAXMSGSIZE, PIECE_BYTES + 1024)  # from anyone, before any key is seen
    socket.setsockopt(zmq.HANDSHAKE_IVL, round(1000 * SILENCE_SECONDS))
    socket.setsockopt(zmq.SNDHWM, 0)  # the frames in flight bound it
    return socket


class Link:
    def __init__(self, send_piece: Callable[[bytes], object]) -> None:
        self.ahead = math.inf  # this host's clock less the other's, plus the least delay seen
        self._send_piece, self._pieces = send_piece, bytearray()
        self._heard = self._timed = time.monotonic()
        self._beat_due = 0.0

    @property
    def silent(self) -> bool:
        """Ask only when no piece waits to be taken."""
        return time.monotonic() - self._heard > SILENCE_SECONDS

    def send(self, message: Message) -> None:
        fields = msgspec.to_builtins(message, builtin_types=(bytes,), enc_hook=plain)
        data = memoryview(msgpack.packb(fields, unicode_errors=_ANY_TEXT) or b"")
        for start in range(0, len(data), PIECE_BYTES):
            end = start + PIECE_BYTES
            self._send_piece((_MORE if end < len(data) else _LAST) + data[start:end])

    def beat(self, tally: Callable[[], dict[str, tuple[int, int, int]]] = dict) -> None:
        """Call as often as you like."""
        if (now := time.monotonic()) >= self._beat_due:
            self._beat_due = now + BEAT_SECONDS
            self.send(Beat(now, tally()))

    def take(self, piece: bytes) -> Message | None:
        """The message that this piece completes, if any. ValueError if it is none."""
        now = self._heard = time.monotonic()
        self._pieces += memoryview(piece)[1:]
        if len(self._pieces) > MOST_BYTES:
            raise ValueError(f"a message is over {MOST_BYTES >> 20} MiB")
        if piece[:1] == _MORE:
            return None
        data, self._pieces = self._pieces, bytearray()
        fields = msgpack.unpackb(data, unicode_errors=_ANY_TEXT)
        try:
            message = msgspec.convert(fields, Message, builtin_types=(bytes,))
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from error
        if isinstance(message, Beat):
            self.ahead = min(self.ahead + DRIFT * (now - self._timed), now - message.clock)
            self._timed = now
        return message
