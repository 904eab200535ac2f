"""What a station's operator lets a launcher use."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...nodes.job import STREET, Clip
from ...nodes.stages import Choice
from ...stream.errors import InputError
from ...stream.outputs.resume import fingerprint
from ...stream.private import private_folder
from ...stream.video.address import without_secrets
from ..plan import Plan
from .places import Place


def name_of(clip: Clip) -> str:
    """The source as a launcher names it. A URL's user and password are the station's own."""
    return re.sub(r"://[^/]*@", "://", clip.address.target) if clip.address else clip.path


class Offer:
    def __init__(self, plan: Plan, place: Place, sources: Sequence[str], out: Path | None) -> None:
        self.place, self.nodes, self.model, self._plan = place, place.nodes, plan.model.folder, plan
        self._out = out and out.resolve()
        self._live: dict[str, Clip] = {}  # by the name that a launcher sends
        self._paths: list[Path] = []
        for clip in map(Clip, sources):
            if clip.address:
                self._live[name_of(clip)] = clip
            elif os.path.exists(clip.path):  # noqa: PTH110 (a long name is no error here)
                self._paths.append(Path(clip.path).resolve())
            else:
                raise InputError(f"cannot offer {clip.path}: no such file or folder")
        self._street: Path | None = None

    def close(self) -> None:
        if self._street:
            shutil.rmtree(self._street.parent, ignore_errors=True)

    def check(self, choices: dict[str, Choice], model: str) -> None:
        if set(choices) != set(self.nodes):
            served = " and ".join(self.nodes)
            raise InputError(f"its own preset puts {served} at that address: use the same file")
        if self.nodes != ("reader",) and model != fingerprint(self.model):
            raise InputError(
                f"its model, {self.model}, differs from this run's: give both the same"
            )
        for node, choice in choices.items():
            if choice.model != (own := self._plan.choices[node].model):
                raise InputError(f"it was started with {node}.model {own}, not {choice.model}")

    def settings(self, node: str) -> dict[str, Any]:
        """The operator's own."""
        return self._plan.choices[node].settings

    def source(self, asked: str) -> str:
        """What to open for a launcher's name for a source."""
        if asked == STREET and "reader" in self.nodes:
            return self._drawn_street()
        if asked in self._live:
            return self._live[asked].path
        if len(titled := [clip for clip in self._live.values() if clip.title == asked]) == 1:
            return titled[0].path  # so a token in its query need not leave this host
        real = Path(os.path.realpath(asked))
        if any(map(real.is_relative_to, self._paths)) and not Clip(asked).address:
            return str(Path(asked).absolute())
        if (title := without_secrets(asked)) in {clip.title for clip in self._live.values()}:
            raise InputError(f"it offers {title} with another query or password: give the same")
        offered = ", ".join([*(clip.title for clip in self._live.values()), *map(str, self._paths)])
        raise InputError(f"no --source there offers {title}: it has {offered}")

    def folder(self, asked: str) -> Path:
        """The output folder that a launcher's --out names."""
        if self._out is None:
            raise InputError("it may write nothing: start it with --out DIR")
        folder = Path(os.path.realpath(self._out / asked))
        if not folder.is_relative_to(self._out):
            raise InputError(f"it writes only in {self._out}: give --out a folder inside that")
        return folder

    def _drawn_street(self) -> str:
        from ..demo import write_street

        if not (self._street and self._street.exists()):
            self._street = write_street(private_folder())
        return str(self._street)
