"""What processes send each other: parcels of messages, and the events of a run."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Parcel:
    """One sender's share of what a listener needs for one frame."""

    index: int  # counts the frames admitted to this run
    admitted: float  # the monotonic clock when the frame was read, or a live one arrived
    parts: dict[str, Any]  # whole messages, or single fields of them, by name
    usage: dict[str, Any]  # by node passed so far: its CPU seconds and peak bytes up to now


@dataclass(frozen=True, slots=True)
class Start:
    """Tells another host to give this node its job."""

    node: str


@dataclass(frozen=True, slots=True)
class Compiling:
    """A node found no cached kernel."""

    node: str


@dataclass(frozen=True, slots=True)
class Ready:
    node: str
    settings: dict[str, Any]  # with the defaults filled in
    frames: int | None  # from the reader, if its source knows


@dataclass(frozen=True, slots=True)
class Waiting:
    """A live reader has no frame to take."""

    cause: str = ""  # if its source is lost


@dataclass(frozen=True, slots=True)
class End:
    """No parcel follows from this node."""

    node: str


@dataclass(frozen=True, slots=True)
class Failure:
    node: str
    cause: str
    bad_input: bool  # the user can mend it
    trace: str
    bad_disk: bool = False
