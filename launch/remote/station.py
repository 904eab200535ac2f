"""A station listens on one port, and serves one launcher's epoch at a time."""

import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import zmq

from ...stream.errors import InputError
from ..pipeline.watch import CHECK_SECONDS
from .errands import Errands
from .link import Link
from .offer import Offer
from .places import LinkError
from .protocol import (
    GREETING,
    NAME,
    Beat,
    Carry,
    Close,
    Done,
    Errand,
    Message,
    Open,
    Refusal,
    other_version,
)
from .session import Session


class Station:
    def __init__(self, socket: zmq.Socket, offer: Offer) -> None:
        self._socket, self._offer, self._errands = socket, offer, Errands(offer)
        self._links: dict[bytes, Link] = {}  # by connection
        self._worker = ThreadPoolExecutor(1)  # for errands, so that heartbeats go on
        self._pending: dict[bytes, Future[Message]] = {}
        self._session: Session | None = None
        self._client = b""  # the session's connection

    def serve(self) -> None:
        try:
            while True:
                self.turn()
        finally:
            self._end_session("this node is stopping")
            self._worker.shutdown(cancel_futures=True)

    def turn(self) -> None:
        """Wait a moment for a message from either side, and see to every connection."""
        session, poller = self._session, zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        if session:
            poller.register(session.bridge.mailbox.inbox, zmq.POLLIN)
        wait = CHECK_SECONDS / 20 if self._pending else CHECK_SECONDS
        ready = dict(poller.poll(round(1000 * wait)))
        if session and session.bridge.mailbox.inbox in ready:
            with self._guard(self._client):
                session.pass_on()
        if self._socket in ready:
            peer, piece, *_ = self._socket.recv_multipart()
            with self._guard(peer):
                self._take(peer, piece)
        for peer, link in list(self._links.items()):
            with self._guard(peer):
                self._tend(peer, link)

    def _take(self, peer: bytes, piece: bytes) -> None:
        if (link := self._links.get(peer)) is None:
            if piece.startswith(NAME):
                self._send_piece(peer, GREETING)
            if piece == GREETING:
                self._links[peer] = Link(partial(self._send_piece, peer))
            elif piece.startswith(NAME):
                raise InputError(f"it has {other_version(piece)}")
            return
        match message := link.take(piece):
            case None | Beat():
                pass
            case Open() if self._session:
                raise LinkError("it is busy with another run")
            case Open():
                self._session = Session(message, link, self._offer, self._errands)
                self._client = peer
                link.send(Done())
            case Carry() if self._session and peer == self._client:
                self._session.deliver(message)
            case Close() if self._session and peer == self._client:
                self._session.finish()
                self._end_session("its launcher is done")
                link.send(Done())
            case _ if isinstance(message, Errand):
                self._pending[peer] = self._worker.submit(self._errands.run, message)
            case _:
                raise ValueError(f"{type(message).__name__} is out of turn")

    def _tend(self, peer: bytes, link: Link) -> None:
        if link.silent and not self._socket.poll(0):
            raise LinkError("its launcher fell silent")
        if peer in self._pending and self._pending[peer].done():
            link.send(self._pending.pop(peer).result())
        if self._session and peer == self._client:
            self._session.check()
            link.beat(self._session.tally)
        else:
            link.beat()

    @contextmanager
    def _guard(self, peer: bytes) -> Iterator[None]:
        """Whatever goes wrong with one connection ends only that."""
        try:
            yield
        except Exception as error:
            refusal = Refusal.of(error)
            if errand := self._pending.pop(peer, None):
                errand.cancel()
            if link := self._links.pop(peer, None):
                with suppress(LinkError):
                    link.send(refusal)
            if peer == self._client:
                self._end_session(refusal.cause)
            elif not isinstance(error, LinkError):
                print(f"Refused a launcher: {refusal.cause}.", file=sys.stderr)

    def _send_piece(self, peer: bytes, piece: bytes) -> None:
        try:
            self._socket.send_multipart([peer, piece])
        except zmq.ZMQError as error:
            raise LinkError("its launcher has gone") from error

    def _end_session(self, cause: str) -> None:
        session, self._session, self._client = self._session, None, b""
        if session:
            session.close()
        if session and session.started:
            print(f"The run has ended here: {cause}.", file=sys.stderr)
