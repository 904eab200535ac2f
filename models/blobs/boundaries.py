"""The boundary map (section 3.1), and the MRF's weights that follow it (eq. 5)."""

import cv2
import numpy as np

from .patches import STRIDE, Patches

# What a unit of change in each cue adds to the evidence for a boundary
BRIGHTNESS, COLOUR, TEXTURE = 0.02, 0.06, 0.1


def boundary_map(patches: Patches) -> np.ndarray:
    """(2 rows, 2 columns) float32: 0 where nothing changes, and towards 1 on a sure boundary."""
    light, *chroma = (_change(plane) for plane in cv2.split(patches.lab))
    texture = cv2.transform(_change(patches.cells[0]), np.ones((1, 8), np.float32))
    evidence = BRIGHTNESS * light + COLOUR * (chroma[0] + chroma[1])
    evidence += cv2.resize(TEXTURE * texture, None, fx=STRIDE, fy=STRIDE)
    return 1 - cv2.exp(-evidence)


def _change(planes: np.ndarray) -> np.ndarray:
    """Each plane's slope in its steepest direction."""
    slopes = [cv2.Sobel(planes, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)]
    return cv2.magnitude(*slopes)


def edge_weights(boundaries: np.ndarray) -> np.ndarray:
    """exp(-beta Phi) of eq. 5, as (4, rows + 2, columns + 2) float32 with a rim of zeros.

    The planes hold each patch's edge to the right, down, down right and down left. Phi is the most
    that the map reaches on the pixels between the two centres.
    """
    rows, columns = (side // STRIDE for side in boundaries.shape)
    (a, b), (c, d) = boundaries.reshape(rows, 2, columns, 2).transpose(1, 3, 0, 2).copy()
    phis = [
        np.maximum(np.maximum(b, d)[:, :-1], np.maximum(a, c)[:, 1:]),
        np.maximum(np.maximum(c, d)[:-1], np.maximum(a, b)[1:]),
        np.maximum(d[:-1, :-1], a[1:, 1:]),
        np.maximum(c[:-1, 1:], b[1:, :-1]),
    ]
    beta = sum(phi.size for phi in phis) / max(sum(float(phi.sum()) for phi in phis), 1e-6)
    weights = np.zeros((4, rows + 2, columns + 2), np.float32)
    for plane, phi, left in zip(weights, phis, (1, 1, 1, 2), strict=True):
        plane[1 : 1 + phi.shape[0], left : left + phi.shape[1]] = np.exp(-beta * phi)
    return weights
