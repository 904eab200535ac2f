"""One open page, over its WebSocket. It gets a frame only when it has drawn the last."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from .commands import Command, Controls, Want, obey
from .packets import VIEWS, Shot, View
from .rates import HISTORY, Stats, recent_rates

# A waiting tab looks for news this often. That bounds its cost, and the pipeline wakes no thread.
LOOK_SECONDS = 1 / 60


@dataclass
class Board:
    """What the pipeline's thread leaves for the viewer's."""

    greeting: dict[str, Any]
    controls: Controls | None
    shot: Shot | None = None
    history: deque[Stats] = field(default_factory=lambda: deque(maxlen=HISTORY))


class Tab:
    def __init__(self, socket: web.WebSocketResponse, board: Board) -> None:
        self._socket, self._board = socket, board
        self._ready = asyncio.Event()
        self._views: frozenset[View] = frozenset()
        self._sent: tuple[Shot | None, frozenset[View]] = (None, self._views)
        self._transport: dict[str, Any] | None = None
        self._ending: str | None = None

    async def serve(self) -> None:
        speaking = asyncio.create_task(self._speak())
        try:
            await self._listen()
        finally:
            speaking.cancel()
            with suppress(asyncio.CancelledError, ConnectionError):
                await speaking

    def end(self, how: str) -> None:
        self._ending = how
        self._ready.set()

    async def _listen(self) -> None:
        async for message in self._socket:
            if message.type == WSMsgType.ERROR:
                return
            try:
                command = msgspec.json.decode(message.data, type=Command)
            except msgspec.DecodeError:
                await self._socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
                return
            if isinstance(command, Want):
                self._views = command.views
                self._ready.set()
            elif self._board.controls:
                obey(command, self._board.controls)

    async def _speak(self) -> None:
        try:
            await self._say(self._board.greeting)
            while not self._ending:
                if self._ready.is_set():
                    await self._send_news(self._views)
                    await asyncio.sleep(LOOK_SECONDS)
                else:
                    await self._ready.wait()
            await self._send_news(frozenset(VIEWS))  # the page can ask for no other later
            await self._say({"ended": self._ending})  # it hangs up once it has read that
        except Exception:
            await self._socket.close(code=WSCloseCode.INTERNAL_ERROR)
            raise

    async def _send_news(self, views: frozenset[View]) -> None:
        if controls := self._board.controls:
            transport = {key: getattr(controls, key) for key in ("start", "end", "paused", "speed")}
            if transport != self._transport:
                self._transport = transport
                await self._say({"transport": transport})
        if (shot := self._board.shot) and (shot, views) != self._sent:
            self._sent = shot, views
            self._ready.clear()
            rates = recent_rates(list(self._board.history))
            await self._socket.send_bytes(shot.packet(views, rates))

    async def _say(self, news: dict[str, Any]) -> None:
        await self._socket.send_str(msgspec.json.encode(news).decode())
