"""Temporary folders that only this user can enter."""

import os
import stat
import tempfile
from pathlib import Path

# A socket's whole path must fit in 104 bytes on macOS, and 108 on Linux.
_LONGEST_TEMP_PATH = 48


def private_folder() -> Path:
    """A new folder, for one run's sockets."""
    return Path(tempfile.mkdtemp(prefix="scenelabel-", dir=_short_temp()))


def user_folder() -> Path:
    """The folder that all this user's runs share. Its name is no secret, so it is checked."""
    folder = Path(_short_temp(), f"scenelabel-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o77:
        raise PermissionError(f"{folder} is not private to this user")
    return folder


def _short_temp() -> str:
    temp = tempfile.gettempdir()
    return temp if len(os.fsencode(temp)) <= _LONGEST_TEMP_PATH else "/tmp"
