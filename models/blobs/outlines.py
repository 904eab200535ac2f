"""Where in its box each category lies. A Gaussian alone cannot say that a head is narrow."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..boxes import window

SIDE = 16  # cells across a box
USUAL_FILL, USUAL_WORTH = 0.65, 50.0  # every category starts as one object this full and this wide
SURE = 0.98  # the most that a cell may say


def outline_sums(
    labels: np.ndarray, boxes: np.ndarray, classes: np.ndarray, things: Sequence[int]
) -> np.ndarray:
    """(L, 2, SIDE, SIDE) float32: each cell's figure and its ground, over a frame's boxes.

    An object weighs the root of its box's area, and also counts mirrored.
    """
    sums = np.zeros((len(things), 2, SIDE, SIDE), np.float32)
    for own, thing in zip(sums, things, strict=True):
        for box in boxes[classes == thing]:
            figure = (labels[window(box)] == thing).astype(np.float32)
            if figure.any():
                cells = cv2.resize(figure, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
                own += figure.size**0.5 * np.stack([cells, 1 - cells])
    return (sums + sums[..., ::-1]) / 2


def log_odds(sums: np.ndarray) -> np.ndarray:
    """(L + 1, SIDE, SIDE) float32 of figure to ground, from `outline_sums`. The first is flat."""
    figure, ground = np.pad(sums, [(1, 0), (0, 0), (0, 0), (0, 0)]).transpose(1, 0, 2, 3)
    fill = (figure + USUAL_FILL * USUAL_WORTH) / (figure + ground + USUAL_WORTH)
    fill = fill.clip(1 - SURE, SURE)
    return np.log(fill / (1 - fill)).astype(np.float32, order="C")
