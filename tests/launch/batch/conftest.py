import json
from fractions import Fraction

import av
import numpy as np
import pytest

from scenelabel.models.datasets.street import Street


@pytest.fixture(scope="session")
def film():
    """Writes frames `numbers` of a street that runs to and fro, with B-frames and open GOPs.

    A number that is None is a black frame.
    """
    street = Street(width=256, height=160)
    images = [street.draw(number / 30).image for number in range(12)]

    def film(path, numbers, rate=30, uneven=False, x264="open-gop=1", muxer=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        steps = np.random.default_rng(0).integers(1, 2 + uneven, len(numbers))
        options = {"preset": "veryfast", "g": "8", "x264-params": f"scenecut=0:{x264}"}
        with av.open(path, "w", container_options=muxer or {}) as container:
            stream = container.add_stream("libx264", rate, options)
            stream.width, stream.height, stream.thread_count = 256, 160, 1
            for number, stamp in zip(numbers, np.cumsum(steps) - steps[0], strict=True):
                image = 0 * images[0] if number is None else images[abs((number + 11) % 22 - 11)]
                frame = av.VideoFrame.from_ndarray(image)
                frame.pts, frame.time_base = int(stamp), Fraction(1, rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return film


class Outputs:
    def __init__(self, folder):
        self.folder = folder

    @property
    def run(self):
        return json.loads((self.folder / "run.json").read_text())

    @property
    def lines(self):
        return list(map(json.loads, (self.folder / "objects.jsonl").read_text().splitlines()))

    @property
    def tracks(self):
        return [[one["track"] for one in line["objects"]] for line in self.lines]

    @property
    def files(self):
        """The content of all but run.json, whose timings vary, and the hidden files."""
        paths = {str(path.relative_to(self.folder)): path for path in self.folder.rglob("*")}
        return {
            name: path.read_bytes()
            for name, path in paths.items()
            if path.is_file() and name != "run.json" and not name.startswith(".")
        }


@pytest.fixture(scope="session")
def outputs():
    return Outputs
