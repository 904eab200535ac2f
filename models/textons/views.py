"""Training images as other cameras, days and streets might have shown them."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...stream.messages import UNLABELLED
from .features import CELL, even_exposure

MIRRORED = 0.4  # below a half, since traffic keeps to one side
RARE = 0.02  # a class with less than this share of the pixels is pasted into other images
PASTED = 0.5  # the chance of that, for each rare class and view

Labelled = tuple[np.ndarray, np.ndarray]  # (H, W, 3) uint8 RGB of working size, and (H, W) uint8


class Variations:
    """Makes new views of a set of labelled images."""

    def __init__(self, images: Sequence[Labelled], classes: int, mirrored: bool = True) -> None:
        self._images, self._mirrored = images, MIRRORED * mirrored
        self._even = [even_exposure(image) for image, _ in images]
        areas = np.array([np.bincount(m.ravel(), minlength=256)[:classes] for _, m in images])
        totals = areas.sum(axis=0)
        rare = np.flatnonzero((totals > 0) & (totals < RARE * totals.sum()))
        self._donors = {int(label): np.sqrt(areas[:, label]) for label in rare}

    def view(self, index: int, allowed: np.ndarray, random: np.random.Generator) -> Labelled:
        """Vary one image. Pasted regions come from the images that `allowed`, (n,) bool, marks."""
        image, labels = self._even[index].copy(), self._images[index][1].copy()
        for label, sizes in self._donors.items():
            if (chances := sizes * allowed).any() and random.random() < PASTED:
                donor = random.choice(len(chances), p=chances / chances.sum())
                size = labels.shape[::-1]
                source, truth = self._warp(
                    self._even[donor], self._images[donor][1], size, 0.2, random
                )
                region = truth == label
                alpha = cv2.GaussianBlur(region.astype(np.float32), (3, 3), 0.5)
                image = cv2.blendLinear(source, image, alpha, 1 - alpha)
                labels[region] = label
        image, labels = self._warp(image, labels, labels.shape[::-1], 0.03, random)
        return _relight(image, random), labels

    def _warp(
        self,
        image: np.ndarray,
        labels: np.ndarray,
        size: tuple[int, ...],
        sway: float,
        random: np.random.Generator,
    ) -> Labelled:
        """Zoom, shift and mirror; sideways by up to `sway` half-widths more than the zoom hides."""
        zoom = np.exp(random.uniform(-0.05, 0.3) + random.normal(0, 0.04, 2))
        middle, target = (np.array(labels.shape[::-1]) - 1) / 2, (np.array(size) - 1) / 2
        shift = random.uniform(-1, 1, 2) * middle * (np.abs(zoom - 1) * [1, 0.5] + [sway, 0.03])
        zoom[0] *= -1 if random.random() < self._mirrored else 1
        warp = np.c_[np.diag(zoom), target + shift - zoom * middle]
        image = cv2.warpAffine(
            image, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        labels = cv2.warpAffine(labels, warp, size, flags=cv2.INTER_NEAREST, borderValue=UNLABELLED)
        return image, labels


def _relight(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = np.exp(random.normal(0, 0.25))
    image = cv2.addWeighted(image, saturation, grey, 1 - saturation, 0)
    gains = np.exp(random.normal(-0.05, 0.25) + random.normal(0, 0.03, 3))
    gammas = np.exp(random.normal(0, 0.25) + random.normal(0, 0.02, 3))
    levels = 255 * gains * np.linspace(0, 1, 256)[:, None, None] ** gammas
    return cv2.LUT(image, np.rint(levels.clip(0, 255)).astype(np.uint8))


def cell_labels(labels: np.ndarray) -> np.ndarray:
    """The label at each cell's centre."""
    return labels[CELL // 2 :: CELL, CELL // 2 :: CELL].copy()
