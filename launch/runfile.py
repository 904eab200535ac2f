"""What run.json says, and keeping it up to date so that it always tells how far a run got."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, Self

from ..models.folder import BUNDLED, Model
from ..nodes.job import Clip
from ..stream.errors import DiskError
from ..stream.outputs.folder import Run
from .plan import Plan

RENEW_SECONDS = 1.0


def describe(
    plan: Plan,
    clip: Clip,
    title: str,
    outputs: tuple[str, ...],
    settings: dict[str, dict[str, Any]],
    fingerprints: dict[str, str],
    **counts: Any,
) -> Run:
    """`settings` are the stages' own, in full and by node. `counts` are Run's other fields."""
    chosen = ("start", "end", "every", "fps", "frames", "duration", "size", "live")
    frames = {name: getattr(clip, name) for name in chosen}
    visualiser = {"model": plan.choices["visualiser"].model, "save": sorted(outputs)}
    return Run(
        version=version("scenelabel"),
        source=os.fsencode(title).decode(errors="replace"),
        settings={"preset": plan.preset} | frames | settings | {"visualiser": visualiser},
        model=describe_model(plan.model),
        classes=plan.model.classes,
        fingerprints=fingerprints,
        **counts,
    )


def describe_model(model: Model) -> dict[str, Any]:
    return {
        "folder": model.folder,
        "bundled": model.folder == BUNDLED,
        "parts": model.manifest.parts,
    }


class RunFile:
    """Written on entering and on leaving. A run that fails is never complete."""

    def __init__(self, write: Callable[[Run], None], describe: Callable[[], Run]) -> None:
        self._save, self._describe, self._due = write, describe, 0.0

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
        self._save(run)
