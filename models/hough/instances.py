"""Each object's own pixels, from class labels and boxes."""

import numpy as np


def instance_map(labels: np.ndarray, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(H, W) int32: the index of the box that owns each pixel of (H, W) labels, or -1.

    A box owns the pixels of its class inside it. Where (n, 4) int32 boxes of one class overlap, a
    pixel goes to the one whose centre is nearest, measured in that box's own width and height.
    """
    owners = np.full(labels.shape, -1, np.int32)
    nearest = np.full(labels.shape, np.inf, np.float32)
    for index, (x1, y1, x2, y2) in enumerate(boxes):
        inside = np.s_[y1:y2, x1:x2]
        distance = _from_centre(y2 - y1)[:, None] ** 2 + _from_centre(x2 - x1) ** 2
        won = (labels[inside] == classes[index]) & (distance < nearest[inside])
        owners[inside][won] = index
        nearest[inside][won] = distance[won]
    return owners


def _from_centre(size: int) -> np.ndarray:
    return ((np.arange(size) + 0.5) / size - 0.5).astype(np.float32)
