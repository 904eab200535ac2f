"""Where a report goes. It replaces nothing but another report, and that only when told to."""

import os
import re
from itertools import count, filterfalse
from pathlib import Path

from ...stream.errors import InputError
from ...stream.outputs.files import whole, writing
from .report import MARK


def refuse_other_file(path: Path) -> None:
    with writing(path):
        if not path.exists():
            return
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(MARK)) in (MARK.encode(), b""):
                    return
    raise InputError(f"{path} exists and is not a report: give --report another name")


def write(path: Path, page: str) -> Path:
    refuse_other_file(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with whole(path, shared=True) as partial:
        partial.write_bytes(page.encode(errors="replace"))
    return path


def new_path(title: str) -> Path:
    """In the current folder, as TITLE-report.html or else TITLE-2-report.html and so on."""
    stem = "-".join(re.findall(r"\w+", title))[-50:]
    names = (f"{stem}{f'-{number}' * (number > 1)}-report.html" for number in count(1))
    return Path(next(filterfalse(os.path.lexists, names)))
