"""What the launcher tells a node's process: one line of JSON on its standard input.

Not the command line, which every user of the machine can read.
"""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any, Self

from .stages import Choice


@dataclass(frozen=True)
class Clip:
    """Which frames of which source."""

    path: str
    start: float | None = None
    end: float | None = None
    every: int = 1
    fps: float | None = None
    loop_to: int | None = None  # repeat or cut the source to this many frames


@dataclass(frozen=True)
class Job:
    choice: Choice
    model: str  # the folder
    clip: Clip | None  # for the reader
    routes: dict[str, list[str]]  # by listener: the paths into this node's topics that it wants
    burst: int  # frames to finish before passing them on together
    addresses: dict[str, str]
    sockets: str  # the folder, to remove if the launcher cannot
    shelf: int  # an inherited descriptor
    slots: tuple[int, int]  # the range of it that this node writes

    def to_line(self) -> bytes:
        return json.dumps(dataclasses.asdict(self), default=_plain).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        fields = json.loads(line)
        fields["choice"] = Choice(**fields["choice"])
        fields["clip"] = fields["clip"] and Clip(**fields["clip"])
        return cls(**fields)


def _plain(value: Any) -> Any:
    """Settings given from Python may hold paths and NumPy's numbers."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
