"""`scenelabel node`: serve the nodes that a preset puts at one address, run after run."""

import errno
import ipaddress
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from ...nodes.graph import GRAPH, LAUNCHER
from ...stream.errors import InputError
from .. import options
from ..destination import refuse_early
from .keys import Keys
from .link import new_socket
from .offer import Offer
from .places import Endpoint
from .station import Station


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", choices=GRAPH, help="a node; those that share its address run too")
    add(
        "--source",
        action="append",
        default=[],
        help="a camera, URL, file or folder that the reader may open; may be repeated",
    )
    add("--out", metavar="DIR", help="the folder inside which the visualiser may write")
    add("--listen", metavar="tcp://HOST:PORT", help="where to listen (default: its address)")
    options.add_model_options(parser)


def run(arguments: Namespace) -> None:
    name, plan = arguments.name, options.plan_from(arguments)
    if (place := plan.place_of(name)) is None:
        raise InputError(
            f"the preset {plan.preset} gives the {name} no address: "
            f'put address = "tcp://HOST:PORT" under [{name}] in a preset file'
        )
    if ("reader" in place.nodes) != bool(arguments.source):
        raise InputError("the reader, and no other node, needs --source: what it may open")
    out = None if arguments.out is None else Path(arguments.out)
    if out and "visualiser" not in place.nodes:
        raise InputError("--out is for the visualiser, which is not at this address")
    if out:
        refuse_early(out, overwrite=True)
    keys = Keys.read(place.keys, name)
    asked = Endpoint.parse(arguments.listen, "--listen") if arguments.listen else place.endpoint
    endpoint = asked.resolved()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),  # its normal end
        closing(Offer(plan, place, arguments.source, out)) as offer,
        listening(endpoint, keys) as socket,
    ):
        # Many systems give their own name a loopback address.
        alone = ipaddress.ip_address(endpoint.host).is_loopback
        reach = ", for this machine only (see --listen)" if alone else ""
        print(f"Listening as {'+'.join(place.nodes)} on {endpoint}{reach}.", file=sys.stderr)
        Station(socket, offer).serve()


@contextmanager
def listening(endpoint: Endpoint, keys: Keys) -> Iterator[zmq.Socket]:
    """A socket that only the holder of the launcher's key can reach."""
    context = zmq.Context()
    authenticator = ThreadAuthenticator(context)
    authenticator.configure_curve_callback(credentials_provider=_Doorkeeper(keys))
    authenticator.start()  # before the socket, which without it would admit any key
    try:
        with new_socket(context, zmq.ROUTER, endpoint) as socket:
            socket.setsockopt(zmq.ROUTER_MANDATORY, 1)  # so that a launcher's exit is noticed
            socket.setsockopt(zmq.CURVE_SERVER, 1)
            socket.setsockopt(zmq.CURVE_SECRETKEY, keys.secret)
            try:
                socket.bind(str(endpoint))
            except zmq.ZMQError as error:
                foreign = error.errno in (errno.EADDRNOTAVAIL, errno.ENODEV)
                cause = (
                    "it is not this host's (see --listen)"
                    if foreign
                    else zmq.strerror(error.errno or 0)
                )
                raise InputError(f"cannot listen on {endpoint}: {cause}") from error
            yield socket
    finally:
        authenticator.stop()
        context.destroy(0)


class _Doorkeeper:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys

    def callback(self, _domain: str, key: bytes) -> bool:
        if not (known := key == self._keys.peers[LAUNCHER]):
            print(f"Refused a launcher: {self._keys.path} does not know its key.", file=sys.stderr)
        return known
