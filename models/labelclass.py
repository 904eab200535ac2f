"""One of a model's or a dataset's classes."""

import re
from typing import Annotated

import msgspec

Byte = Annotated[int, msgspec.Meta(ge=0, le=255)]
Colour = tuple[Byte, Byte, Byte]


class LabelClass(msgspec.Struct, frozen=True):
    """Its id is its place in the list; things are detected and tracked."""

    name: str
    colour: Colour
    thing: bool = False


def hex_colour(text: str) -> Colour | None:
    """None unless it is #RRGGBB, with or without the sign."""
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
        return None
    red, green, blue = bytes.fromhex(text[-6:])
    return red, green, blue


def thing_ids(classes: list[LabelClass]) -> list[int]:
    return [index for index, label in enumerate(classes) if label.thing]
