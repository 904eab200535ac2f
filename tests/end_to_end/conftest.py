import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from scenelabel.models.datasets.street import Street

PATIENCE = 280  # seconds: the first run compiles every kernel


@pytest.fixture(scope="session")
def start():
    """Starts the installed command as a shell would: in a process group of its own."""
    started = []

    def start(*words, **options):
        command = [Path(sys.executable).with_name("scenelabel"), *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, process_group=0, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="session")
def finish():
    """Waits for a command's status, and gives its output and its lines of complaint."""

    def finish(process, status=0):
        out, error = process.communicate(timeout=PATIENCE)
        assert process.returncode == status, error
        return out, [line for line in error.splitlines() if not line.startswith("Compiling")]

    return finish


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    """A dataset of one split: a drive of 22 drawn frames, more than are in flight on two cores."""
    root = tmp_path_factory.mktemp("street")
    (root / "test").mkdir()
    (root / "testannot").mkdir()
    street = Street(width=750, height=422)
    for number in range(22):
        drawn = street.draw(number / 30)
        Image.fromarray(drawn.image).save(root / f"test/{number:02}.png", compress_level=1)
        Image.fromarray(drawn.labels).save(root / f"testannot/{number:02}.png", compress_level=1)
    return root
