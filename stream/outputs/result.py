"""A scene in source pixels."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..messages import Picture, Scene


@dataclass(frozen=True, slots=True)
class TrackedObject:
    track: int
    name: str  # of its class
    score: float
    box: tuple[float, float, float, float]  # x1, y1, x2, y2 along pixel edges


@dataclass(frozen=True, slots=True)
class Result:
    """One labelled frame, at its source's size."""

    frame: int  # the source's own frame number
    time: float  # seconds
    name: str  # the mask's stem
    labels: np.ndarray  # (H, W) uint8 class ids, 255 where unlabelled
    instances: np.ndarray  # (H, W) uint8: `instances == i + 1` is the mask of `objects[i]`
    objects: list[TrackedObject]
    confidence: np.ndarray | None  # (H, W) uint8: 255 p(label)


def to_result(picture: Picture, scene: Scene, class_names: list[str]) -> Result:
    size = picture.width, picture.height
    return Result(
        picture.number,
        picture.time,
        picture.name,
        scale_map(scene.labels, *size),
        scale_map(scene.instances, *size),
        scale_objects(scene, *size, class_names),
        None if scene.confidence is None else scale_map(scene.confidence, *size),
    )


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
