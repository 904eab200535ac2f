"""What a launcher and a station, which is a running `scenelabel node`, say to each other.

Each first sends its greeting, whose form never changes. The rest is for equal greetings only.
"""

import secrets
from importlib.metadata import version
from typing import Annotated, Any, Literal

import msgspec

from ...nodes.job import Clip
from ...nodes.stages import Choice
from ...stream import codec
from ...stream.errors import DiskError, InputError
from ...stream.outputs.folder import Run
from ...stream.packing import Packed
from ...stream.seam import Seam
from ..errors import RunError
from .places import LinkError

VERSION = 1
NAME = b"scenelabel "
GREETING = NAME + f"{version('scenelabel')} (wire format {codec.VERSION}.{VERSION})".encode()
THIS_RUN = secrets.token_hex(8)  # a process writes one output folder at a time

# A topic, its field and that field's shape, but nothing private
Listened = Annotated[str, msgspec.Meta(pattern=r"\A[a-z]+(\.[a-z][a-z_]*)?(\.shape)?\Z")]
Frames = Annotated[int, msgspec.Meta(ge=1, le=64)]
ERRORS = {"input": InputError, "disk": DiskError, "link": LinkError, "run": RunError}


def other_version(greeting: bytes) -> str:
    there, here = (text[len(NAME) : 80].decode(errors="replace") for text in (greeting, GREETING))
    return f"version {there}, and this host has {here}"


class _Message(msgspec.Struct, tag=True, frozen=True, forbid_unknown_fields=True):
    pass


class Beat(_Message, frozen=True):
    """Its sender is alive."""

    clock: float  # monotonic
    tally: dict[str, tuple[int, int, int]]  # by node: frames, compiling and working


class Carry(_Message, frozen=True):
    """A message between the nodes, as stream/codec.py writes it."""

    header: bytes
    arrays: list[Packed]


class Find(_Message, frozen=True):
    """Look up a source that the station offers."""

    source: str
    live: bool = False  # as the launcher takes it to be


class Found(_Message, frozen=True):
    path: str
    fingerprint: str = ""


class Open(_Message, frozen=True):
    """Begin an epoch, which lasts no longer than this connection."""

    run: str
    model: str  # its fingerprint
    choices: dict[str, Choice]  # of the station's own nodes
    seams: dict[str, Seam]
    clip: Clip | None  # for a reader
    listeners: dict[str, tuple[Listened, ...]]
    in_flight: Frames
    burst: Frames


class Close(_Message, frozen=True):
    pass


class Fault(_Message, frozen=True):
    """A node's process has died."""

    cause: str


class Check(_Message, frozen=True):
    """Check, Reopen, Claim and Write stand for the methods of an output folder."""

    out: str
    overwrite: bool
    resumable: bool


class Reopen(_Message, frozen=True):
    out: str
    outputs: tuple[str, ...]
    source: str


class Reopened(_Message, frozen=True):
    earlier: Run | None
    seam: Seam | None


class Claim(_Message, frozen=True):
    run: str
    out: str
    source: str
    overwrite: bool
    keep: bool


class Write(_Message, frozen=True):
    run: str
    out: str
    record: Run


class Done(_Message, frozen=True):
    pass


class Refusal(_Message, frozen=True):
    """Ends the connection."""

    kind: Literal["input", "disk", "link", "run"]
    cause: str

    @classmethod
    def of(cls, error: Exception) -> "Refusal":
        kind: Any = next((name for name, one in ERRORS.items() if isinstance(error, one)), None)
        return cls(kind or "run", str(error) if kind else f"{type(error).__name__}: {error}")

    def error(self, place: object) -> Exception:
        return ERRORS[self.kind](f"{place}: {self.cause}")


Errand = Find | Check | Reopen | Claim | Write  # needs no epoch, and may be slow
Message = Beat | Carry | Open | Close | Fault | Errand | Found | Reopened | Done | Refusal
