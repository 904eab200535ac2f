"""Building and calling a stage, in a node's process or in the caller's own."""

import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ..models.folder import Model
from ..stream.errors import InputError
from ..stream.seam import Seam
from .graph import GRAPH


@dataclass(frozen=True)
class Choice:
    """Which model a node runs, and the settings that differ from that model's defaults."""

    node: str
    model: str
    settings: dict[str, Any]

    @property
    def listens(self) -> tuple[str, ...]:
        return GRAPH[self.node].models[self.model].listens

    def load(self) -> tuple[Any, Any]:
        """The stage's class and its checked settings."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        module, name = GRAPH[self.node].models[self.model].name.split(".")
        kind = getattr(importlib.import_module(f".{module}", __package__), name)
        return kind, _checked(self, kind.Settings)


class Worker:
    """Any stage, behind one interface."""

    def __init__(self, choice: Choice, model: Model) -> None:
        kind, settings = choice.load()
        self._stage = kind(settings, model)
        used = getattr(self._stage, "settings", settings)  # the model may have filled some in
        self.settings = {"model": choice.model} | msgspec.to_builtins(used, enc_hook=os.fspath)
        self.closes = hasattr(self._stage, "close")
        self._outputs = GRAPH[choice.node].publishes

    def warm_up(self) -> None:
        if hasattr(self._stage, "warm_up"):
            self._stage.warm_up()

    def resume(self, seam: Seam) -> None:
        if hasattr(self._stage, "resume"):
            self._stage.resume(seam)

    def forget(self) -> None:
        if hasattr(self._stage, "forget"):
            self._stage.forget()

    def step(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The stage's messages by topic."""
        result = self._stage.step(**inputs)
        results = result if len(self._outputs) > 1 else [result]
        return dict(zip(self._outputs, results, strict=True))

    def close(self) -> None:
        if self.closes:
            self._stage.close()


def _checked(choice: Choice, kind: type[msgspec.Struct]) -> Any:
    known = ["model", *kind.__struct_fields__]
    for key in choice.settings:
        if key not in known:
            raise InputError(f"no setting {choice.node}.{key}: choose from {', '.join(known)}")
    try:
        # Not strict, since the command line gives numbers as text.
        return msgspec.convert(choice.settings, kind, strict=False, dec_hook=_path)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).replace("`", "").partition(" - at $")
        raise InputError(f"bad setting {choice.node}{where}: {problem}") from error


def _path(_: type, value: Any) -> Path:
    return Path(value)
