"""How steady labels are from frame to frame."""

from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

FLICKER_SIZE = (480, 360)


def origins(images: Iterable[np.ndarray]) -> list[np.ndarray]:
    """For each RGB image but the first, the flat index of each pixel's place in the one before.

    The flow is OpenCV's, so that it shares no errors with the pipeline's own.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = (
        cv2.cvtColor(
            cv2.resize(image, FLICKER_SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY
        )
        for image in images
    )
    rows, columns = np.indices(FLICKER_SIZE[::-1])
    found = []
    for before, now in pairwise(greys):
        steps = np.rint(search.calc(now, before, np.empty(0))).astype(np.int32)
        places = (rows + steps[..., 1], columns + steps[..., 0])
        found.append(np.ravel_multi_index(places, now.shape, "clip").astype(np.int32))
    return found


def flicker(labels: Iterable[np.ndarray], places: list[np.ndarray]) -> float:
    """The percentage of pixels whose label is not that of their `origins`."""
    maps = (cv2.resize(one, FLICKER_SIZE, interpolation=cv2.INTER_NEAREST_EXACT) for one in labels)
    pairs = zip(pairwise(maps), places, strict=True)
    return 100 * float(np.mean([np.mean(before.take(at) != now) for (before, now), at in pairs]))
