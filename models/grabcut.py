"""GrabCut inside a box (Rother et al., 2004): the baseline that knows nothing of the class."""

import cv2
import numpy as np

ITERATIONS = 3
CONTEXT = 0.3  # how far around the box the background is sampled, in its own sides
LEAST_CONTEXT = 4  # pixels
LEAST_SIDE = 3  # a thinner box is all figure
# The middle of a box is figure for sure. Without that, a small or dull object's cheapest cut is the
# empty one, since its outline costs more than its colours gain.
CORE = (0.6, 0.85)  # of the box's width and height: the best on validation frames
MOST_PIXELS = 320 * 240  # a larger region is cut at this size, to bound the time


def grabcut(image: np.ndarray, box: np.ndarray, core: tuple[float, float] = CORE) -> np.ndarray:
    """255 for figure and 0 for ground, over a non-empty (4,) integer box of an RGB image."""
    sides = box[2:] - box[:2]
    if sides.min() < LEAST_SIDE:
        return np.full(sides[::-1], 255, np.uint8)
    reach = np.maximum(CONTEXT * sides, LEAST_CONTEXT).astype(int)
    (left, top), (right, bottom) = np.maximum(box[:2] - reach, 0), box[2:] + reach
    region = image[top:bottom, left:right]
    size, inside = (
        region.shape[1::-1],
        np.s_[box[1] - top : box[3] - top, box[0] - left : box[2] - left],
    )
    marks = np.full(region.shape[:2], cv2.GC_BGD, np.uint8)
    marks[inside] = cv2.GC_PR_FGD
    x, y = (sides * np.subtract(1, core) / 2).astype(int)
    marks[inside][y : sides[1] - y, x : sides[0] - x] = cv2.GC_FGD
    if marks.size > MOST_PIXELS:
        small = [max(round(side * (MOST_PIXELS / marks.size) ** 0.5), LEAST_SIDE) for side in size]
        region, marks = (
            cv2.resize(region, small, interpolation=cv2.INTER_AREA),
            _scaled(marks, small),
        )
    if marks.all():  # the box fills the image, so its own rim has to stand for the background
        marks[[0, -1]] = marks[:, [0, -1]] = cv2.GC_PR_BGD
    cv2.setRNGSeed(0)  # its k-means draws from the thread's generator
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(region.copy(), marks, (0, 0, 0, 0), *models, ITERATIONS, cv2.GC_INIT_WITH_MASK)
    return np.isin(_scaled(marks, list(size))[inside], (cv2.GC_FGD, cv2.GC_PR_FGD)) * np.uint8(255)


def _scaled(marks: np.ndarray, size: list[int]) -> np.ndarray:
    return cv2.resize(marks, size, interpolation=cv2.INTER_NEAREST_EXACT)
