"""The contrast-sensitive Potts term, psi_ij of eq. 1, between 4-connected neighbours."""

import numpy as np

from ..jit import kernel

FLOOR = 0.2  # the share of the weight that even the sharpest edge pays
ROW_STEP = 8  # beta is estimated on one row in so many


def potts_weights(planes: np.ndarray, weight: float) -> np.ndarray:
    """weight (FLOOR + (1 - FLOOR) exp(-beta |I_i - I_j|^2)), with 1 / beta twice the mean square.

    From (3, H, W) uint8 colour planes to the (2, H, W) uint8 weights rightward and downward.
    """
    _, height, width = planes.shape
    edges = np.zeros((2, height, width), np.uint8)
    if weight:
        flat, beta = planes.reshape(3, -1), _beta(planes)
        _weigh_edges(flat, 1, beta, weight, edges[0].reshape(-1))
        _weigh_edges(flat, width, beta, weight, edges[1].reshape(-1))
        edges[0, :, -1] = 0
    return edges


@kernel
def _square(a: int, b: int) -> np.int32:
    difference = np.int32(np.int32(a) - np.int32(b))
    return np.int32(difference * difference)


@kernel
def _beta(planes: np.ndarray) -> float:
    _, height, width = planes.shape
    total = edges = 0
    for y in range(0, height - 1, ROW_STEP):
        edges += 2 * (width - 1)
        for channel in range(3):
            row, below = planes[channel, y], planes[channel, y + 1]
            for x in range(width - 1):
                total += _square(row[x], row[x + 1]) + _square(row[x], below[x])
    return edges / (2 * max(total, 1))


@kernel
def _weigh_edges(
    planes: np.ndarray, step: int, beta: float, weight: float, weights: np.ndarray
) -> None:
    red, green, blue = planes[0], planes[1], planes[2]
    red2, green2, blue2 = red[step:], green[step:], blue[step:]
    # exp(-t) as (1 - t / 32)^32, within 0.01: it vectorises, and rounds alike on every machine.
    rate = np.float32(beta / 32)
    base, span = np.float32(weight * FLOOR + 0.5), np.float32(weight * (1 - FLOOR))
    for p in range(len(red2)):
        square = _square(red[p], red2[p]) + _square(green[p], green2[p])
        square = np.int32(square + _square(blue[p], blue2[p]))
        likeness = max(np.float32(1) - rate * np.float32(square), np.float32(0.5))
        for _ in range(5):
            likeness *= likeness
        weights[p] = np.int32(base + span * likeness)
