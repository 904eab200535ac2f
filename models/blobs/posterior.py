"""From the sampler's draws to pixels (section 5.2)."""

from typing import NamedTuple

import cv2
import numpy as np

from ..stretch import stretched

BLUR = 0.5  # in grid cells: how fast a patch's say in a pixel falls with their distance


class Posterior(NamedTuple):
    """The draws after the burn-in. A `size` is the height and width of the image to label."""

    owners: np.ndarray  # (draws, rows, columns) int32: b
    categories: np.ndarray  # (draws, K) int64: l

    def figure(self, blob: int, window: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """uint8 255 p(blob) over an integer box of the image."""
        x1, y1, x2, y2 = window.tolist()
        down, across = self.owners.shape[1] / size[0], self.owners.shape[2] / size[1]
        top, left = max(int(y1 * down) - 3, 0), max(int(x1 * across) - 3, 0)
        around = self.owners[:, top : int(y2 * down) + 4, left : int(x2 * across) + 4]
        cells = x1 * across - left, y1 * down - top, x2 * across - left, y2 * down - top
        return stretched(_smoothed(around == blob), cells, x2 - x1, y2 - y1)

    def labels(self, size: tuple[int, ...]) -> np.ndarray:
        """(H, W) uint8: each pixel's most probable category."""
        pairs = zip(self.categories.astype(np.uint8), self.owners, strict=True)
        drawn = np.stack([categories.take(owners) for categories, owners in pairs])
        labels, best = np.zeros(size[:2], np.uint8), np.zeros(size[:2], np.uint8)
        for category in np.unique(self.categories).tolist():
            chance = cv2.resize(_smoothed(drawn == category), size[1::-1])
            np.copyto(labels, category, where=chance > best)
            np.maximum(best, chance, out=best)
        return labels


def _smoothed(draws: np.ndarray) -> np.ndarray:
    """(h, w) uint8: 255 times the share of (draws, h, w) bool, averaged over the patches nearby."""
    shares = draws.sum(0, np.uint8) * np.float32(255 / len(draws))
    blurred = cv2.GaussianBlur(shares, (5, 5), BLUR, borderType=cv2.BORDER_REPLICATE)
    return np.rint(blurred).astype(np.uint8)
