"""`manifest.toml`: what the user tells us of their own network, which its graph cannot."""

import difflib
import math
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from ...stream.errors import InputError
from ..datasets.colours import usual_colours
from ..datasets.names import is_thing
from ..labelclass import Colour, LabelClass, hex_colour

CARD = "manifest.toml"
FORMAT = 1
MAX_BYTES = 1 << 20
SIDES = range(16, 4097)

PerChannel = float | tuple[float, float, float]
Channels = Literal["rgb", "bgr"]
Values = Literal["logits", "probabilities", "labels"]


class Card(msgspec.Struct, frozen=True):
    """The network is given (pixel / 255 * range - mean) / std."""

    format: int
    file: str
    classes: Annotated[list[str], msgspec.Meta(min_length=2, max_length=255)]
    things: list[str] | None = None
    colours: dict[str, Any] = {}
    channels: Channels = "rgb"
    range: Literal[1, 255] | None = None
    mean: PerChannel = 0.0
    std: PerChannel = 1.0
    size: str | None = None
    output: str | None = None
    values: Values | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is too large: the limit is {MAX_BYTES >> 20} MB")
            table = tomllib.loads(path.read_text("utf-8-sig"))
            if str(table.get("format")) != str(FORMAT):
                said = f"format {table['format']!r}" if "format" in table else "no format"
                raise ValueError(f"it has {said}, and this version reads format = {FORMAT}")
            _refuse_unknown(table, "key", cls.__struct_fields__)
            for key, words in ("channels", Channels), ("values", Values):
                if key in table:
                    table[key] = str(table[key]).lower()
                    _refuse_unknown([table[key]], key, get_args(words))
            if table.get("range", 1) not in (1, 255, "1", "255"):
                raise ValueError("range is the value of white before mean and std: 1 or 255")
            return msgspec.convert(table, cls, strict=False)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except UnicodeError as error:
            raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
        except (ValueError, RecursionError) as error:
            problem, _, key = str(error).replace("`", "").partition(" - at $.")
            raise InputError(f"{path}: {key}{': ' * bool(key)}{problem}") from error

    def __post_init__(self) -> None:
        if Path(self.file).name != self.file or "\0" in self.file:
            raise ValueError(f"file must name a file in the same folder, not {self.file!r}")
        for index, name in enumerate(self.classes):
            if not name.strip():
                raise ValueError(f"class {index} has no name")
            if re.search(r"[\x00-\x1f\x7f-\x9f]", name):
                raise ValueError(f"the class {name!r} has a control character")
            if name in self.classes[:index]:
                raise ValueError(f"two classes are named {name!r}")
        _refuse_unknown(self.things or [], "thing", self.classes)
        _refuse_unknown(self.colours, "class under [colours]", self.classes)
        for name in self.colours:
            self.colour(name)
        if self.size is not None and not all(side in SIDES for side in self.shape or [0]):
            limits = f"sides from {SIDES[0]} to {SIDES[-1]}"
            raise ValueError(f'size is like "1024x512", with {limits}, not {self.size!r}')
        self._check_normalisation()

    @property
    def shape(self) -> tuple[int, int] | None:
        """`size` as (width, height)."""
        sides = re.fullmatch(r"\s*(\d{1,5})\s*[xX\u00d7]\s*(\d{1,5})\s*", self.size or "")
        return sides and (int(sides[1]), int(sides[2]))

    def label_classes(self) -> list[LabelClass]:
        things = set(filter(is_thing, self.classes) if self.things is None else self.things)
        return [
            LabelClass(name, self.colour(name) or usual, name in things)
            for name, usual in zip(self.classes, usual_colours(self.classes), strict=True)
        ]

    def colour(self, name: str) -> Colour | None:
        given = self.colours.get(name)
        if isinstance(given, str) and (colour := hex_colour(given)):
            return colour
        try:
            return msgspec.convert(given, Colour | None)
        except msgspec.ValidationError:
            forms = '[0, 60, 255] or "#003cff"'
            raise ValueError(f"the colour of {name!r} must be like {forms}") from None

    def _check_normalisation(self) -> None:
        """Figures of one range beside the other would give wrong labels and no error."""
        mean, std = (one if isinstance(one, tuple) else (one,) for one in (self.mean, self.std))
        if not all(map(math.isfinite, mean + std)) or min(std) <= 0:
            raise ValueError("mean and std must be finite, and std above 0")
        if self.range == 1 and max(mean + std) > 1:
            raise ValueError("a mean or std above 1 goes with range = 255, not 1")
        if self.range == 255 and (0 < max(mean) < 1 or max(std) < 1):
            raise ValueError("a mean or std below 1 goes with range = 1, not 255")


def _refuse_unknown(names: Iterable[str], kind: str, known: Sequence[str]) -> None:
    folded = {name.casefold(): name for name in known}
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(name.casefold(), folded, 1, 0.7)
            hint = (
                f"did you mean {folded[near[0]]!r}?" if near else f"choose from {', '.join(known)}"
            )
            raise ValueError(f"unknown {kind} {name!r}: {hint}")
