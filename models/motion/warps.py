"""Moving the previous frame's maps along the flow, to where their content is now.

A flow is (h, w, 2) float32: each cell's x, y step back to the previous frame, in cells.
"""

from typing import Any

import cv2
import numpy as np

from ...stream.messages import FLOW_CELL
from ..jit import kernel


def resized_flow(flow: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The same motion on a grid of `size`, (w, h), in that grid's cells."""
    height, width, _ = flow.shape
    if size == (width, height):
        return flow
    return cv2.multiply(cv2.resize(flow, size), np.array([size[0] / width, size[1] / height, 0, 0]))


@kernel
def _split(position: np.float32, size: int) -> tuple[np.int32, np.float32]:
    """The sample before a position, kept inside the map, and the share of the one after."""
    position = min(max(position, np.float32(0)), np.float32(size - 1.001))
    first = np.int32(position)
    return first, position - np.float32(first)


@kernel
def _lerp(first: Any, second: Any, share: Any) -> np.float32:
    return np.float32(first) + share * (np.float32(second) - np.float32(first))


@kernel
def warp_planes(planes: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """(n, h, w) planes, read bilinearly, as float32."""
    count, height, width = planes.shape
    moved = np.empty(planes.shape, np.float32)
    corners = np.empty(width, np.uint32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    flat = planes.reshape(count, -1)
    for y in range(height):
        steps = flow[y].ravel()
        for x in range(width):
            left, across[x] = _split(np.float32(x) + steps[2 * x], width)
            top, down[x] = _split(np.float32(y) + steps[2 * x + 1], height)
            corners[x] = top * width + left
        for n in range(count):
            a, b, c, d, out = (
                flat[n],
                flat[n, 1:],
                flat[n, width:],
                flat[n, width + 1 :],
                moved[n, y],
            )
            for x in range(width):
                at = corners[x]
                upper, lower = _lerp(a[at], b[at], across[x]), _lerp(c[at], d[at], across[x])
                out[x] = _lerp(upper, lower, down[x])
    return moved


@kernel
def warp_features(features: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """(h, w, c) float32 features, read bilinearly. Channels last suits many of them."""
    height, width, channels = features.shape
    moved = np.empty_like(features)
    for y in range(height):
        for x in range(width):
            left, across = _split(np.float32(x) + flow[y, x, 0], width)
            top, down = _split(np.float32(y) + flow[y, x, 1], height)
            a, b = features[top, left], features[top, left + 1]
            c, d = features[top + 1, left], features[top + 1, left + 1]
            out = moved[y, x]
            for n in range(channels):
                out[n] = _lerp(_lerp(a[n], b[n], across), _lerp(c[n], d[n], across), down)
    return moved


@kernel
def warp_labels(labels: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """(FLOW_CELL h, FLOW_CELL w) uint8 labels: each cell's block moves by whole pixels."""
    height, width = labels.shape
    moved = np.empty_like(labels)
    source, target = labels.ravel(), moved.ravel()
    for y in range(0, height, FLOW_CELL):
        for x in range(0, width, FLOW_CELL):
            step_x, step_y = (
                flow[y // FLOW_CELL, x // FLOW_CELL, 0],
                flow[y // FLOW_CELL, x // FLOW_CELL, 1],
            )
            left = int(min(max(x + FLOW_CELL * step_x + 0.5, 0), width - FLOW_CELL))
            top = int(min(max(y + FLOW_CELL * step_y + 0.5, 0), height - FLOW_CELL))
            for row in range(FLOW_CELL):
                there, here = (
                    np.uint64((top + row) * width + left),
                    np.uint64((y + row) * width + x),
                )
                for column in range(FLOW_CELL):
                    target[here + np.uint64(column)] = source[there + np.uint64(column)]
    return moved
