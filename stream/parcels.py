"""Cutting messages down to what a listener asked for, and joining its parcels by frame."""

from collections.abc import Iterable
from typing import Any

from .control import End, Parcel


def topic(path: str) -> str:
    return path.partition(".")[0]


def select(messages: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    """What each path, such as "frame" or "unary.centres", leads to, under its last name."""
    return pick(messages, {path.rpartition(".")[2]: path for path in paths})


def pick(messages: dict[str, Any], paths: dict[str, str]) -> dict[str, Any]:
    """The same, under these names. `messages` may also be single fields, under their paths."""
    return {name: _follow(messages, path) for name, path in paths.items()}


def _follow(messages: dict[str, Any], path: str) -> Any:
    owner, _, name = path.rpartition(".")
    if path in messages or not owner:
        return messages[path]
    return getattr(_follow(messages, owner), name)


class Join:
    """Merges several senders' streams into one. No sender skips a frame, so order is kept."""

    def __init__(self, senders: int) -> None:
        self._senders = senders
        self._ended = 0
        self._waiting: dict[int, list[Parcel]] = {}

    def add(self, message: Parcel | End) -> Parcel | End | None:
        """A frame's whole parcel, or the end, once every sender has sent its own."""
        if isinstance(message, End):
            self._ended += 1
            return message if self._ended == self._senders else None
        if self._senders == 1:
            return message
        parcels = self._waiting.setdefault(message.index, [])
        parcels.append(message)
        if len(parcels) < self._senders:
            return None
        del self._waiting[message.index]
        parts = {name: value for parcel in parcels for name, value in parcel.parts.items()}
        usage = {node: value for parcel in parcels for node, value in parcel.usage.items()}
        return Parcel(message.index, message.admitted, parts, usage)
