"""Settings that hold free text, which can name a file or a host.

Neither a recording nor a launcher on another host may choose those.
"""

from typing import Any

from msgspec import inspect

from ..stream.errors import InputError
from .stages import Choice

_CLOSED = (inspect.BoolType, inspect.IntType, inspect.FloatType, inspect.LiteralType)


def free_text_fields(choice: Choice) -> list[inspect.Field]:
    described = inspect.type_info(choice.load()[0].Settings)
    assert isinstance(described, inspect.StructType)
    return [field for field in described.fields if not _is_closed(field.type)]


def refuse_unoffered(choice: Choice, offered: dict[str, Any]) -> None:
    """Free text must be what the node's operator gave."""
    for field in free_text_fields(choice):
        own = offered.get(field.name, field.default)
        if choice.settings.get(field.name, own) != own:
            raise InputError(
                f"{choice.node}.{field.name} can name a file on another host, so it must be set "
                f"there too: in the preset, or with --set on `scenelabel node {choice.node}`"
            )


def _is_closed(kind: inspect.Type) -> bool:
    """Whether it holds only numbers and listed words."""
    match kind:
        case inspect.UnionType(types=parts) | inspect.TupleType(item_types=parts):
            return all(map(_is_closed, parts))
        case inspect.CollectionType(item_type=part) | inspect.Metadata(type=part):
            return _is_closed(part)
    return isinstance(kind, (*_CLOSED, inspect.NoneType))
