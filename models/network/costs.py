"""From logits to the CRF's unary costs."""

import numpy as np

from ...stream.messages import NAT
from ..jit import kernel


@kernel
def costs_of(logits: np.ndarray) -> np.ndarray:
    """(classes, h, w) float32 logits to uint8 costs above the best class's."""
    classes, height, width = logits.shape
    planes = logits.reshape(classes, -1)
    best = planes[0].copy()
    for plane in planes:
        for cell in range(len(best)):
            best[cell] = max(best[cell], plane[cell])
    costs = np.empty(planes.shape, np.uint8)
    for label in range(classes):
        plane, out = planes[label], costs[label]
        for cell in range(len(best)):
            cost = (best[cell] - plane[cell]) * np.float32(NAT) + np.float32(0.5)
            out[cell] = np.int32(min(cost, np.float32(255)))
    return costs.reshape(classes, height, width)
