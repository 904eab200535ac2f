"""Objects from unary costs alone: the regions in which a thing's class is the cheapest."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...stream.messages import NAT, Detections
from ..datasets.instances import object_boxes
from ..jit import kernel
from ..stretch import stretched

MOST_BOXES = 255
STEP = 2  # working pixels along the side of a cell in which regions are sought
EVEN = 128  # the lead of a class that ties with its best rival
# By lead: 255 p(the class), when it stands against its best rival alone
_SHARES = np.rint(255 / (1 + np.exp((EVEN - np.arange(256)) / NAT))).astype(np.uint8)


def find_regions(costs: np.ndarray, things: Sequence[int], height: int, width: int) -> Detections:
    """A box for each region of (classes, h, w) uint8 costs, scored by its mean probability."""
    found = []
    for thing in things:
        if costs[thing].min():
            continue
        leads = cv2.resize(_leads(costs, thing), (width // STEP, height // STEP))
        region, shares = (leads > EVEN).view(np.uint8), cv2.LUT(leads, _SHARES)
        for x1, y1, x2, y2 in object_boxes(region, [1])[0].astype(int).tolist():
            score = cv2.mean(shares[y1:y2, x1:x2], region[y1:y2, x1:x2])[0] / 255
            found.append((score, thing, x1 * STEP, y1 * STEP, x2 * STEP, y2 * STEP))
    best = np.array(sorted(found, reverse=True)[:MOST_BOXES], np.float32).reshape(-1, 6)
    return Detections(best[:, 2:].copy(), best[:, 1].astype(np.uint8), best[:, 0].copy())


def region_masks(
    costs: np.ndarray, classes: np.ndarray, windows: np.ndarray, height: int, width: int
) -> np.ndarray:
    """255 p(its class) in each of (n, 4) int32 windows of the image, row by row, end to end."""
    leads = {thing: _leads(costs, thing) for thing in set(classes.tolist())}
    across, down = costs.shape[2] / width, costs.shape[1] / height
    masks: list[np.ndarray] = [np.empty(0, np.uint8)]
    for thing, (x1, y1, x2, y2) in zip(classes.tolist(), windows.tolist(), strict=True):
        cells = x1 * across, y1 * down, x2 * across, y2 * down
        window = stretched(leads[thing], cells, x2 - x1, y2 - y1)
        masks.append(cv2.LUT(window, _SHARES).ravel())
    return np.concatenate(masks)


@kernel
def _leads(costs: np.ndarray, thing: int) -> np.ndarray:
    """EVEN + the least cost of any other class - the thing's own, as (h, w) uint8."""
    planes = costs.reshape(len(costs), -1)
    leads, own = np.full(planes.shape[1], 255, np.uint8), planes[thing]
    for label in range(len(planes)):
        if label != thing:
            plane = planes[label]
            for cell in range(len(leads)):
                leads[cell] = min(leads[cell], plane[cell])
    for cell in range(len(leads)):
        leads[cell] = min(max(EVEN + np.int16(leads[cell]) - np.int16(own[cell]), 0), 255)
    return leads.reshape(costs.shape[1:])
