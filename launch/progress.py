"""Following a run from a terminal."""

import signal
import threading
from collections.abc import Generator, Iterator
from typing import Any, Protocol

from tqdm import tqdm

from .pipeline.timings import Timings

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Running(Protocol):
    """A pipeline, or a replay."""

    frames: int | None  # how many to expect
    restarts: int
    complete: bool
    timings: Timings

    @property
    def dropped(self) -> int: ...

    @property
    def earlier_tracks(self) -> int: ...

    def stop(self) -> None: ...

    def __iter__(self) -> Iterator[dict[str, Any]]: ...


def followed(pipeline: Running) -> Generator[dict[str, Any], None, None]:
    """The pipeline's results, behind a progress bar if standard error is a terminal.

    A first Ctrl-C finishes the frames in flight, and a second does not wait for them. Both end
    in KeyboardInterrupt, except that the first is a live run's normal end.
    """

    def stop(*_: object) -> None:
        pipeline.stop()
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.default_int_handler)

    tqdm.set_lock(threading.RLock())  # its own is a named semaphore, which a kill would leak
    handlers = {number: signal.signal(number, stop) for number in _STOP_SIGNALS}
    try:
        yield from tqdm(pipeline, total=pipeline.frames, unit=" frames", leave=False, disable=None)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not pipeline.complete:
        raise KeyboardInterrupt
