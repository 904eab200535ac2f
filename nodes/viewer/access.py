"""Where the viewer listens, and who may ask it for anything."""

import ipaddress
import os
import re
import secrets
import socket
from urllib.parse import urlsplit

from ...stream.errors import InputError

TOKEN = re.compile(r"[A-Za-z0-9_-]{16,256}")


class Door:
    """A listening socket, and the secret that every path starts with.

    The secret is no cookie, because a browser sends those to every port of a host.
    """

    def __init__(self, address: str | None, token: str | None) -> None:
        if token is not None and not TOKEN.fullmatch(token):
            raise InputError("the viewer's token must be 16 to 256 letters, digits, - or _")
        host, port = _split(address or "0")
        try:
            family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        except (OSError, UnicodeError) as error:
            raise InputError(f"the viewer cannot listen on {host}: no such host") from error
        ip = ipaddress.ip_address(place[0])
        if token is None and not ip.is_loopback:
            raise InputError(f"other machines can reach {host}, so the viewer needs a token there")
        try:
            self.socket = socket.create_server(place, family=family)
        except OSError as error:
            cause = os.strerror(error.errno or 0).lower()
            raise InputError(f"the viewer cannot listen on {host} port {port}: {cause}") from error
        self._token = token or secrets.token_urlsafe(18)
        self._names = {"localhost", host}
        if not ip.is_loopback:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine}.local"}
        # The number, since another user could listen on a name's other address.
        shown = socket.gethostname() if ip.is_unspecified else f"[{ip}]" if ip.version == 6 else ip
        self.url = f"http://{shown}:{self.socket.getsockname()[1]}/{self._token}/"

    def admits(self, token: str, host: str, origin: str | None) -> bool:
        """Whether a request has the secret, and comes from no other site."""
        return (
            secrets.compare_digest(token.encode(errors="replace"), self._token.encode())
            and self._answers_to(host)
            and origin in (None, f"http://{host}", f"https://{host}")
        )

    def _answers_to(self, host: str) -> bool:
        """Another site can point its own name at this machine (DNS rebinding), but no number.

        Any port will do, so that a tunnel works.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _split(address: str) -> tuple[str, int]:
    """PORT, HOST or HOST:PORT. Port 0 is any free one."""
    try:
        parts = urlsplit(f"//:{address}" if address.isdigit() else f"//{address}")
        if parts.netloc.lstrip(":") == address.lstrip(":") and parts.username is None:
            return parts.hostname or "127.0.0.1", parts.port or 0
    except ValueError:
        pass
    raise InputError(f"the viewer's address must be PORT, HOST or HOST:PORT, not {address!r}")
