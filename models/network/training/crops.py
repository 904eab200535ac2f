"""Random crops of examples, recombined so that few frames make many scenes."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ....stream.messages import UNLABELLED, WORKING_SIDE
from ...boxes import areas
from .cameras import through_another_camera
from .examples import Example, targets_of


class Style(NamedTuple):
    """What may be done to a frame without making its labels wrong."""

    size: tuple[int, int]  # width and height, multiples of 8
    zoom: tuple[float, float]
    things: list[int]
    pasted: list[int]  # classes that may stand in front of another frame
    # No class depends on its side or hue, so frames are mirrored, spliced and recoloured.
    familiar: bool
    ground: int | None = None  # the class of a drawn bonnet, if any is to be drawn


class Crop(NamedTuple):
    pixels: np.ndarray  # (H, W, 3) uint8
    targets: np.ndarray  # (H, W, 4) uint8
    boxes: np.ndarray  # (n, 4) float32
    classes: np.ndarray  # (n,) uint8

    def cut(self, left: float, right: float, bottom: float) -> "Crop":
        """With what is left of each box, unless that is a sliver."""
        boxes = np.clip(self.boxes, [left, 0] * 2, [right, bottom] * 2).astype(np.float32)
        kept = areas(boxes) > 0.15 * areas(self.boxes)
        return self._replace(boxes=boxes[kept], classes=self.classes[kept])


def scene(examples: list[Example], style: Style, random: Generator) -> Crop:
    """A crop of the first of three examples, with parts of the others."""
    crop = _cropped(examples[0], style, random)
    if style.familiar and random.random() < 0.35:
        crop = _spliced(crop, _cropped(examples[1], style, random), random)
    if style.pasted and random.random() < 0.25:
        chosen = [label for label in style.pasted if random.random() < 0.7]
        crop = _pasted(crop, _cropped(examples[2], style, random), chosen)
    if style.ground is not None and random.random() < 0.25:
        crop = _behind_bonnet(crop, style.ground, random)
    if style.ground is not None and random.random() < 0.12:
        crop = _behind_mirror(crop, style.things, random)
    return crop._replace(pixels=through_another_camera(crop.pixels, style.familiar, random))


def _cropped(example: Example, style: Style, random: Generator) -> Crop:
    (least, most), size = style.zoom, np.array(style.size)
    whole = np.array(example.image.shape[1::-1])
    zoom = least * (most / least) ** np.clip(1.4 * random.random(2).mean() - 0.2, 0, 1)
    scale = zoom * WORKING_SIDE / whole.min() * np.exp([random.uniform(-0.15, 0.15), 0])
    shift = (size - scale * whole) * random.uniform(-0.1, 1.1, 2).clip(0, 1)
    if style.familiar and random.random() < 0.5:
        scale[0], shift[0] = -scale[0], size[0] - shift[0]

    def warped(plane: np.ndarray, way: int, beyond: tuple[int, ...]) -> np.ndarray:
        own = scale * whole / plane.shape[1::-1]
        matrix = np.c_[np.diag(own), shift + (own - 1) / 2]  # from pixel centres to pixel centres
        return cv2.warpAffine(plane, matrix, style.size, flags=way, borderValue=beyond)

    targets = example.beliefs
    if targets is None:
        targets = targets_of(example.labels, example.partial)
    corners = np.sort(example.boxes.reshape(-1, 2, 2) * scale + shift, 1)
    return Crop(
        warped(example.image, cv2.INTER_LINEAR, (0, 0, 0)),
        warped(targets, cv2.INTER_NEAREST, (UNLABELLED, UNLABELLED, 0, 0)),
        corners.reshape(-1, 4),
        example.classes,
    ).cut(0, size[0], size[1])


def _spliced(left: Crop, right: Crop, random: Generator) -> Crop:
    """One street on the left and another on the right."""
    height, width, _ = left.pixels.shape
    seam = round(width * random.uniform(0.25, 0.75))
    left.pixels[:, seam:], left.targets[:, seam:] = right.pixels[:, seam:], right.targets[:, seam:]
    return _with_boxes(left.cut(0, seam, height), right.cut(seam, width, height))


def _pasted(crop: Crop, other: Crop, labels: list[int]) -> Crop:
    """Another frame's regions of some classes, in front of this one."""
    region = np.isin(other.targets[..., 0], labels)
    crop.targets[region] = other.targets[region]
    alpha = cv2.GaussianBlur(region.astype(np.float32), (3, 3), 0.5)
    kept = np.isin(other.classes, labels)
    return _with_boxes(
        _painted(crop, other.pixels, alpha),
        other._replace(boxes=other.boxes[kept], classes=other.classes[kept]),
    )


def _behind_bonnet(crop: Crop, ground: int, random: Generator) -> Crop:
    """A drawn bonnet or dashboard, which is no car: it counts as ground."""
    height, width, _ = crop.pixels.shape
    uniform, (x, y) = random.uniform, _places(crop)
    crest = uniform(0.7, 0.95)
    depth = y - crest - uniform(0, 0.5) * (x - uniform(0.2, 0.8)) ** 2
    creases = np.sin(depth * uniform(5, 90) + uniform(0, 2 * math.pi))[..., None]
    colour = random.random(3, np.float32)
    colour = 255 * _mix(_mix(uniform(), colour[0], 0.3), colour, uniform())
    reflection = cv2.resize(crop.pixels[::-4, ::2].astype(np.float32), (width, height))
    paint = _mix(colour, reflection, uniform(0, 0.5)) * (1 + uniform(0, 0.3) * creases)
    dashboard = ((depth - uniform(-0.05, 0.3)) * 100).clip(0, 1)[..., None]
    paint = _mix(paint, uniform(5, 60) * (1 + 0.4 * creases), dashboard)
    alpha = (depth * height / uniform(1, 5)).clip(0, 1)
    crop.targets[alpha > 0.5] = ground, ground, 255, 0
    painted = _painted(crop, paint.clip(0, 255).astype(np.uint8), alpha)
    return painted.cut(0, width, height * (crest + 0.02))


def _behind_mirror(crop: Crop, things: list[int], random: Generator) -> Crop:
    """A drawn mirror, which counts as the stuff behind it."""
    uniform, (x, y) = random.uniform, _places(crop)
    across = (x - uniform(0, 1)) / uniform(0.12, 0.35)
    down = (y - uniform(-0.05, 0.15)) / uniform(0.08, 0.25)
    alpha = ((1 - across**4 - down**4) * uniform(2, 12)).clip(0, 1)
    crop.targets[(alpha > 0.5) & np.isin(crop.targets[..., 0], things), 2:] = 0
    return _painted(crop, np.full_like(crop.pixels, uniform(0, 50)), alpha)


def _places(crop: Crop) -> tuple[np.ndarray, np.ndarray]:
    """Each column's and each row's place, from 0 to 1."""
    y, x = (np.linspace(0, 1, side, dtype=np.float32) for side in crop.pixels.shape[:2])
    return x, y[:, None]


def _mix(first: np.ndarray | float, second: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    return first + share * (second - first)


def _painted(crop: Crop, paint: np.ndarray, alpha: np.ndarray) -> Crop:
    return crop._replace(pixels=cv2.blendLinear(paint, crop.pixels, alpha, 1 - alpha))


def _with_boxes(crop: Crop, other: Crop) -> Crop:
    boxes, classes = np.vstack([crop.boxes, other.boxes]), np.hstack([crop.classes, other.classes])
    return crop._replace(boxes=boxes, classes=classes)
