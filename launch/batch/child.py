"""A local worker's process: the setup and then tasks on standard input, replies on standard output.

It lives until that pipe closes, which happens however the batch ends.
"""

import os
import sys
import threading
import time
from queue import SimpleQueue

from .tasks import Beat, Reply, Setup, Task, from_line, to_line

BEAT_SECONDS = 0.25


def main() -> None:
    replies, lines = os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes]()
    os.dup2(2, 1)  # a library may print
    untold, due = 0, 0.0

    def listen() -> None:
        for line in sys.stdin.buffer:
            if line.endswith(b"\n"):
                lines.put(line)
        os._exit(0)

    def tell(reply: Reply) -> None:
        try:
            replies.write(to_line(reply))
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    def beat(frames: int) -> None:
        nonlocal untold, due
        untold += frames
        if time.monotonic() >= due:
            tell(Beat(untold))
            untold, due = 0, time.monotonic() + BEAT_SECONDS

    threading.Thread(target=listen, daemon=True).start()
    from .worker import BatchWorker

    worker = BatchWorker(from_line(lines.get(), Setup))
    while True:
        task = from_line(lines.get(), Task)
        untold, due = 0, 0.0
        beat(0)
        tell(worker.perform(task, beat))


if __name__ == "__main__":
    main()
