"""Starting and ending the nodes' processes."""

import contextlib
import os
import signal
import subprocess
import sys

GRACE_SECONDS = 6.0  # a little more than a node allows itself

# Six processes share the cores, so no library starts a pool unless a stage asks for one.
ONE_THREAD = {
    "NUMBA_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
# Left alone, glibc returns each frame's arrays to the kernel and faults them in again.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# uv installs no bytecode. If none were ever written, each node would parse all of Numba each run.
_CACHE_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
ENVIRONMENT = ONE_THREAD | _KEEP_FREED_MEMORY | _CACHE_BYTECODE


class Processes:
    """Each child holds a pipe from this process, and ends when it closes."""

    def __init__(self) -> None:
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, shelf: int) -> None:
        # -P keeps the user's working folder off the import path. The name is there for `ps`.
        self._children[name] = subprocess.Popen(
            [sys.executable, "-P", "-m", "scenelabel.nodes.runner", name],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=2,  # standard output is for results
            env=os.environ | ENVIRONMENT,
            pass_fds=[shelf],
            process_group=0,  # Ctrl-C is the launcher's to act on
        )

    def brief(self, name: str, job: bytes) -> None:
        _tell(self._children[name], job)

    def first_dead(self) -> str | None:
        """A sentence on a node that has ended. None ends before it is told to."""
        for name, child in self._children.items():
            if (status := child.poll()) is not None:
                if status < 0:
                    return f"the {name} node died: {signal.strsignal(-status)} (signal {-status})"
                return f"the {name} node died: exit status {status}"
        return None

    def stopped(self) -> list[str]:
        """The nodes that a signal or a debugger holds still."""
        import psutil  # only a hang needs it

        held = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
        children = self._children.items()
        return [name for name, child in children if psutil.Process(child.pid).status() in held]

    def end(self) -> None:
        """Ask, wait, kill. Only the last node has files to close, so only it is waited for."""
        try:
            for child in self._children.values():
                _tell(child, b"\n")  # closing is not enough if a fork of ours holds the pipe too
            for child in list(self._children.values())[-1:]:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(GRACE_SECONDS)
        finally:
            for child in self._children.values():
                child.kill()
            for child in self._children.values():
                child.communicate()
            self._children.clear()


def _tell(child: subprocess.Popen[bytes], line: bytes) -> None:
    assert child.stdin is not None
    with contextlib.suppress(BrokenPipeError):  # `first_dead` reports it
        child.stdin.write(line)
