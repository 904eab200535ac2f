"""The nodes' messages to stored ones, and back.

Compiled kernels check no bounds, so a message comes back only if it keeps every promise of
`stream.messages`.
"""

from typing import Any

import msgspec
import numpy as np

from ..messages import UNLABELLED, Detections, Figures, Scene, Unary
from . import schema
from .arrays import MOST_BYTES, pack, unpack
from .errors import require

MOST_BOXES = 65535
ANY_SIDE = range(1, 8705)


def store(message: Unary | Detections | Figures | Scene) -> Any:
    match message:
        case Unary(costs=costs, centres=centres):
            return schema.Unary(pack(costs, "u1"), _optional(centres, "<f4"))
        case Detections(boxes=boxes, classes=classes, scores=scores):
            return schema.Detections(pack(boxes, "<f4"), pack(classes, "u1"), pack(scores, "<f4"))
        case Figures(detections=found, windows=windows, masks=masks):
            return schema.Figures(store(found), pack(windows, "<i4"), pack(masks, "u1"))
        case Scene(labels=labels, instances=instances, objects=found, tracks=tracks):
            maps = pack(labels, "u1"), pack(instances, "u1")
            confidence = _optional(message.confidence, "u1")
            return schema.Scene(*maps, store(found), pack(tracks, "<i8"), confidence)


def _optional(array: np.ndarray | None, dtype: str) -> schema.Array | None:
    return None if array is None else pack(array, dtype)


class Restorer:
    """Restores the messages of frames of one working size."""

    def __init__(self, classes: list[schema.Class], width: int, height: int) -> None:
        self._classes, self._things = len(classes), sum(label.thing for label in classes)
        self._width, self._height = width, height
        self._grid: tuple[int, ...] | None = None

    def restore(self, topic: str, data: bytes | memoryview) -> Any:
        kind, method = {
            "unary": (schema.Unary, self._unary),
            "detections": (schema.Detections, self._detections),
            "figures": (schema.Figures, self._figures),
            "scene": (schema.Scene, self._scene),
        }[topic]
        return method(msgspec.msgpack.decode(data, type=kind))

    def _unary(self, stored: schema.Unary) -> Unary:
        costs = unpack(stored.costs, "u1", self._classes, *(self._grid or (ANY_SIDE, ANY_SIDE)))
        self._grid = costs.shape[1:]  # the CRF blends each frame's costs with the last's
        grid = range(1, self._height + 1), range(1, self._width + 1)
        centres = stored.centres and unpack(stored.centres, "<f4", self._things + 4, *grid)
        require(centres is None or np.isfinite(centres).all(), "a detection map is not finite")
        return Unary(costs, centres)

    def _detections(self, stored: schema.Detections) -> Detections:
        boxes = unpack(stored.boxes, "<f4", range(MOST_BOXES + 1), 4)
        classes = unpack(stored.classes, "u1", len(boxes))
        scores = unpack(stored.scores, "<f4", len(boxes))
        require(self._inside(boxes, slack=1), "a box lies outside its frame")
        require((classes < self._classes).all(), "a box has an unknown class")
        require(((scores >= 0) & (scores <= 1)).all(), "a score is not from 0 to 1")
        return Detections(boxes, classes, scores)

    def _figures(self, stored: schema.Figures) -> Figures:
        detections = self._detections(stored.detections)
        windows = unpack(stored.windows, "<i4", len(detections.boxes), 4)
        require(self._inside(windows, slack=0), "a mask lies outside its frame")
        areas = np.prod(windows[:, 2:] - windows[:, :2], axis=1, dtype=np.int64)
        require(areas.all() and areas.sum() <= MOST_BYTES, "a mask is empty or too large")
        return Figures(detections, windows, unpack(stored.masks, "u1", int(areas.sum())))

    def _scene(self, stored: schema.Scene) -> Scene:
        shape = self._height, self._width
        labels = unpack(stored.labels, "u1", *shape)
        instances = unpack(stored.instances, "u1", *shape)
        objects = self._detections(stored.objects)
        tracks = unpack(stored.tracks, "<i8", len(objects.boxes))
        confidence = stored.confidence and unpack(stored.confidence, "u1", *shape)
        wrapped = labels + np.uint8(256 - UNLABELLED)
        require(wrapped.max() <= self._classes, "a pixel has an unknown class")
        require(instances.max() <= len(tracks) <= 255, "a pixel belongs to no known object")
        return Scene(labels, instances, objects, tracks, confidence)

    def _inside(self, boxes: np.ndarray, slack: int) -> bool:
        """`slack` allows for the rounding in a mean of boxes."""
        near, far = boxes[:, :2], boxes[:, 2:]
        limits = self._width + slack, self._height + slack
        return bool(((near >= -slack) & (near <= far) & (far <= limits)).all())
