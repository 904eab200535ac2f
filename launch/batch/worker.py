"""A worker: it loads the models once, and then performs one task after another."""

import os
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...models.folder import BUNDLED, Model
from ...nodes.loading import loading
from ...stream.errors import DiskError, InputError
from ...stream.outputs.names import is_recorded
from ...stream.outputs.resume import fingerprint
from ..chain import Chain
from ..plan import Plan
from . import shares
from .cuts import survey
from .joining import join
from .tasks import Describe, Described, Failure, Join, Label, Number, Reply, Setup, Survey, Task


class UnfitError(InputError):
    """The batch cannot go on with this worker."""


class BatchWorker:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._unfit = setup, None
        try:
            with loading():
                self._load()
        except Exception as error:
            self._unfit = _failure(error, fatal=True)

    def perform(self, task: Task, beat: Callable[[int], None]) -> Reply:
        """`beat` is called often, with the number of frames that have been labelled since."""
        try:
            return self._unfit or self._perform(task, beat)
        except Exception as error:
            return _failure(error, fatal=isinstance(error, DiskError | UnfitError))

    def _load(self) -> None:
        setup = self._setup
        with suppress(OSError):  # another host may lack it, which only a relative path minds
            os.chdir(setup.folder)
        self._model = Model.open(setup.model or BUNDLED)
        if fingerprint(self._model.folder) != setup.fingerprint:
            raise UnfitError(f"{_this_worker()} has another model in {self._model.folder}")
        plan = Plan(setup.preset, self._model, {choice.node: choice for choice in setup.choices})
        plan.choices["visualiser"].load()
        # 0 threads suits the cores at hand, and a worker has one.
        unary = plan.choices["unary"]
        suited = getattr(unary.load()[1], "threads", None) == 0
        if suited:
            plan.choices["unary"] = replace(unary, settings=unary.settings | {"threads": 1})
        self._chain = Chain(plan)
        self._chain.settings["unary"] |= {"threads": 0} if suited else {}

    def _perform(self, task: Task, beat: Callable[[int], None]) -> Reply:
        setup = self._setup
        match task:
            case Describe():
                return Described(self._chain.settings)
            case Survey(source):
                self._check_source(source)
                return survey(Path(source), setup.every, whole=is_recorded(setup.outputs))
            case Label():
                self._check_source(task.source, task.fingerprint)
                _check_folder(Path(task.out).parent)
                labelled = shares.label(task, setup, self._model, self._chain, beat)
                if labelled.damage:  # which is final, unlike a card that was pulled out
                    self._check_source(task.source, task.fingerprint)
                return labelled
            case Number():
                self._check_source(task.source, task.fingerprint)
                _check_folder(Path(task.draft))
                return shares.number(task, setup, self._model, beat)
            case Join():
                for part in task.parts:
                    _check_folder(Path(part))
                return join(task, self._model, beat)

    def _check_source(self, source: str, digest: str | None = None) -> None:
        """A drive cannot skip a sound file, whose tracks the next one would lose."""
        error = UnfitError if self._setup.drive else InputError
        if not Path(source).exists():
            raise error(f"{_this_worker()} cannot see {source}")
        if digest and fingerprint(Path(source)) != digest:
            raise error(f"{source} has changed, or is another file for {_this_worker()}")


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        advice = "every worker needs the output folder at the same path"
        raise UnfitError(f"{_this_worker()} cannot see {folder}: {advice}")


def _this_worker() -> str:
    return f"the worker on {socket.gethostname()}"


def _failure(error: Exception, fatal: bool) -> Failure:
    if isinstance(error, InputError):
        return Failure(str(error), "input", fatal)
    cause = str(error) if isinstance(error, DiskError) else f"{type(error).__name__}: {error}"
    return Failure(cause, "fault", fatal, "".join(traceback.format_exception(error)))
