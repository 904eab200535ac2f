import numpy as np
import pytest

from scenelabel.stream.messages import Detections, Scene
from scenelabel.stream.recording.footage import store_frame
from scenelabel.stream.recording.schema import Class, Ending, Header, Standing
from scenelabel.stream.recording.writer import Recorder

NOTHING = Detections(np.empty((0, 4), np.float32), np.empty(0, np.uint8), np.empty(0, np.float32))


@pytest.fixture
def record(tmp_path):
    """Records frames with blank scenes. Gives the file, and the working images by frame number."""

    def record(frames, size=(48, 32), close=True):
        path, images = tmp_path / "recording.mcap", {}
        classes = [Class("road", (0, 0, 0), False), Class("car", (9, 9, 9), True)]
        about = {"version": "0", "source": "", "settings": {}, "model": {}, "fingerprint": ""}
        recorder = Recorder(path, Header(**about, classes=classes, upstream=False))
        blank = np.zeros(size[::-1], np.uint8)
        scene = Scene(blank, blank, NOTHING, np.empty(0, np.int64), None)
        for decoded in frames:
            image = images[decoded.number] = decoded.pixels.rgb(*size)
            parts = {"time": decoded.time, "footage": store_frame(decoded, image), "scene": scene}
            recorder.write(parts, Standing())
        if close:
            recorder.close(Ending(True, 0))
        return path, images

    return record
