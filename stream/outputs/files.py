"""Writing that leaves nothing half done, and fails in one line."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DiskError, InputError

PARTIAL = ".scenelabel-partial"
_DISK_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO}


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = DiskError if error.errno in _DISK_FAULTS else InputError
        raise kind(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def whole(path: Path, shared: bool = False) -> Iterator[Path]:
    """A file to write in place of `path`, which then appears complete or not at all.

    It has one name, so that the next write clears what a kill left, unless the folder is `shared`
    with other writers.
    """
    partial = path.with_name(f"{PARTIAL}-{os.urandom(8).hex()}" if shared else PARTIAL)
    with writing(path):
        try:
            yield partial
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


def write_whole(path: Path, data: bytes) -> None:
    with whole(path) as partial:
        partial.write_bytes(data)
