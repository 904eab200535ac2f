"""What a batch needs of its workers, wherever they are."""

from typing import Protocol

from .tasks import Reply, Task

LOADING_SECONDS = 900.0  # for a worker's first task, before which it may have kernels to compile
# How long a worker may be silent at each attempt. A task that is only slow gets its time.
PATIENCE = (60.0, 240.0, 960.0)


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many tasks may be under way."""
        ...

    def submit(self, ticket: int, task: Task, patience: float) -> None: ...

    def wait(self) -> list[tuple[int, Reply]]:
        """The replies of the next second or less. Each task ends in one that is no `Beat`."""
        ...

    def close(self) -> None: ...
