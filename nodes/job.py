"""What the launcher tells a node's process: one line of JSON on its standard input.

Not the command line, which every user of the machine can read.
"""

import dataclasses
import json
import math
import os
import re
from dataclasses import dataclass, field
from typing import Any, Self

from ..stream.errors import InputError
from ..stream.seam import Seam
from ..stream.video.address import CAMERA, Address, address_of
from .stages import Choice

STREET = "<the demo's synthetic street>"  # as a path, a reader on another host draws it there


@dataclass(frozen=True)
class Clip:
    """Which frames of which source."""

    path: str = field(repr=False)  # or a camera's number, or a URL that may hold a password
    start: float | None = None
    end: float | None = None
    every: int = 1
    fps: float | None = None
    loop_to: int | None = None  # repeat or cut the source to this many frames
    frames: int | None = None  # label no more than this
    duration: float | None = None  # seconds
    paced: bool = False  # play a file as if it were live
    size: str | None = None  # to ask of a camera, as WIDTHxHEIGHT; `fps` is asked too
    record: bool = False  # keep the source's packets

    def __post_init__(self) -> None:
        if not self.path.strip() and not os.path.lexists(self.path):
            raise InputError("the source is empty: name a file, a folder, a camera or a URL")
        address = self.address
        if self.duration is not None and not 0 < self.duration < math.inf:
            raise InputError(f"duration must be above 0 seconds, not {self.duration:g}")
        if self.frames is not None and self.frames < 1:
            raise InputError(f"frames must be a whole number from 1, not {self.frames}")
        if address and (self.start, self.end, self.every) != (None, None, 1):
            raise InputError("start, end and every are for files: bound a live run with duration")
        if self.size and not (address and address.scheme == CAMERA):
            raise InputError("only a camera can be asked for a size")
        if self.size and not re.fullmatch(r"[1-9][0-9]{0,4}x[1-9][0-9]{0,4}", self.size):
            raise InputError(f"a size is WIDTHxHEIGHT, such as 1280x720, not {self.size!r}")

    @property
    def address(self) -> Address | None:
        return address_of(self.path, self.size, self.fps)

    @property
    def live(self) -> bool:
        return self.paced or self.address is not None

    @property
    def title(self) -> str:
        """The source, fit to be shown."""
        return str(self.address or self.path)

    @property
    def until(self) -> float | None:
        """The source's time at which to stop."""
        ends = [self.end, self.duration and (self.start or 0) + self.duration]
        return min((end for end in ends if end is not None), default=None)


@dataclass(frozen=True)
class Job:
    choice: Choice
    model: str  # the folder
    clip: Clip | None  # for the reader
    seam: Seam | None  # if the run starts midway
    offered: dict[str, Any] | None  # this host's own settings, if the launcher is on another
    routes: dict[str, dict[str, str]]  # by listener: what it wants of this node's topics, by name
    burst: int  # frames to finish before passing them on together
    addresses: dict[str, str]
    sockets: str  # the folder, to remove if the launcher cannot
    shelf: int  # an inherited descriptor
    slots: tuple[int, int]  # the range of it that this node writes
    tally: tuple[int, int, int]  # the counters' slot, how many nodes there are, and this one

    def to_line(self) -> bytes:
        return json.dumps(dataclasses.asdict(self), default=plain).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        fields = json.loads(line)
        fields["choice"] = Choice(**fields["choice"])
        fields["clip"] = fields["clip"] and Clip(**fields["clip"])
        fields["seam"] = fields["seam"] and Seam(**fields["seam"])
        return cls(**fields)


def plain(value: Any) -> Any:
    """Settings given from Python may hold paths and NumPy's numbers."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
