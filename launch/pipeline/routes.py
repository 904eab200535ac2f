"""Who is sent what. Listeners on another host share a gateway, so a message crosses once."""

from collections.abc import Mapping

from ...nodes.graph import PUBLISHERS
from ...stream.parcels import topic

Listeners = Mapping[str, tuple[str, ...]]  # the paths that each wants
Routes = dict[str, dict[str, str]]  # by inbox: the name and the path of each part of its parcels


def routes_from(sender: str, listeners: Listeners, gateways: Mapping[str, str]) -> Routes:
    """`gateways` gives the inbox for each listener on another host. Its parts keep whole paths."""
    wanted: dict[str, list[str]] = {}
    for listener, paths in listeners.items():
        for path in paths:
            if PUBLISHERS[topic(path)] == sender:
                wanted.setdefault(gateways.get(listener, listener), []).append(path)
    return {
        inbox: {path: path for path in paths if not _is_within(path, paths)}
        if inbox in gateways.values()
        else {path.rpartition(".")[2]: path for path in paths}
        for inbox, paths in wanted.items()
    }


def _is_within(path: str, others: list[str]) -> bool:
    return any(path.startswith(f"{other}.") for other in others)
