"""Workers on this machine. One that dies or hangs is replaced, and costs only its own task."""

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil
from loky import cpu_count

from ..pipeline.processes import ENVIRONMENT
from .pool import LOADING_SECONDS
from .tasks import Beat, Failure, Reply, Setup, Task, from_line, to_line

WORKER_BYTES, TORCH_WORKER_BYTES = 700 << 20, 3 << 30
SHARE_BYTES, EAGER_WORKERS = 4 << 20, 8  # about 10 s of 720p; the most for one source
GPU_WORKERS = 4  # each has a context of its own in the GPU's memory
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def worker_count(setup: Setup) -> int:
    """One for each core that affinity and cgroups leave us, as far as memory goes."""
    memory = psutil.virtual_memory().available
    for limit in CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            memory = min(memory, int(Path(limit).read_text()))
    on_gpu = any(choice.settings.get("device") == "cuda" for choice in setup.choices)
    heavy = on_gpu or any(choice.model == "teacher" for choice in setup.choices)
    count = min(cpu_count(), memory // (TORCH_WORKER_BYTES if heavy else WORKER_BYTES))
    return max(min(count, GPU_WORKERS) if on_gpu else count, 1)


class _Child:
    def __init__(self, setup: Setup) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "scenelabel.launch.batch.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ENVIRONMENT,
            process_group=0,  # Ctrl-C is the batch's to act on
        )
        self.ticket: int | None = None  # of its task
        self.patience = self.deadline = 0.0
        self._loaded, self._unread = False, b""
        self._send(setup)

    def fileno(self) -> int:
        assert self.process.stdout
        return self.process.stdout.fileno()

    def give(self, ticket: int, task: Task, patience: float) -> None:
        self.ticket, self.patience = ticket, patience
        self.deadline = time.monotonic() + (patience if self._loaded else LOADING_SECONDS)
        self._send(task)

    def read(self) -> list[Reply] | None:
        """What it has said since, or None if it has died."""
        if not (data := os.read(self.fileno(), 1 << 16)):
            return None
        *lines, self._unread = (self._unread + data).split(b"\n")
        self._loaded, self.deadline = True, time.monotonic() + self.patience
        return [from_line(line, Reply) for line in lines]

    def end(self) -> int:
        """It holds nothing that counts until it has replied, so it need not be asked."""
        self.process.kill()
        self.process.communicate()
        return self.process.returncode

    def _send(self, message: Setup | Task) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `read` finds out
            self.process.stdin.write(to_line(message))
            self.process.stdin.flush()


class LocalPool:
    """Workers start at once as far as the sources' sizes promise work, and others when it comes."""

    def __init__(self, setup: Setup, size: int, source_bytes: Iterable[int]) -> None:
        self._setup, self.size = setup, size
        shares = sum(min(max(one // SHARE_BYTES, 1), EAGER_WORKERS) for one in source_bytes)
        self._children = [_Child(setup) for _ in range(min(size, shares))]

    def submit(self, ticket: int, task: Task, patience: float) -> None:
        if all(child.ticket is not None for child in self._children):
            self._children.append(_Child(self._setup))
        next(one for one in self._children if one.ticket is None).give(ticket, task, patience)

    def wait(self) -> list[tuple[int, Reply]]:
        poll = select.poll()
        for child in self._children:
            poll.register(child, select.POLLIN)
        ready, events = dict(poll.poll(1000)), []
        for child in list(self._children):
            ticket, replies = child.ticket, []
            if child.fileno() in ready:
                replies = child.read()
            elif ticket is not None and time.monotonic() > child.deadline:
                self._remove(child)
                replies = [Failure("its worker hung", "lost")]
            if replies is None:
                status = self._remove(child)
                how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                replies = [Failure(f"its worker died ({how})", "lost")]
            if not all(isinstance(reply, Beat) for reply in replies):
                child.ticket = None
            events += [(ticket, reply) for reply in replies if ticket is not None]
        return events

    def close(self) -> None:
        for child in self._children:
            child.process.kill()
        for child in list(self._children):
            self._remove(child)

    def _remove(self, child: _Child) -> int:
        self._children.remove(child)
        return child.end()
