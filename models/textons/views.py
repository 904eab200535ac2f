"""Training images as other cameras, days and streets might have shown them."""

import cv2
import numpy as np

from ...stream.messages import UNLABELLED
from .features import CELL, ROWS


def vary(
    image: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Zoom, shift, mirror and relight an image of working size, and move its labels with it."""
    height, width = labels.shape
    zoom = np.exp(random.uniform(-0.05, 0.3) + random.normal(0, 0.04, 2))
    way = -1 if random.random() < MIRRORED else 1
    middle = np.array([width - 1, height - 1]) / 2
    shift = random.uniform(-1, 1, 2) * middle * (np.abs(zoom - 1) * [1, 0.5] + 0.03)
    zoom *= [way, 1]
    warp, size = np.c_[np.diag(zoom), middle + shift - zoom * middle], (width, height)
    image = cv2.warpAffine(image, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    labels = cv2.warpAffine(labels, warp, size, flags=cv2.INTER_NEAREST, borderValue=UNLABELLED)
    return _relight(image, random), labels


MIRRORED = 0.4


def _relight(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = np.exp(random.normal(0, 0.25))
    image = cv2.addWeighted(image, saturation, grey, 1 - saturation, 0)
    gains = np.exp(random.normal(-0.05, 0.25) + random.normal(0, 0.03, 3))
    gammas = np.exp(random.normal(0, 0.25) + random.normal(0, 0.02, 3))
    levels = 255 * gains * np.linspace(0, 1, 256)[:, None, None] ** gammas
    return cv2.LUT(image, np.rint(levels.clip(0, 255)).astype(np.uint8))


def cell_labels(labels: np.ndarray) -> np.ndarray:
    """(ROWS, columns) uint8: the label at each cell's centre."""
    return labels[CELL // 2 :: CELL, CELL // 2 :: CELL][:ROWS].copy()
