"""A drawn street, seen from a moving car, with exact labels, boxes and tracks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import cv2
import numpy as np

from . import scenery
from .scenery import BICYCLIST, BLOCK, CAR_LENGTH, ROAD, SIDEWALK, SKY, Piece

NEAR, FAR = 0.5, 110.0  # metres between which things are drawn
EYE = 1.35  # the camera's height
CENTRE_LINE, HALF_ROAD, PAVEMENT = -1.6, (3.5, 6.4), 3.4  # the road's left and right halves
FRACTION_BITS = 4  # of a polygon's pixel coordinates
FIRST_OBJECT = BICYCLIST + 1  # in the map of owners, smaller values are classes
ROWS = 16  # more than there are rows of pieces, so that each has its own track ids


@dataclass(frozen=True, slots=True)
class Drawn:
    image: np.ndarray  # (H, W, 3) uint8 RGB
    labels: np.ndarray  # (H, W) uint8 CamVid class ids
    instances: np.ndarray  # (H, W) uint8: 1 + the index of the object that owns a pixel, or 0
    boxes: np.ndarray  # (n, 4) float32: x1, y1, x2, y2 around each object's visible pixels
    classes: np.ndarray  # (n,) uint8
    tracks: np.ndarray  # (n,) int64: the same for an object at all times


class _Placed(NamedTuple):
    piece: Piece
    side: int  # -1 mirrors the piece, so that it faces the road from the left
    x: float
    z: float
    track: int | None = None


class Street:
    """An endless street. The seed chooses all that is in it."""

    def __init__(self, seed: int = 0, width: int = 1280, height: int = 720) -> None:
        self.seed, self.width, self.height = seed, width, height
        random = np.random.default_rng(seed)
        self._speed = random.uniform(4.5, 7)
        self._phase = random.uniform(0, 2 * np.pi)
        self._hand = 1 if seed % 2 == 0 else -1  # the side that traffic keeps to
        self._focal = width * random.uniform(0.62, 0.75)
        self._horizon = height * random.uniform(0.5, 0.56)
        self._light = random.uniform(0.88, 1.08) * random.uniform(0.97, 1.03, 3)
        self._haze = np.array((206, 218, 230)) * self._light
        zenith = np.array((84, 142, 216)) + random.random() ** 2 * np.array((90, 50, 0))
        down = np.minimum(np.arange(height) / self._horizon, 1)[:, None, None]
        sky = (zenith + (self._haze - zenith) * down).clip(0, 255).astype(np.uint8)
        self._sky = np.repeat(sky, width, axis=1)

    def draw(self, time: float) -> Drawn:
        """The view `time` seconds into the drive."""
        placed = list(self._layout(time))
        objects = [item for item in placed if item.track is not None]
        next_owner = count(FIRST_OBJECT)
        owners = np.concatenate([
            p.piece.labels if p.track is None else np.full_like(p.piece.labels, next(next_owner))
            for p in placed
        ])  # fmt: skip
        corners = np.concatenate([p.piece.corners * (p.side, 1, 1) + (p.x, 0, p.z) for p in placed])
        colours = np.concatenate([p.piece.colours for p in placed])
        image, owner_map = self._paint(corners, colours, owners)
        return _truth(image, owner_map, objects)

    def _layout(self, time: float) -> Iterator[_Placed]:
        """Everything in view, in painting order: outer rows first, and each row from afar."""
        travelled = self._speed * time

        def row(number: int, spacing: float, speed: float = 0) -> Iterator[tuple[int, float]]:
            passed = travelled - speed * time + spacing * (0.37 * number + self._phase)
            for place in range(int((passed + FAR) // spacing), int(passed // spacing) - 1, -1):
                yield place % 2**32 * ROWS + number, place * spacing - passed

        yield _Placed(_BARE_STREET, 1, CENTRE_LINE, 0)
        for half, side in enumerate((-1, 1)):
            kerb = CENTRE_LINE + side * HALF_ROAD[half]
            for key, z in row(half, BLOCK):
                if z < FAR / 2:
                    piece = _piece(scenery.ground, self.seed, key, HALF_ROAD[half], side > 0)
                    yield _Placed(piece, side, CENTRE_LINE, z)
            for key, z in row(2 + half, BLOCK):
                piece = _piece(scenery.frontage, self.seed, key)
                yield _Placed(piece, side, kerb + side * PAVEMENT, z)
            for key, z in row(4 + half, 13, speed=1.3 * side):
                if z < FAR / 2:
                    piece = _piece(scenery.person, self.seed, key, _stride(time + key / 7))
                    yield _Placed(piece, side, kerb + side * 1.4, z + 3 * math.sin(key), key)
            for key, z in row(6 + half, BLOCK):
                yield _Placed(_piece(scenery.furniture, self.seed, key), side, kerb + side * 0.4, z)
        for key, z in row(8, CAR_LENGTH + 0.7):
            if key // ROWS % 7 < 5:
                yield _Placed(_piece(scenery.car, self.seed, key), 1, 3.7, z, key)
        for key, z in row(9, 46, speed=-6):
            yield _Placed(_piece(scenery.car, self.seed, key, True), -1, -3.3, z, key)
        sway = math.sin(0.4 * time + self._phase)
        rider = _piece(scenery.person, self.seed, 10, _stride(time), True)
        yield _Placed(rider, 1, 1.9 + 0.1 * math.sin(time), 8.5 - 2 * sway, 10)
        yield _Placed(_piece(scenery.car, self.seed, 11), 1, 0.2 * sway, 13 + 3 * sway, 11)

    def _paint(
        self, corners: np.ndarray, colours: np.ndarray, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = np.moveaxis(corners, 2, 0)
        ahead = z.max(axis=1) > NEAR
        z = np.maximum(z, NEAR)  # exact clipping for all that runs along the street
        columns = self.width / 2 + self._focal * self._hand * x / z
        rows = self._horizon + self._focal * (EYE - y) / z
        shown = ahead & (columns.max(axis=1) >= 0) & (columns.min(axis=1) < self.width)
        points = np.rint(np.stack([columns, rows], axis=2)[shown] * 2**FRACTION_BITS)
        haze = np.minimum(z.min(axis=1, keepdims=True) / FAR, 1) * 0.55
        colours = (colours * self._light * (1 - haze) + self._haze * haze)[shown]
        image, owner_map = self._sky.copy(), np.full((self.height, self.width), SKY, np.uint8)
        for polygon, colour, owner in zip(
            points.astype(np.int32), colours.tolist(), owners[shown].tolist(), strict=True
        ):
            cv2.fillConvexPoly(image, polygon, colour, shift=FRACTION_BITS)
            cv2.fillConvexPoly(owner_map, polygon, [owner], shift=FRACTION_BITS)
        return cv2.GaussianBlur(image, (3, 3), 0.6), owner_map


def _bare_street() -> Piece:
    """The ground, and the building at the street's far end."""
    sketch = scenery.Sketch(SIDEWALK)
    sketch.top((140, 136, 128), -60, 60, 0, 0, FAR + BLOCK)
    sketch.label = ROAD
    sketch.top((92, 93, 98), -HALF_ROAD[0], HALF_ROAD[1], 0, 0, FAR + BLOCK)
    sketch.label = scenery.BUILDING
    for x, height in ((-30, 9), (-5, 15), (2, 11)):
        sketch.front((170 + x // 2, 156, 150), x, 30 - x, 0, height, FAR + BLOCK)
    return sketch.piece()


_BARE_STREET = _bare_street()


@lru_cache(maxsize=512)
def _piece(make: Any, seed: int, key: int, *details: Any) -> Piece:
    return make(np.random.default_rng([seed, key]), *details)


def _stride(time: float) -> float:
    return round(math.sin(5.5 * time), 1)  # few poses, so that they are cached


def _truth(image: np.ndarray, owner_map: np.ndarray, objects: list[_Placed]) -> Drawn:
    label_of, instance_of = np.arange(256, dtype=np.uint8), np.zeros(256, np.uint8)
    rows = np.flatnonzero(owner_map.max(axis=1) >= FIRST_OBJECT)
    top, bottom = (rows[0], rows[-1] + 1) if len(rows) else (0, 1)
    boxes, classes, tracks = [], [], []
    for owner, item in enumerate(objects, FIRST_OBJECT):
        x, y, width, height = cv2.boundingRect((owner_map[top:bottom] == owner).view(np.uint8))
        if width:
            boxes.append((x, top + y, x + width, top + y + height))
            classes.append(item.piece.labels[0])
            tracks.append(item.track)
            label_of[owner], instance_of[owner] = classes[-1], len(boxes)
    return Drawn(
        image,
        cv2.LUT(owner_map, label_of),
        cv2.LUT(owner_map, instance_of),
        np.array(boxes, np.float32).reshape(-1, 4),
        np.array(classes, np.uint8),
        np.array(tracks, np.int64),
    )
