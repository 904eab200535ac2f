"""Frames that come at their own pace, of which only the newest is worth labelling."""

import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..control import Waiting
from .decoded import Decoded

LULL_SECONDS = 0.25


class Newest:
    """Drains a source on a thread. Iterating gives no frame twice, and Waiting while none comes."""

    def __init__(self, frames: Iterable[Decoded | Waiting]) -> None:
        self._changed = threading.Condition()
        self._frame: Decoded | None = None
        self._lull = Waiting()
        self._ended = False
        self._error: Exception | None = None
        threading.Thread(target=self._drain, args=[frames], daemon=True).start()

    def __iter__(self) -> Iterator[Decoded | Waiting]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frame or self._ended, LULL_SECONDS)
                frame, self._frame = self._frame, None
                if frame is None and self._ended:
                    break
            yield frame or self._lull
        if self._error:
            raise self._error

    def _drain(self, frames: Iterable[Decoded | Waiting]) -> None:
        try:
            for item in frames:
                with self._changed:
                    if isinstance(item, Waiting):
                        self._lull = item
                    else:
                        self._frame, self._lull = item, Waiting()
                        self._changed.notify()
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()


def paced(frames: Iterable[Decoded], began: float | None = None) -> Iterator[Decoded | Waiting]:
    """A file as if it were live. It plays from the first request, or has played since `began`."""

    def play(began: float) -> Iterator[Decoded]:
        for decoded in frames:
            due = began + decoded.time
            if due + decoded.duration > joined:
                time.sleep(max(due - time.monotonic(), 0))
                yield replace(decoded, arrived=due)

    frames = iter(frames)
    # Skipped frames are counted from the first that is taken, so that one must not be missed.
    first = next(frames, None) if began is None else None
    joined = time.monotonic()
    rest = Newest(play(joined - first.time if first else began or 0))
    if first:
        yield replace(first, arrived=joined)
    yield from rest
