"""What workers are asked, and what they answer: each a line of JSON, here and on a cluster."""

import json
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ...nodes.stages import Choice
from ...stream.seam import Canvas
from ...stream.video.selection import Key
from .ids import Lot, Seen

OPENING = "opening"  # within a share's folder: the outputs of its first frames


class Setup(Struct):
    """What all the tasks of a batch have in common."""

    folder: str  # the working one, for settings that name files
    preset: str
    model: str | None  # None is the worker's bundled one
    fingerprint: str  # of the model
    choices: list[Choice]
    outputs: tuple[str, ...]
    every: int
    drive: bool = False


class Span(Struct, frozen=True):
    """Frames from `begin` are labelled, and those from `first` up to `stop` are kept."""

    key: Key | None = None  # to decode from
    begin: int = 0
    first: int = 0
    stop: int | None = None  # None is the video's end


class Describe(Struct, tag=True):
    """Load the models."""


class Described(Struct, tag=True):
    settings: dict[str, dict[str, Any]]  # in full, by node


class Survey(Struct, tag=True):
    source: str


class Layout(Struct, tag=True):
    frames: int  # about how many are to be labelled
    canvas: Canvas
    shares: list[Span]


class _Share(Struct):
    source: str
    fingerprint: str
    span: Span
    canvas: Canvas
    out: str  # a new folder for each attempt, so that a worker given up for lost can do no harm


class Label(_Share, tag=True):
    """Without `earlier`, the opening's outputs that hold ids are left to `Number`."""

    lot: Lot
    earlier: list[Seen] | None  # the frames before it, in their final ids
    before: str | None  # the file to warm up on, in a drive
    run: Any  # run.json's content, if a recording needs it


class Labelled(Struct, tag=True):
    frames: int
    head: list[Seen]  # the warm-up, in the share's own ids
    tail: list[Seen]  # the frames that the next share can warm up on, likewise
    last_track: int  # the highest id that it wrote
    drafted: bool  # whether it left work for `Number`
    damage: str | None  # why the frames ended early
    cpu_s: float


class Number(_Share, tag=True):
    """Finish the opening of a share that was labelled before its turn."""

    draft: str  # the folder that `Label` filled
    inherited: dict[int, int]  # earlier ids, by the share's own


class Join(Struct, tag=True):
    parts: list[str]  # the shares' folders, in order
    out: str


class Done(Struct, tag=True):
    cpu_s: float
    last_track: int = 0


class Beat(Struct, tag=True):
    """A sign of life, and how many more frames are labelled."""

    frames: int


class Failure(Struct, tag=True):
    cause: str
    kind: Literal["input", "fault", "lost"]  # only a lost worker's task is worth another attempt
    fatal: bool = False  # no other video could do better
    traceback: str = ""


Task = Describe | Survey | Label | Number | Join
Reply = Described | Layout | Labelled | Done | Beat | Failure


def to_line(message: Any) -> bytes:
    """Python's own JSON, since msgspec's refuses file names that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(message, enc_hook=str)).encode() + b"\n"


def from_line(line: bytes, kind: Any) -> Any:
    return msgspec.convert(json.loads(line), kind, str_keys=True)
