"""One of a model's or a dataset's classes."""

from typing import Annotated

import msgspec

Byte = Annotated[int, msgspec.Meta(ge=0, le=255)]
Colour = tuple[Byte, Byte, Byte]


class LabelClass(msgspec.Struct, frozen=True):
    """Its id is its place in the list; things are detected and tracked."""

    name: str
    colour: Colour
    thing: bool = False


def thing_ids(classes: list[LabelClass]) -> list[int]:
    return [index for index, label in enumerate(classes) if label.thing]
