"""Cutting messages down to what a listener asked for, and joining its parcels by frame."""

from functools import reduce
from types import SimpleNamespace
from typing import Any

from .control import End, Parcel


def topic(path: str) -> str:
    return path.partition(".")[0]


def select(messages: dict[str, Any], paths: list[str]) -> dict[str, Any]:
    """What each path, such as "frame" or "frame.image.shape", leads to."""
    return {path: reduce(getattr, path.split(".")[1:], messages[topic(path)]) for path in paths}


def assemble(parts: dict[str, Any]) -> dict[str, Any]:
    """Messages by topic. One that was sent in part has only the attributes that were asked for."""
    messages: dict[str, Any] = {}
    for path, value in parts.items():
        *owners, name = path.split(".")
        attributes = messages
        for owner in owners:
            attributes = vars(attributes.setdefault(owner, SimpleNamespace()))
        attributes[name] = value
    return messages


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
        parcels = self._waiting.setdefault(message.index, [])
        parcels.append(message)
        if len(parcels) < self._senders:
            return None
        del self._waiting[message.index]
        parts = {path: value for parcel in parcels for path, value in parcel.parts.items()}
        usage = {node: value for parcel in parcels for node, value in parcel.usage.items()}
        return Parcel(message.index, message.admitted, parts, usage)
