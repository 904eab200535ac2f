"""`--save recording`. The launcher writes it, so one file outlasts a live run's restarts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ...stream.errors import DiskError
from ...stream.outputs.folder import Run
from ...stream.outputs.names import RECORDING
from ...stream.recording.schema import SCENE, UPSTREAM, Class, Ending, Header, Standing
from ...stream.recording.writer import Recorder
from ..progress import Running


class RecordingOutput:
    def __init__(self, outputs: tuple[str, ...]) -> None:
        self._upstream = "messages" in outputs
        upstream = UPSTREAM if self._upstream else ()
        self.listens: tuple[str, ...] = ("picture.time", "picture.footage", *upstream, SCENE)

    @contextmanager
    def open(self, out: Path, run: Run, pipeline: Running) -> Iterator[None]:
        header = Header(
            version=run.version,
            source=run.source,
            settings=run.settings,
            model=run.model | ({"folder": None} if run.model.get("bundled") is True else {}),
            fingerprint=run.fingerprints["model"],
            classes=[Class(label.name, label.colour, label.thing) for label in run.classes],
            upstream=self._upstream,
        )
        self._recorder = Recorder(out / RECORDING, header)
        try:
            yield
        except BaseException:
            with suppress(DiskError):  # the first cause is the one to tell
                self._recorder.close(Ending(False, pipeline.dropped))
            raise
        self._recorder.close(Ending(pipeline.complete, pipeline.dropped))

    def show(self, parts: dict[str, Any], pipeline: Running) -> None:
        standing = Standing(pipeline.restarts, pipeline.earlier_tracks, pipeline.dropped)
        self._recorder.write(parts, standing)
