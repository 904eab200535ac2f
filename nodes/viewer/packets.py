"""One frame as the page gets it. The browser colours and blends; this only packs.

A packet is a JSON header's length (4 bytes, little-endian), the header, a JPEG, and one zlib
stream of uint8 maps, in the order in which the header lists them.
"""

import io
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from isal import isal_zlib
from PIL import Image

from ...stream.messages import UNLABELLED, Detections, Figures

View = Literal["unary", "boxes", "masks", "final"]
VIEWS: tuple[View, ...] = get_args(View)
LISTENS = ("picture", "frame.image", "unary.costs", "detections", "figures", "scene")
JPEG_QUALITY = 85

Layer = tuple[dict[str, np.ndarray], list[dict[str, Any]]]  # maps of one size by name, and boxes


class Shot:
    """A frame's messages. Nothing is encoded until a tab asks, and the image only once."""

    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def packet(self, views: Iterable[View], rates: dict[str, Any]) -> bytes:
        picture, maps, described = self._parts["picture"], [], {}
        for view in views:
            described[view] = None  # it was not recorded
            if layer := self._layer(view):
                planes, boxes = layer
                shapes = {name: plane.shape for name, plane in planes.items()}
                described[view] = {"maps": shapes, "boxes": boxes}
                maps += [plane.tobytes() for plane in planes.values()]
        facts = {
            key: getattr(picture, key) for key in ("number", "time", "name", "width", "height")
        }
        facts |= {"jpeg": len(self._jpeg), "views": described, "rates": rates}
        header = json.dumps(facts).encode()
        packed_maps = isal_zlib.compress(b"".join(maps), 1)
        return len(header).to_bytes(4, "little") + header + self._jpeg + packed_maps

    @cached_property
    def _jpeg(self) -> bytes:
        file = io.BytesIO()
        Image.fromarray(self._parts["image"]).save(file, "JPEG", quality=JPEG_QUALITY)
        return file.getvalue()

    def _layer(self, view: View) -> Layer | None:
        match view, self._parts:
            case "unary", {"costs": np.ndarray() as costs}:
                return {"labels": costs.argmin(axis=0).astype(np.uint8)}, []
            case "boxes", {"detections": Detections() as detections}:
                return {}, _boxes(detections)
            case "masks", {"figures": Figures() as figures, "image": image}:
                return _strongest(figures, image.shape[:2]), []
            case "final", {"scene": scene}:
                tracked = zip(_boxes(scene.objects), scene.tracks.tolist(), strict=True)
                boxes = [box | {"track": track} for box, track in tracked]
                return {"labels": scene.labels, "instances": scene.instances}, boxes
        return None


def _boxes(found: Detections) -> list[dict[str, Any]]:
    rows = zip(found.boxes.tolist(), found.classes.tolist(), found.scores.tolist(), strict=True)
    return [{"box": box, "label": label, "score": score} for box, label, score in rows]


def _strongest(figures: Figures, shape: tuple[int, int]) -> dict[str, np.ndarray]:
    """At each pixel, the class and 255 p(figure) of the mask that claims it most."""
    labels, strength = np.full(shape, UNLABELLED, np.uint8), np.zeros(shape, np.uint8)
    start = 0
    for (x1, y1, x2, y2), label in zip(figures.windows, figures.detections.classes, strict=True):
        window = strength[y1:y2, x1:x2]
        mask = figures.masks[start : start + window.size].reshape(window.shape)
        start += window.size
        labels[y1:y2, x1:x2][mask > window] = label
        np.maximum(window, mask, out=window)
    return {"labels": labels, "strength": strength}
