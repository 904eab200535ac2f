"""The viewer: a web server on its own thread, which shows the newest frame to whoever asks."""

import asyncio
import logging
import time
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ...models.labelclass import LabelClass
from .access import Door
from .commands import Controls
from .packets import LISTENS, Shot
from .rates import Stats
from .tab import Board, Tab

__all__ = ["Controls", "Stats", "Viewer"]

PAGE = Path(__file__).parent / "page"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
REFUSAL = "Open the whole address that scenelabel printed.\n"
FAREWELL_SECONDS = 1  # the longest that a stuck tab delays the end of a run
LONGEST_COMMAND = 1024  # bytes

# A client that speaks bad HTTP is answered, but puts no traceback on the user's terminal.
_log = logging.getLogger(__name__)
_log.addFilter(
    lambda line: not (line.exc_info and isinstance(line.exc_info[1], HttpProcessingError))
)


class Viewer:
    """Entering starts to serve `url`. Leaving gives open pages the last frame, and stops.

    `address` is PORT, HOST or HOST:PORT; by default a free port on loopback. Beyond loopback it
    needs a `token`. With `controls` the page has a transport bar. `title` heads the page.
    """

    listens = LISTENS

    def __init__(
        self,
        classes: Sequence[LabelClass],
        address: str | None = None,
        token: str | None = None,
        controls: Controls | None = None,
        title: str = "",
    ) -> None:
        self._address, self._token = address, token
        greeting = {"classes": list(classes), "title": title.encode(errors="replace").decode()}
        self._board = Board(greeting, controls)
        self._files = {path.name: path for path in PAGE.iterdir() if path.suffix in TYPES}
        self._tabs: dict[Tab, asyncio.Transport | None] = {}
        self.opened = Event()  # set by the first tab

    def __enter__(self) -> Self:
        self._door = Door(self._address, self._token)
        self.url = self._door.url
        self._ending: Future[str] = Future()
        self._thread = Thread(target=lambda: asyncio.run(self._serve()), name="viewer", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        failed = kind is not None and issubclass(kind, Exception)
        self._ending.set_result("failed" if failed else "stopped" if kind else "finished")
        self._thread.join()

    def show(self, parts: dict[str, Any], stats: Stats | None = None) -> None:
        """Replace the newest frame. It copies nothing and never waits.

        `parts` holds what `listens` leads to, each under its last name, and must not change
        later. Only `picture`, `image` and `scene` are needed. Without `stats` the page shows
        the rate alone.
        """
        self._board.history.append(stats or Stats(None, time.monotonic(), {}))
        self._board.shot = Shot(parts)

    async def _serve(self) -> None:
        server = web.Server(self._answer, access_log=None, logger=_log)
        runner = web.ServerRunner(server, shutdown_timeout=FAREWELL_SECONDS)
        await runner.setup()
        await web.SockSite(runner, self._door.socket).start()
        how = await asyncio.wrap_future(self._ending)
        for tab in self._tabs:
            tab.end(how)
        deadline = time.monotonic() + FAREWELL_SECONDS
        while self._tabs and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        for transport in filter(None, self._tabs.values()):
            transport.abort()
        await runner.cleanup()

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        token, slash, name = request.path.removeprefix("/").partition("/")
        host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
        if request.method != "GET" or not self._door.admits(token, host, origin):
            return web.Response(status=403, text=REFUSAL, headers=HEADERS)
        if not slash:
            return web.Response(status=307, headers=HEADERS | {"Location": f"{token}/"})
        if name == "frames":
            return await self._converse(request)
        if path := self._files.get(name or "index.html"):
            text = path.read_text("utf-8")
            return web.Response(text=text, content_type=TYPES[path.suffix], headers=HEADERS)
        return web.Response(status=404, text=REFUSAL, headers=HEADERS)

    async def _converse(self, request: web.BaseRequest) -> web.StreamResponse:
        socket = web.WebSocketResponse(compress=False, max_msg_size=LONGEST_COMMAND)
        await socket.prepare(request)
        tab = Tab(socket, self._board)
        self._tabs[tab] = request.transport
        self.opened.set()
        try:
            await tab.serve()
        finally:
            del self._tabs[tab]
        return socket
