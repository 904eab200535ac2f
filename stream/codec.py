"""The wire format: a msgpack header, and the raw bytes of each array.

The header is `[VERSION, message]`. A dataclass is a map of its fields, with its name under "$".
An array is such a map too: its dtype, its shape and its place. That is a span of the shelf, or nil
for the next of the buffers that follow the header.
"""

import dataclasses
import typing
from collections.abc import Iterator, Sequence
from typing import Any

import msgpack
import numpy as np

from . import control, messages
from .shelf import Shelf

VERSION = 1

_TAG = "$"
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIqQefd"}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_ANY_TEXT = "surrogateescape"  # file names need not be valid Unicode


class MessageError(ValueError):
    """What arrived is not a message of this version."""


def _field_types(kind: type) -> dict[str, Any]:
    """What `isinstance` may be asked of each field. A whole number passes for a float."""
    loose: dict[Any, Any] = {float: float | int, dict[str, Any]: dict}
    return {name: loose.get(hint, hint) for name, hint in typing.get_type_hints(kind).items()}


_KINDS = {
    name: (kind, _field_types(kind))
    for module in (control, messages)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and dataclasses.is_dataclass(kind)
}


def encode(message: Any, shelf: Shelf | None = None) -> list[Any]:
    """The header, then the arrays that are not on the shelf. Contiguous ones are not copied."""
    buffers = []

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype in _DTYPE_NAMES:
            array = np.ascontiguousarray(value)
            place = shelf and shelf.put(message.index, array)
            if place is None:
                buffers.append(array)
            dtype = _DTYPE_NAMES[value.dtype]
            return {_TAG: "array", "dtype": dtype, "shape": value.shape, "place": place}
        if (name := type(value).__name__) in _KINDS:
            return {_TAG: name} | {field: getattr(value, field) for field in _KINDS[name][1]}
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"cannot send {value!r:.60} in a message")

    header = msgpack.packb([VERSION, message], default=describe, unicode_errors=_ANY_TEXT)
    return [header, *buffers]


def decode(parts: Sequence[Any], shelf: Shelf | None = None) -> Any:
    """The message in a header and its buffers, which are not copied."""
    buffers = iter(parts)

    def build(fields: dict[str, Any]) -> Any:
        name = fields.pop(_TAG, None)
        if name == "array":
            return _array(buffers, shelf, **fields)
        return fields if name is None else _instance(name, fields)

    try:
        header = memoryview(next(buffers, b""))
        _check_version(header)
        _, message = msgpack.unpackb(header, object_hook=build, unicode_errors=_ANY_TEXT)
        if next(buffers, None) is not None:
            raise ValueError("it has more buffers than arrays")
        if type(message).__name__ not in _KINDS:
            raise ValueError(f"it holds a bare {type(message).__name__}")
    except (ValueError, TypeError) as error:
        raise MessageError(f"malformed message: {error}") from error
    return message


def _check_version(header: memoryview) -> None:
    """Comes first, since another version may have other fields. 0x92 opens a list of two."""
    if len(header) < 2 or header[0] != 0x92:
        raise ValueError("it has no header")
    if header[1] != VERSION:
        raise ValueError(f"it has format version {header[1]}, and this program reads {VERSION}")


def _instance(name: str, fields: dict[str, Any]) -> Any:
    if name not in _KINDS:
        raise ValueError(f"unknown type {name!r}")
    kind, types = _KINDS[name]
    if fields.keys() != types.keys():
        raise ValueError(f"{name} has the fields {list(types)}, not {list(fields)}")
    for field, value in fields.items():
        if not isinstance(value, types[field]):
            raise ValueError(f"{name}.{field} cannot be {type(value).__name__}")
    return kind(**fields)


def _array(
    buffers: Iterator[Any], shelf: Shelf | None, dtype: str, shape: list[int], place: Any
) -> np.ndarray:
    if dtype not in _DTYPES:
        raise ValueError(f"arrays cannot have dtype {dtype!r}")
    if min(shape, default=0) < 0:
        raise ValueError(f"arrays cannot have shape {shape}")
    buffer = next(buffers, None) if place is None else shelf and shelf.take(*place)
    if buffer is None:
        raise ValueError("an array came without its bytes")
    array = np.frombuffer(buffer, _DTYPES[dtype]).reshape(shape)
    # ZeroMQ packs small buffers side by side, and compiled kernels assume alignment.
    return array if array.flags.aligned else array.copy()
