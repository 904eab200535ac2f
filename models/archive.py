"""Versioned `.npz` files, checked as they are read."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib.npyio import NpzFile

from ..stream.errors import InputError

MAX_BYTES = 1 << 28  # unpacked

_DAMAGE = (
    *(OSError, EOFError, KeyError, ValueError, MemoryError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
    *(SyntaxError, TokenError, TypeError),  # NumPy reads an array's header as Python
)


def write_archive(path: Path | str, version: int, arrays: dict[str, np.ndarray]) -> None:
    with Path(path).open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, format=np.array(version), **arrays)


@contextmanager
def read_archive(path: Path | str, version: int, what: str) -> Iterator[NpzFile]:
    """The open file. Damage, or a ValueError from the caller's checks, becomes an InputError."""
    try:
        with Path(path).open("rb") as raw, NpzFile(raw) as file:
            if sum(member.file_size for member in zipfile.ZipFile(raw).infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MB")
            if not np.array_equal(file["format"], version):
                raise ValueError(f"its format is not {version}")
            yield file
    except _DAMAGE as error:
        raise InputError(f"{path} is not a usable {what}: {error}") from error


def checked(
    file: NpzFile,
    name: str,
    dtype: type,
    shape: tuple[int | None, ...],
    below: np.ndarray | int | None = None,
) -> np.ndarray:
    """One finite array of this type and shape, in which None stands for any length."""
    array = np.asarray(file[name])
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if array.dtype != dtype or not fits:
        raise ValueError(f"{name} is {array.dtype} {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    if below is not None and (array >= below).any():
        raise ValueError(f"{name} is out of range")
    return array
