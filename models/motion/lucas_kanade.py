"""Dense, coarse-to-fine Lucas-Kanade flow: one step a level, as more steps did no better."""

import cv2
import numpy as np

from ..jit import kernel
from .warps import warp_planes

COARSEST = 10  # the least side in a pyramid
WINDOW = (5, 5)
STIFFNESS = 0.5  # squared grey levels: where gradients are weaker, the coarser flow stands
OUTLIER = 8.0  # grey levels of mismatch at which a pixel counts half


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    """Halvings of a float32 image, coarsest first."""
    levels = [grey]
    while min(levels[0].shape) >= 2 * COARSEST:
        levels.insert(0, cv2.pyrDown(levels[0]))
    return levels


def estimate(now: list[np.ndarray], before: list[np.ndarray]) -> np.ndarray:
    """(h, w, 2) float32: the x, y step from each pixel of one pyramid to its place in another."""
    flow = np.zeros((*now[0].shape, 2), np.float32)
    for image, earlier in zip(now, before, strict=True):
        flow = 2 * cv2.resize(cv2.blur(flow, (3, 3)), image.shape[::-1])
        terms = _constraints(image, warp_planes(earlier[None], flow)[0], flow)
        for term in terms:
            cv2.blur(term, WINDOW, term)
        _solve(terms, flow)
    return flow


@kernel
def _constraints(image: np.ndarray, moved: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Each pixel's terms of the normal equations for g . flow = g . guess + mismatch, (5, h, w)."""
    height, width = image.shape
    both = image + moved
    terms = np.zeros((5, height, width), np.float32)
    for y in range(1, height - 1):
        above, level, below, steps = both[y - 1, 1:], both[y], both[y + 1, 1:], flow[y, 1:].ravel()
        now, then = image[y, 1:], moved[y, 1:]
        xx, xy, yy = terms[0, y, 1:], terms[1, y, 1:], terms[2, y, 1:]
        xt, yt = terms[3, y, 1:], terms[4, y, 1:]
        for x in range(width - 2):
            gx = (level[x + 2] - level[x]) * np.float32(0.25)
            gy = (below[x] - above[x]) * np.float32(0.25)
            mismatch = now[x] - then[x]
            weight = np.float32(OUTLIER**2) / (np.float32(OUTLIER**2) + mismatch * mismatch)
            target = weight * (mismatch + gx * steps[2 * x] + gy * steps[2 * x + 1])
            xx[x], xy[x], yy[x] = weight * gx * gx, weight * gx * gy, weight * gy * gy
            xt[x], yt[x] = gx * target, gy * target
    return terms


@kernel
def _solve(sums: np.ndarray, flow: np.ndarray) -> None:
    terms, steps, stiffness = sums.reshape(5, -1), flow.ravel(), np.float32(STIFFNESS)
    xx, xy, yy, xt, yt = terms[0], terms[1], terms[2], terms[3], terms[4]
    for i in range(len(xx)):
        a, b, c = xx[i] + stiffness, xy[i], yy[i] + stiffness
        p, q = xt[i] + stiffness * steps[2 * i], yt[i] + stiffness * steps[2 * i + 1]
        scale = np.float32(1) / (a * c - b * b)
        steps[2 * i], steps[2 * i + 1] = (c * p - b * q) * scale, (a * q - b * p) * scale
