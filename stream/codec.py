"""The wire format: a msgpack header, then one raw buffer for each array.

The header is `[VERSION, message]`. A dataclass is a map of its fields with its name under "$".
An array is such a map too, with its dtype and shape. Its bytes are the next buffer.
"""

import dataclasses
import math
import typing
from collections.abc import Iterator, Sequence
from typing import Any

import msgpack
import numpy as np

from . import control, messages

VERSION = 1

_TAG = "$"
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIqQefd"}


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


def encode(message: Any) -> list[Any]:
    """The header, followed by the message's own arrays: contiguous ones are not copied."""
    buffers = []

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.str in _DTYPES:
            buffers.append(np.ascontiguousarray(value))
            return {_TAG: "array", "dtype": value.dtype.str, "shape": value.shape}
        if isinstance(value, np.generic):
            return value.item()
        name = type(value).__name__
        if name not in _KINDS:
            raise TypeError(f"cannot send {value!r:.60} in a message")
        return {_TAG: name} | {field: getattr(value, field) for field in _KINDS[name][1]}

    # File names need not be valid Unicode.
    header = msgpack.packb([VERSION, message], default=describe, unicode_errors="surrogateescape")
    return [header, *buffers]


def decode(parts: Sequence[Any]) -> Any:
    """The message in these buffers. Its arrays are views of them."""
    buffers = iter(parts)
    try:
        header = memoryview(next(buffers, b""))
        _check_version(header)
        _, message = msgpack.unpackb(
            header,
            object_hook=lambda fields: _build(fields, buffers),
            unicode_errors="surrogateescape",
        )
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


def _build(fields: dict[str, Any], buffers: Iterator[Any]) -> Any:
    name = fields.pop(_TAG, None)
    if name is None:
        return fields
    if name == "array":
        return _array(next(buffers, None), **fields)
    if name not in _KINDS:
        raise ValueError(f"unknown type {name!r}")
    kind, types = _KINDS[name]
    if fields.keys() != types.keys():
        raise ValueError(f"{name} has the fields {list(types)}, not {list(fields)}")
    for field, value in fields.items():
        if not isinstance(value, types[field]):
            raise ValueError(f"{name}.{field} cannot be {type(value).__name__}")
    return kind(**fields)


def _array(buffer: Any, dtype: str, shape: list[int]) -> np.ndarray:
    if dtype not in _DTYPES:
        raise ValueError(f"arrays cannot have dtype {dtype!r}")
    if buffer is None:
        raise ValueError("it has more arrays than buffers")
    if not all(type(side) is int and side >= 0 for side in shape):
        raise ValueError(f"arrays cannot have shape {shape}")
    array = np.frombuffer(buffer, _DTYPES[dtype])
    if array.size != math.prod(shape):
        raise ValueError(f"an array of shape {shape} came with {array.size} values")
    # ZeroMQ packs small buffers side by side, and compiled kernels assume alignment.
    return (array if array.flags.aligned else array.copy()).reshape(shape)
