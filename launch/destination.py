"""A run's output folder, which is on the host of its visualiser."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ..stream.errors import InputError
from ..stream.outputs import names
from ..stream.outputs.folder import Run, claim, write_run
from ..stream.outputs.resume import find_seam, read_run
from ..stream.seam import Seam
from .plan import Plan


class Folder:
    """On this host. Leaving it lets other runs in."""

    def __init__(self, path: Path) -> None:
        self.path, self._claims = path, ExitStack()

    def __str__(self) -> str:
        return str(self.path)

    @property
    def in_full(self) -> str:
        return str(self.path.absolute())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._claims.close()

    def refuse_early(self, overwrite: bool, resumable: bool = False) -> None:
        refuse_early(self.path, overwrite, resumable)

    def reopen(self, outputs: tuple[str, ...], source: str) -> tuple[Run | None, Seam | None]:
        """The earlier run in it, if any, and where to go on."""
        if not (self.path / names.RUN).exists():
            return None, None
        self._claims.enter_context(claim(self.path, source=source, keep=True))
        earlier = read_run(self.path)
        return earlier, find_seam(self.path, earlier, outputs)

    def claim(self, overwrite: bool, source: str, reopened: bool) -> None:
        if not reopened:
            self._claims.enter_context(claim(self.path, overwrite, source))

    def write(self, run: Run) -> None:
        write_run(self.path, run)


def folder_for(plan: Plan, out: Path) -> Folder:
    if (place := plan.place_of("visualiser")) is None:
        return Folder(out)
    from .remote.folder import FarFolder

    return FarFolder(out, place)


def refuse_early(out: Path, overwrite: bool, resumable: bool = False) -> None:
    """Spare the user the wait for start-up, after which `claim` has the last word."""
    nearest = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"cannot write {out}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {out}: no permission to write in {nearest}")
    if not overwrite and (out / names.RUN).exists():
        ways = "--overwrite, --resume" if resumable else "--overwrite"
        raise InputError(f"{out} already holds results: use {ways} or another folder")
