"""Training examples, and their targets in a size that does not grow with the classes."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ....stream.messages import UNLABELLED, WORKING_SIDE
from ...boxes import window
from ...datasets.instances import object_boxes
from ..layout import STRIDE

DETAILED_SIDE = 540  # the shorter side of the frames that networks learn from, since they zoom in
LEAST_FILL = 0.15  # a model's box with less of its class in it is a mistake

Boxes = tuple[np.ndarray, np.ndarray]  # (n, 4) float32 pixels and (n,) uint8 classes
# Finds the objects of some things, in an image with its labels
Boxer = Callable[[np.ndarray, np.ndarray, list[int]], Boxes]
NO_BOXES = np.empty((0, 4), np.float32), np.empty(0, np.uint8)


@dataclass(frozen=True)
class Example:
    image: np.ndarray  # (H, W, 3) uint8 RGB
    labels: np.ndarray  # (H, W) uint8, UNLABELLED where void
    boxes: np.ndarray  # (n, 4) float32, in the image's pixels
    classes: np.ndarray  # (n,) uint8
    beliefs: np.ndarray | None = None  # (h, w, 4) targets, in place of `labels`
    partial: bool = False  # its void is known to be of no class that has boxes
    guessed: bool = False  # its labels are a model's


def targets_of(labels: np.ndarray, partial: bool) -> np.ndarray:
    """(H, W, 4) uint8: each pixel's two likeliest classes, then 255 times their probabilities.

    UNLABELLED with a probability stands for any class that has no boxes.
    """
    sure = np.full_like(labels, 255) if partial else (labels != UNLABELLED) * np.uint8(255)
    return cv2.merge([labels, labels, sure, np.zeros_like(labels)])


def resized(image: np.ndarray, side: int) -> np.ndarray:
    """The image with its shorter side cut down to `side`."""
    scale = side / min(image.shape[:2])
    if scale >= 1:
        return image
    size = [round(length * scale) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def network_size(image: np.ndarray, zoom: float = 1) -> list[int]:
    """The height and width at which a network sees it."""
    scale = zoom * WORKING_SIDE / min(image.shape[:2])
    return [STRIDE * round(side * scale / STRIDE) for side in image.shape[:2]]


def fill(labels: np.ndarray, box: np.ndarray, label: int) -> float:
    """The share of a box that has this label."""
    inside = labels[window(box)]
    return float(np.count_nonzero(inside == label)) / max(inside.size, 1)


def completed(found: Boxes, labels: np.ndarray, things: list[int]) -> Boxes:
    """`found`, and a box cut from the labels for each object of `things` that it leaves out."""
    left = labels.copy()
    for box, label in zip(*found, strict=True):
        inside = left[window(box)]
        inside[inside == label] = UNLABELLED
    boxes, classes = object_boxes(labels, things)
    missed = [
        fill(left, box, label) > 0.7 * fill(labels, box, label)
        for box, label in zip(boxes, classes, strict=True)
    ]
    return np.concatenate([found[0], boxes[missed]]), np.concatenate([found[1], classes[missed]])
