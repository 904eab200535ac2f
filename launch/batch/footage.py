"""The frames of a share."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...stream.errors import InputError
from ...stream.video.decoded import Decoded
from ...stream.video.source import open_source
from .cuts import lead_out
from .tasks import Label, Span


def frames_of(source: str, span: Span, every: int, record: bool = False) -> Iterator[Decoded]:
    for decoded in open_source(source, every=every, first=span.begin, record=record, key=span.key):
        yield decoded
        if span.stop is not None and decoded.number + every >= span.stop:
            return


class Footage:
    """A share's warm-up, and then its own frames up to any damage.

    The stages' time must rise from one file of a drive into the next, so the later one's is
    shifted. `times` has each frame's true one, and whether the frame is kept.
    """

    def __init__(self, task: Label, every: int, record: bool) -> None:
        self._task, self._every, self._record = task, every, record
        self.times: list[tuple[float, bool]] = []
        self.damage: str | None = None

    def __iter__(self) -> Iterator[Decoded]:
        task, shift = self._task, 0.0
        if task.before:
            with suppress(InputError):  # that file's own task reports it
                span = lead_out(Path(task.before), self._every)
                for decoded in frames_of(task.before, span, self._every):
                    self.times.append((decoded.time, False))
                    shift = decoded.time + decoded.duration
                    yield decoded
        try:
            for decoded in frames_of(task.source, task.span, self._every, self._record):
                self.times.append((decoded.time, decoded.number >= task.span.first))
                yield replace(decoded, time=decoded.time + shift)
        except InputError as error:
            self.damage = str(error)
