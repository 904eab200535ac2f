"""Keeping run.json up to date, so that it always tells how far a run got."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from ..stream.errors import DiskError
from ..stream.outputs.folder import Run, write_run

RENEW_SECONDS = 1.0


class RunFile:
    """Written on entering and on leaving. A run that fails is never complete."""

    def __init__(self, out: Path, describe: Callable[[], Run]) -> None:
        self._out, self._describe, self._due = out, describe, 0.0

    def __enter__(self) -> Self:
        self.renew()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with suppress(*[DiskError] if failure else []):  # the first cause is the one to tell
            self._write(ended=failure is None)

    def renew(self) -> None:
        """Call as often as you like."""
        if time.monotonic() >= self._due:
            self._write(ended=False)
            self._due = time.monotonic() + RENEW_SECONDS

    def _write(self, ended: bool) -> None:
        run = self._describe()
        run.complete &= ended
        write_run(self._out, run)
