import json
import os
import subprocess
import sys
import time
from pathlib import Path

import av
import psutil
import pytest
from PIL import Image

from scenelabel.models.datasets.street import Street

PATIENCE = 280  # seconds: the first run compiles every kernel
STALL = """
if node == 'reader':
    import os, time
    from scenelabel.nodes.reader import Reader
    def stall(self, decoded, step=Reader.step):
        while decoded.number == {number} and not os.path.exists({until!r}):
            time.sleep(0.01)
        return step(self, decoded)
    Reader.step = stall
"""
ENDLESS = """
if node == 'reader':
    from scenelabel.nodes.job import Clip
    Clip.__post_init__ = lambda self: vars(self).update(loop_to=10**9)
"""


@pytest.fixture(scope="session")
def start():
    """Starts the installed command as a shell would: in a process group of its own."""
    started = []

    def start(*words, before=(), **options):
        command = [*before, Path(sys.executable).with_name("scenelabel"), *map(str, words)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, process_group=0, **pipes | options))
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
        lines = (error or "").splitlines()
        return out, [line for line in lines if not line.startswith("Compiling")]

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


@pytest.fixture(scope="session")
def drive(street, tmp_path_factory):
    """Ten seconds of small video: the street, to and fro."""
    path = tmp_path_factory.mktemp("drive") / "drive.mp4"
    images = [Image.open(file).resize((320, 180)) for file in sorted(street.glob("test/*"))]
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast", "g": "15"})
        stream.width, stream.height = 320, 180
        for number in range(300):
            image = images[abs((number + 21) % 42 - 21)]
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="session")
def customised(tmp_path_factory):
    """An environment in which each of the command's processes first runs some code."""

    def customised(code):
        folder = tmp_path_factory.mktemp("site")
        (folder / "sitecustomize.py").write_text("import sys\nnode = sys.orig_argv[-1]\n" + code)
        path = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        return os.environ | {"PYTHONPATH": os.pathsep.join(path)}

    return customised


@pytest.fixture(scope="session")
def endless(customised):
    """An environment in which a file never ends, as with a camera."""
    return lambda code="": customised(ENDLESS + code)


@pytest.fixture(scope="session")
def stalled(customised):
    """An environment in which a run cannot end before the test acts.

    Its reader waits at the frame with this number, until a file appears if one is named.
    """

    def stalled(number, until=""):
        return customised(STALL.format(number=number, until=str(until)))

    return stalled


class Watched:
    """A running command and its output folder."""

    def __init__(self, launcher, out):
        self.launcher, self.out = launcher, out

    @property
    def nodes(self):
        return {node.cmdline()[-1]: node for node in psutil.Process(self.launcher.pid).children()}

    @property
    def record(self):
        return json.loads((self.out / "run.json").read_text())

    @property
    def lines(self):
        path = self.out / "objects.jsonl"
        text = path.read_text() if path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    @property
    def overlay_times(self):
        with av.open(self.out / "overlay.mp4") as video:
            return [frame.time for frame in video.decode()]

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.launcher.poll() is None or condition(), self.launcher.communicate()
            assert time.monotonic() < deadline
            time.sleep(0.03)

    def wait_for_lines(self, count):
        self.wait_for(lambda: len(self.lines) >= count)


@pytest.fixture(scope="session")
def watched(start):
    def watched(source, out, *words, **options):
        return Watched(start("label", source, "--out", out, *words, **options), out)

    return watched
