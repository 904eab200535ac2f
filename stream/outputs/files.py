"""Writing that leaves nothing half done, and fails in one line."""

import errno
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


def write_whole(path: Path, data: bytes) -> None:
    """The file appears complete or not at all."""
    partial = path.with_name(PARTIAL)
    with writing(path):
        try:
            partial.write_bytes(data)
            partial.replace(path)
        except OSError:
            partial.unlink(missing_ok=True)
            raise
