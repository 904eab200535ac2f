"""Reading a folder of results back, one frame at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ...models.labelclass import LabelClass
from ...stream.errors import InputError
from ...stream.outputs.names import OBJECTS, RUN

Count = Annotated[int, msgspec.Meta(ge=0)]
Side = Annotated[int, msgspec.Meta(gt=0, le=1 << 20)]


class Mask(msgspec.Struct):
    size: tuple[Side, Side]  # height, width
    counts: str

    @property
    def sides(self) -> tuple[int, int]:
        """Width and height."""
        return self.size[1], self.size[0]


class Found(msgspec.Struct):
    track: Count
    name: str = msgspec.field(name="class")
    score: float
    box: tuple[float, float, float, float]
    mask: Mask


class Line(msgspec.Struct):
    frame: Count
    time: float
    objects: list[Found]


class _Run(msgspec.Struct):
    """What is needed of run.json."""

    format: Literal[1]
    classes: list[LabelClass]
    source: str = ""
    fingerprints: dict[str, str] = {}
    frames: int = 0
    complete: bool = False


class Results:
    """Opening checks every line. Iterating gives those again, even if a run is adding more."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.run = folder, _read_run(folder)
        if not (folder / OBJECTS).is_file():
            raise InputError(f"{folder} has no {OBJECTS}: label again, with objects in --save")
        self.ids = {label.name: index for index, label in enumerate(self.run.classes)}
        self.frames, self.size = 0, None  # the first mask's width and height
        first = last = None
        for last in self._lines():
            first, self.frames = first or last, self.frames + 1
            if last.objects and not self.size:
                self.size = last.objects[0].mask.sides
        if not first or not last:
            raise InputError(f"{folder / OBJECTS} holds no frames")
        self.last_frame = last.frame
        seconds = last.time - first.time
        self.fps = (last.frame - first.frame) / seconds if seconds > 0 else None

    @property
    def complete(self) -> bool:
        return self.run.complete and self.frames >= self.run.frames

    def __iter__(self) -> Iterator[Line]:
        return islice(self._lines(), self.frames)

    def _lines(self) -> Iterator[Line]:
        path, decoder, before = self.folder / OBJECTS, msgspec.json.Decoder(Line), -1
        with path.open("rb") as file:
            for number, text in enumerate(file, 1):
                if text.isspace():
                    continue
                try:
                    line = decoder.decode(text)
                except (ValueError, RecursionError, msgspec.DecodeError) as error:
                    if not text.endswith(b"\n"):  # the run was cut off as it wrote this
                        return
                    raise InputError(f"{path}, line {number}: {error}") from error
                if line.frame <= before:
                    raise InputError(f"{path}, line {number}: frame {line.frame} follows {before}")
                for one in line.objects:
                    if one.name not in self.ids:
                        raise InputError(f"{path}, line {number}: {RUN} has no class {one.name!r}")
                before = line.frame
                yield line


def _read_run(folder: Path) -> _Run:
    try:
        return msgspec.json.decode((folder / RUN).read_text("utf-8-sig"), type=_Run)
    except OSError as error:
        if inner := min(folder.glob(f"*/{RUN}"), default=None):
            raise InputError(
                f"export one run's folder at a time, such as {inner.parent}"
            ) from error
        raise InputError(f"{folder} is not a folder of results: {RUN}: {error.strerror}") from error
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{folder / RUN}: {error}") from error
