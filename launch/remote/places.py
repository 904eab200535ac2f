"""Where a preset puts its nodes. Quick to import."""

import ipaddress
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...stream.errors import InputError
from ..errors import RunError

_ENDPOINT = re.compile(r"tcp://(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]{1,253})):([0-9]{1,5})/?")


class LinkError(RunError):
    """A node on another host is out of reach, and may come back."""


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: Any, name: str) -> Self:
        found = isinstance(text, str) and _ENDPOINT.fullmatch(text.strip().lower())
        if not found or not 0 < int(found[3]) < 1 << 16:
            raise InputError(f"{name} must be tcp://HOST:PORT, with a port from 1 to 65535")
        return cls(found[1] or found[2], int(found[3]))

    def __str__(self) -> str:
        return f"tcp://{f'[{self.host}]' if self.is_ipv6 else self.host}:{self.port}"

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.host

    def resolved(self) -> "Endpoint":
        """With a number for its host. IPv4 is preferred, so that both ends take the same one."""
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot find the host of {self}: {error.args[-1]}") from error
        return Endpoint(str(min(found, key=lambda one: one[0] != socket.AF_INET)[4][0]), self.port)


@dataclass(frozen=True)
class Place:
    """The nodes that share an address. One `scenelabel node` serves them all."""

    endpoint: Endpoint
    nodes: tuple[str, ...]
    keys: Path  # the folder

    def __str__(self) -> str:
        return f"the {'+'.join(self.nodes)} node at {self.endpoint}"

    @property
    def link(self) -> str:
        """Its `scenelabel node` process, as timings name it."""
        return f"{self.nodes[0]} link"


def find_places(addresses: Mapping[str, Any], keys: Path | None) -> tuple[Place, ...]:
    """`addresses` are by node. An empty one keeps its node with the launcher."""
    nodes: dict[Endpoint, list[str]] = {}
    for node, address in addresses.items():
        if address != "":
            endpoint = Endpoint.parse(address, f"{node}.address")
            if _is_wildcard(endpoint.host):
                raise InputError(f"{node}.address must name one host, which {endpoint} does not")
            nodes.setdefault(endpoint, []).append(node)
    if not nodes:
        return ()
    if keys is None:
        raise InputError(
            "a node with an address needs keys: make them with `scenelabel keys DIR`, and put "
            'keys = "DIR" at the top of the preset file'
        )
    return tuple(Place(endpoint, tuple(names), keys) for endpoint, names in nodes.items())


def _is_wildcard(host: str) -> bool:
    with suppress(OSError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # which also reads "0" and "0.0"
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_unspecified
    return False
