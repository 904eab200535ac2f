"""A model's folder while it is trained.

Parts are made in `unfinished/model/`, and move up only when all are done. So a kill leaves any
earlier model as it was, and nothing half made can be taken for a model. For the move, that folder
is renamed `done/`, from which the next training completes it if need be.
"""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock, Timeout

from ...stream.errors import InputError
from ...stream.outputs.files import write_whole, writing
from ..folder import MANIFEST, UNFINISHED, Manifest, Model, Provenance
from ..labelclass import LabelClass
from . import guesses

LOCK, TRASH, RECORD, DONE = ".lock", ".finished", "training.json", "done"
_ARCHIVES = "blobs", "forest", "teacher", "student", "textons", "paper-forest", "hog"
FILES = {part: [f"{part}.npz"] for part in (*_ARCHIVES, "hough-detector")} | {
    "graphs": ["context.onnx", "detail.onnx"],
    "crf": ["crf.json"],
}


class Job(msgspec.Struct, frozen=True):
    """All that must be the same for a training to go on. Files are known by their digests."""

    classes: list[LabelClass]
    frames: str
    options: dict[str, str | None]
    parts: list[str]
    keeps: bool  # the folder's other parts

    def change_from(self, earlier: "Job") -> str:
        options = (name for name, one in self.options.items() if earlier.options.get(name) != one)
        if self.classes != earlier.classes:
            return "other classes"
        if self.frames != earlier.frames:
            return "other frames or labels"
        return f"another {next(options, '--only or --overwrite')}"


class _Record(msgspec.Struct, frozen=True):
    format: Literal[1]
    job: Job
    spent: float  # seconds, up to the last thing saved


def finished_model(out: Path) -> Model | None:
    """The model in a folder that training may write to, if it holds one."""
    if (out / MANIFEST).exists():
        return Model.open(out)
    if out.is_file() or (any(out.glob("[!.]*")) and not _is_ours(out / UNFINISHED)):
        raise InputError(f"{out} is neither empty nor a trained model's folder")
    return None


def recover(out: Path) -> bool:
    """Complete a training that stopped while it moved its parts up. Returns whether one had."""
    if stopped := (out / UNFINISHED / DONE).is_dir() and (out / UNFINISHED / RECORD).exists():
        with locked(out):
            _move_up(out)
    return stopped


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The system lifts the lock when its process ends, however it ends."""
    lock = FileLock(out / LOCK, blocking=False)
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another training is at work in {out}") from None
    try:
        yield
        (out / LOCK).unlink(missing_ok=True)
    finally:
        lock.release()


class Workshop:
    def __init__(self, out: Path, job: Job, overwrite: bool, began: float) -> None:
        """Hold the lock first. `began` is when the command did, by `time.monotonic`."""
        self.out, self.work, self._job = out, out / UNFINISHED, job
        earlier = self._earlier(overwrite)
        self.resumed = earlier is not None
        self.began = began - (earlier.spent if earlier else 0)  # as if it had never stopped
        self.folder = self.work / "model"
        self.work.mkdir(exist_ok=True)
        self.note_time()
        if not (self.folder / MANIFEST).exists():
            self.folder.mkdir(exist_ok=True)
            kept = Model.open(out).manifest.parts if job.keeps else {}
            kept = {part: made for part, made in kept.items() if part not in job.parts}
            for name in _files(kept):
                if (out / name).exists():  # a user may have deleted what they do not need
                    write_whole(self.folder / name, (out / name).read_bytes())
            _save(self.folder, Manifest(1, job.classes, kept))

    @property
    def model(self) -> Model:
        """The parts that are done."""
        return Model.open(self.folder)

    def note_time(self) -> None:
        record = _Record(1, self._job, time.monotonic() - self.began)
        write_whole(self.work / RECORD, msgspec.json.encode(record))

    def add(self, part: str, provenance: Provenance) -> None:
        manifest = self.model.manifest
        manifest.parts[part] = provenance
        _save(self.folder, manifest)
        self.note_time()

    def publish(self) -> None:
        self.folder.rename(self.work / DONE)
        _move_up(self.out)

    def _earlier(self, overwrite: bool) -> _Record | None:
        """The record of the same training. Another is cleared away, if that is allowed."""
        if not self.work.exists():
            return None
        if not _is_ours(self.work):
            raise InputError(f"{self.work} is in the way: training keeps its own files there")
        if not (self.work / RECORD).exists():
            return None
        try:
            record = msgspec.json.decode((self.work / RECORD).read_bytes(), type=_Record)
            if record.job == self._job:
                return record
            change = self._job.change_from(record.job)
        except msgspec.DecodeError:
            change = "a damaged record"
        if not overwrite:
            raise InputError(
                f"the unfinished training in {self.out} has {change}: "
                "repeat its command, or start again with --overwrite"
            )
        if not (self.out / MANIFEST).exists():
            guesses.discard(self.out)
        _clear(self.out)
        return None


def _move_up(out: Path) -> None:
    """It may be repeated. While the folder holds parts of two models, it has no manifest."""
    done = out / UNFINISHED / DONE
    if (done / MANIFEST).exists():
        parts = Model.open(done).manifest.parts.keys()
        old = Model.open(out).manifest.parts if (out / MANIFEST).exists() else {}
        if "masks" in old.keys() - parts:
            guesses.discard(out)
        for name in (*_files(old.keys() - parts), MANIFEST):
            (out / name).unlink(missing_ok=True)
        for name in (*_files(parts), MANIFEST):
            if (done / name).exists():
                (done / name).replace(out / name)
    _clear(out)


def _clear(out: Path) -> None:
    """The work is renamed first, so that no run finds half of it."""
    shutil.rmtree(out / TRASH, ignore_errors=True)
    shutil.rmtree((out / UNFINISHED).rename(out / TRASH))


def _is_ours(work: Path) -> bool:
    return work.is_dir() and ((work / RECORD).exists() or not any(work.glob("[!.]*")))


def _files(parts: Iterable[str]) -> list[str]:
    return [name for part in parts for name in FILES.get(part, ())]


def _save(folder: Path, manifest: Manifest) -> None:
    write_whole(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
