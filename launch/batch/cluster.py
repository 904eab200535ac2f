"""Workers on a Ray cluster that is already running."""

import faulthandler
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from ...stream.errors import InputError, needs_extra
from ..errors import RunError
from ..pipeline.processes import ENVIRONMENT
from .pool import LOADING_SECONDS
from .tasks import Failure, Reply, Setup, Task, from_line, to_line

CONNECT_SECONDS, JOIN_SECONDS = 3, 20
PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working folder
    "ORT_DISABLE_TELEMETRY": "1",
}


class RayPool:
    """Ray reuses its processes from task to task, so each loads the models once."""

    def __init__(self, setup: Setup, address: str, most: int | None) -> None:
        os.environ.update(PRIVATE)
        with needs_extra("ray"):
            import ray
        _knock(address)
        self._ray: Any = ray
        self._join(address)
        options = {"num_cpus": 1, "max_retries": 0}  # the batch counts attempts itself
        self._remote = self._ray.remote(**options)(_entry(version("scenelabel")))
        self._setup, self._most = to_line(setup), most
        self._tickets: dict[Any, int] = {}
        self._cores = 1
        self._count_cores()

    @property
    def size(self) -> int:
        return self._most or max(self._cores, 1)

    def submit(self, ticket: int, task: Task, patience: float) -> None:
        self._tickets[self._remote.remote(self._setup, to_line(task), patience)] = ticket

    def wait(self) -> list[tuple[int, Reply]]:
        done, _ = self._ray.wait(list(self._tickets), timeout=1)
        self._count_cores()  # nodes come and go
        return [(self._tickets.pop(one), self._reply(one)) for one in done]

    def close(self) -> None:
        """Ray ends the tasks of a job that has left."""
        self._ray.shutdown()

    def _reply(self, done: Any) -> Reply:
        try:
            answer = self._ray.get(done)
        except self._ray.exceptions.RayError as error:
            return Failure(f"its worker was lost ({type(error).__name__})", "lost")
        if isinstance(answer, str):
            return Failure(answer, "input", fatal=True)
        return from_line(answer, Reply)

    def _count_cores(self) -> None:
        try:
            cores = int(self._ray.cluster_resources().get("CPU", 0))
        except self._ray.exceptions.RayError as error:
            raise RunError("the Ray cluster no longer answers") from error
        if self._cores and not cores:
            print("Waiting for a node with CPUs to join the Ray cluster.", file=sys.stderr)
        self._cores = cores

    def _join(self, address: str) -> None:
        """On a thread, since Ray keeps trying for minutes at a port that is not its own."""
        joined = Future[None]()

        def join() -> None:
            try:
                self._ray.init(
                    address,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    runtime_env={"env_vars": ENVIRONMENT | PRIVATE},
                )
                joined.set_result(None)
            except Exception as error:
                joined.set_exception(error)

        threading.Thread(target=join, daemon=True).start()
        try:
            joined.result(JOIN_SECONDS)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0] or f"no answer in {JOIN_SECONDS} s"
            raise InputError(f"cannot join a Ray cluster at {address}: {cause}") from error


def _knock(address: str) -> None:
    """Refuse what is not the address of something running: given "local", Ray starts a cluster."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--ray takes the head node's HOST:PORT, or auto, not {address!r}")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"no Ray cluster answers at {address}: {cause}") from error


def _entry(ours: str) -> Callable[[bytes, bytes, float], bytes | str]:
    """Ray sends an inner function's code along, so it runs where scenelabel is absent or old."""

    def scenelabel(setup: bytes, task: bytes, patience: float) -> bytes | str:
        import importlib.metadata
        import socket

        theirs = next(iter(importlib.metadata.distributions(name="scenelabel")), None)
        if not theirs or theirs.version != ours:
            has = f"has scenelabel {theirs.version}" if theirs else "lacks scenelabel"
            return f"the Ray worker on {socket.gethostname()} {has}: install {ours} on every node"
        module = importlib.import_module("scenelabel.launch.batch.cluster")
        return module.perform(setup, task, patience)

    return scenelabel


def perform(setup: bytes, task: bytes, patience: float) -> bytes:
    """In one of Ray's processes, which ends itself if it hangs, and so counts as lost."""

    def wind(seconds: float) -> None:
        faulthandler.dump_traceback_later(seconds, file=2, exit=True)

    try:
        wind(LOADING_SECONDS)
        worker = _worker(setup)
        wind(patience)
        return to_line(worker.perform(from_line(task, Task), lambda _: wind(patience)))
    finally:
        faulthandler.cancel_dump_traceback_later()


@lru_cache(maxsize=1)
def _worker(setup: bytes) -> Any:
    from .worker import BatchWorker

    return BatchWorker(from_line(setup, Setup))
