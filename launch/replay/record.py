"""`--save recording`. The launcher writes it, so one file outlasts a live run's restarts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...stream.errors import DiskError, InputError
from ...stream.outputs.folder import Run
from ...stream.outputs.names import RECORDING
from ...stream.recording.reader import Entry, Recording
from ...stream.recording.schema import SCENE, UPSTREAM, Class, Ending, Header, Standing
from ...stream.recording.writer import Recorder
from ..progress import Running


class RecordingOutput:
    def __init__(self, outputs: tuple[str, ...]) -> None:
        self._upstream = "messages" in outputs
        upstream = UPSTREAM if self._upstream else ()
        self.listens: tuple[str, ...] = ("picture.time", "picture.footage", *upstream, SCENE)
        self._earlier_epochs = 0

    @contextmanager
    def open(self, out: Path, run: Run, pipeline: Running, kept: int = 0) -> Iterator[None]:
        """`kept` frames of the recording that is there stay, and a new epoch follows them."""
        header = Header(
            version=run.version,
            source=run.source,
            settings=run.settings,
            model=run.model | ({"folder": None} if run.model.get("bundled") is True else {}),
            fingerprint=run.fingerprints["model"],
            classes=[Class(label.name, label.colour, label.thing) for label in run.classes],
            upstream=self._upstream,
        )
        path = out / RECORDING
        self._recorder = self._continue(path, header, kept) if kept else Recorder(path, header)
        try:
            yield
        except BaseException:
            with suppress(DiskError):  # the first cause is the one to tell
                self._recorder.close(Ending(False, pipeline.dropped))
            raise
        self._recorder.close(Ending(pipeline.complete, pipeline.dropped))

    def show(self, parts: dict[str, Any], pipeline: Running) -> None:
        epoch = self._earlier_epochs + pipeline.restarts
        self._recorder.write(parts, Standing(epoch, pipeline.earlier_tracks, pipeline.dropped))

    def _continue(self, path: Path, header: Header, kept: int) -> Recorder:
        def entries() -> Iterator[Entry]:
            for entry in islice(earlier.entries(), kept):
                self._earlier_epochs = entry.standing.epoch + 1
                yield entry

        with Recording(path) as earlier:
            if earlier.header.upstream != header.upstream:
                raise InputError(f"cannot resume {path}: it is from another run")
            return Recorder(path, header, entries())
