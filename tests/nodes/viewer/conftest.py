from dataclasses import dataclass, field

import numpy as np
import pytest

from scenelabel.models.labelclass import LabelClass
from scenelabel.stream.messages import UNLABELLED, Detections, Figures, Picture, Scene


@pytest.fixture
def classes():
    return [
        LabelClass("sky", (0, 0, 200)),
        LabelClass("<img src=x onerror=alert(1)>路", (0, 200, 0)),
        LabelClass("car", (200, 0, 0), thing=True),
    ]


@pytest.fixture
def parts():
    """A grey frame: a quarter of sky, then road with one car, and an unlabelled bottom row."""

    def parts(number=0, width=96, height=64, name=None):
        labels = np.ones((height, width), np.uint8)
        labels[: height // 4], labels[32:48, 16:40], labels[-1] = 0, 2, UNLABELLED
        costs = np.full((3, 4, 6), 40, np.uint8)
        costs[0, :2] = costs[1, 2:] = 0
        boxes = np.array([[16, 32, 40, 48], [32, 40, 56, 56]], np.float32)
        found = Detections(boxes, np.array([2, 1], np.uint8), np.array([0.75, 0.5], np.float32))
        kept = Detections(boxes[:1], found.classes[:1], found.scores[:1])
        masks = np.repeat(np.array([204, 102], np.uint8), 24 * 16)
        name = name or f"{number:06}"
        return {
            "picture": Picture(number, number / 10, 0.1, name, 2 * width, 2 * height, None),
            "image": np.full((height, width, 3), 100, np.uint8),
            "costs": costs,
            "detections": found,
            "figures": Figures(found, boxes.astype(np.int32), masks),
            "scene": Scene(labels, (labels == 2).astype(np.uint8), kept, np.array([7]), None),
        }

    return parts


@dataclass
class Controls:
    start: float = 2
    end: float = 62
    paused: bool = False
    speed: float = 1
    moves: list = field(default_factory=list)

    def pause(self, paused):
        self.paused = paused

    def step(self, frames):
        self.moves.append(("step", frames))

    def seek(self, seconds):
        self.moves.append(("seek", seconds))

    def set_speed(self, speed):
        self.speed = speed


@pytest.fixture
def controls():
    return Controls()
