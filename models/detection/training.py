"""What training any detector takes: standard frames, their false boxes, and calibration."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import cv2
import numpy as np

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ..boxes import areas, overlaps
from ..datasets.instances import Boxed
from ..deadline import Deadline
from .detector import MOST_BOXES, Detector, Places, Search, candidates
from .places import fit_places
from .scores import CUES, cues, distinct, sigmoid, support
from .views import standard

LEAST_AREA = 45  # standard pixels: smaller objects are neither learned nor counted as mistakes
FEWEST_OBJECTS = 4  # for a class to be learned
RUN, RUNS = 4, 6  # of every RUNS runs of RUN frames, one is kept for calibration
FITTING = 0.8  # the share of the time that is not calibration's
RIGHT, WRONG = 0.5, 0.3  # overlaps with an object
RIDGE = 0.3  # the penalty on a calibration's weights


class Example(Protocol):
    @property
    def image(self) -> np.ndarray: ...  # (H, W, 3) uint8 RGB
    @property
    def labels(self) -> np.ndarray: ...  # (H, W) uint8
    @property
    def boxes(self) -> np.ndarray: ...  # (n, 4) float32, one for each object
    @property
    def classes(self) -> np.ndarray: ...  # (n,)


def check_example(example: Example) -> None:
    image, labels = example.image, example.labels
    if image.dtype != np.uint8 or image.shape != (*labels.shape, 3):
        raise InputError(f"a {image.dtype} {image.shape} image has {labels.shape} labels")


def train_detector(
    examples: Iterable[Example],
    things: Sequence[int],
    fit: Callable[[list[Boxed], Places], Search],
    deadline: Deadline,
) -> Detector:
    """Fit a search on most of the frames, and calibrate its scores on the others.

    It looks for no class that has too few objects, and so perhaps for none.
    """
    frames = [standard_frame(example) for example in examples]
    if len(things) and len(frames) < RUNS:
        raise InputError(f"a detector needs at least {RUNS} frames, not {len(frames)}")
    run = min(RUN, max(len(frames) // RUNS, 1))  # runs, since neighbouring frames are alike
    spare = [frame for i, frame in enumerate(frames) if i // run % RUNS == RUNS - 1]
    shown = [frame for i, frame in enumerate(frames) if i // run % RUNS != RUNS - 1]
    found = {int(thing): all_objects(shown, thing) for thing in things}
    places = {t: fit_places(boxes) for t, boxes in found.items() if len(boxes) >= FEWEST_OBJECTS}
    search = fit(shown, places)
    return Detector(search, places, _calibrate(search, deadline.within(spare, 2), places))


def objects(frame: Boxed, thing: int) -> np.ndarray:
    """The boxes of one class that are large enough to learn from."""
    return frame.boxes[(frame.classes == thing) & (areas(frame.boxes) >= LEAST_AREA)]


def all_objects(frames: list[Boxed], thing: int) -> np.ndarray:
    return np.concatenate([objects(frame, thing) for frame in frames])


def mistaken(frame: Boxed, thing: int, boxes: np.ndarray) -> np.ndarray:
    """Which boxes are surely false. One that is full of its class may be one of a merged row."""
    nearest, fill = _agreement(frame, thing, boxes)
    return (nearest < WRONG) & (fill < 0.3)


def _agreement(frame: Boxed, thing: int, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each box's best overlap with an object, and the share of it that has the class or none."""
    nearest = overlaps(boxes, frame.boxes[frame.classes == thing]).max(1, initial=0)
    shares = np.clip(boxes / np.tile(frame.labels.shape[::-1], 2), 0, 1)
    possible = (frame.labels == thing) | (frame.labels == UNLABELLED)
    return nearest, support(possible.view(np.uint8), shares)


def standard_frame(example: Example) -> Boxed:
    """An example at the height that detectors see."""
    check_example(example)
    image = standard(example.image)
    size = image.shape[1::-1]
    labels = cv2.resize(example.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    boxes = np.reshape(example.boxes, (-1, 4)) / np.tile(example.labels.shape[::-1], 2)
    boxes = (np.clip(boxes, 0, 1) * np.tile(size, 2)).astype(np.float32)
    return Boxed(image, labels, boxes, np.asarray(example.classes))


def _calibrate(search: Search, frames: Iterable[Boxed], places: Places) -> dict[int, np.ndarray]:
    rows = {thing: [np.empty((0, CUES + 1))] for thing in places}
    for frame in frames:
        for thing, boxes, raw in candidates(search, frame.image, places):
            kept = distinct(boxes, raw, MOST_BOXES)
            nearest, fill = _agreement(frame, thing, boxes[kept])
            row = np.c_[cues(places[thing], boxes[kept], raw[kept]), nearest >= RIGHT]
            rows[thing].append(row[(nearest >= RIGHT) | (fill < 0.5)])
    tables = {thing: np.concatenate(own) for thing, own in rows.items()}
    return {thing: logistic(table[:, :-1], table[:, -1]) for thing, table in tables.items()}


def logistic(inputs: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Logistic regression by Newton's method: float32 weights for (n, k) inputs."""
    weights = np.zeros(inputs.shape[1])
    for _ in range(25):
        chance = sigmoid(inputs @ weights)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, inputs.T @ (chance - truths) + RIDGE * weights)
    return weights.astype(np.float32)
