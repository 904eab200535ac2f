"""One box for each object of a label mask, for data that has no boxes of its own."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import cv2
import numpy as np

from ...stream.errors import InputError

FEWEST_PIXELS = 12
NOTCH = 0.8  # a part ends at a column this much shorter than the tallest on each side
LEAST_NOTCH = 3  # pixels
LEAST_PART = 0.25  # the share of the tallest column that the other side's must reach
NARROWEST = 0.22  # a part's width, in the same measure: anything thinner is a limb or a mirror


class Boxed(NamedTuple):
    """A training example."""

    image: np.ndarray
    labels: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, labels: np.ndarray, things: Iterable[int]) -> Self:
        return cls(image, labels, *object_boxes(labels, things))


def object_boxes(labels: np.ndarray, things: Iterable[int]) -> tuple[np.ndarray, np.ndarray]:
    """(n, 4) float32 boxes and (n,) uint8 classes of the `things` in (H, W) labels.

    An object is a connected component, cut wherever a notch in its outline parts two neighbours.
    """
    if labels.ndim != 2 or not labels.size:
        raise InputError(f"labels must be (H, W), not {labels.shape}")
    boxes, classes = [], []
    for thing in things:
        _, ids, stats, _ = cv2.connectedComponentsWithStats((labels == thing).view(np.uint8))
        for index in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= FEWEST_PIXELS) + 1:
            x, y, width, height, _ = stats[index]
            for x1, y1, x2, y2 in _parts(ids[y : y + height, x : x + width] == index):
                boxes.append((x + x1, y + y1, x + x2, y + y2))
                classes.append(thing)
    return np.array(boxes, np.float32).reshape(-1, 4), np.array(classes, np.uint8)


def _parts(figure: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    tops, bottoms = figure.argmax(0), len(figure) - figure[::-1].argmax(0)
    waiting = [(0, figure.shape[1])]
    while waiting:
        left, right = waiting.pop()
        if notch := _deepest_notch(bottoms[left:right] - tops[left:right]):
            waiting += [(left + notch, right), (left, left + notch)]
        else:
            yield left, tops[left:right].min(), right, bottoms[left:right].max()


def _deepest_notch(heights: np.ndarray) -> int:
    """The column at which to cut, or 0."""
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    plain = (heights <= NOTCH * rims) & (rims - heights >= LEAST_NOTCH)
    columns, tallest = np.arange(len(heights)), heights.max()
    plain &= np.minimum(columns, columns[::-1]) + 1 >= NARROWEST * tallest
    depths = np.where(plain & (rims >= LEAST_PART * tallest), rims - heights, 0)
    deepest = np.flatnonzero(depths == depths.max())
    return int(deepest[len(deepest) // 2]) if depths.any() else 0
