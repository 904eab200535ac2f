"""A scene in source pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..messages import Scene


@dataclass(frozen=True, slots=True)
class TrackedObject:
    track: int
    name: str  # of its class
    score: float
    box: tuple[float, float, float, float]  # x1, y1, x2, y2 along pixel edges


def scale_map(values: np.ndarray, width: int, height: int) -> np.ndarray:
    """Each new pixel takes the value under its centre."""
    return cv2.resize(values, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def scale_objects(
    scene: Scene, width: int, height: int, class_names: list[str]
) -> list[TrackedObject]:
    rows, columns = scene.labels.shape
    boxes = scene.objects.boxes * np.array([width / columns, height / rows] * 2)
    return [
        TrackedObject(track, class_names[label], round(score, 4), tuple(box))
        for track, label, score, box in zip(
            scene.tracks.tolist(),
            scene.objects.classes.tolist(),
            scene.objects.scores.tolist(),
            boxes.round(2).tolist(),
            strict=True,
        )
    ]
