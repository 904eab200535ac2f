"""Each blob's mixture of Gaussians over RGB, fitted by stochastic EM (section 3.4).

A component is 10 float32 numbers: its mean, the lower triangle of the matrix that whitens it, and
the log of its weight times its peak density.
"""

import numpy as np

from ..jit import kernel

COMPONENTS = 4
NOISE = 4.0  # the variance added to each channel, since a flat region has none
_ROWS, _COLUMNS = np.tril_indices(3)


def mixtures(moments: np.ndarray) -> np.ndarray:
    """The M-step: (K, COMPONENTS, 10) from the (K, COMPONENTS, 4, 4) sums of (1, rgb) (1, rgb)^T.

    Each component also gets one patch like its whole blob, so that an empty one can come back.
    """
    whole = moments.sum(1, keepdims=True) + np.diag([1e-9, 0, 0, 0])
    moments = moments + whole / whole[..., :1, :1]
    sizes = moments[..., 0, 0]
    means = moments[..., 0, 1:] / sizes[..., None]
    spread = moments[..., 1:, 1:] / sizes[..., None, None] - means[..., None] * means[..., None, :]
    whiten = np.linalg.inv(np.linalg.cholesky(spread + NOISE * np.eye(3)))
    peaks = np.einsum("...ii->...i", whiten).prod(-1) / (2 * np.pi) ** 1.5
    logs = np.log(peaks * sizes / sizes.sum(1, keepdims=True))
    return np.dstack([means, whiten[..., _ROWS, _COLUMNS], logs]).astype(np.float32)


def by_brightness(colours: np.ndarray, owners: np.ndarray, blobs: int) -> np.ndarray:
    """(n,) int64 first components for (n, 3) colours: equal shares of each blob, darkest first."""
    order = np.argsort(owners * np.int64(1024) + colours @ np.ones(3, np.int64), kind="stable")
    sizes, components = np.bincount(owners, minlength=blobs), np.empty(len(owners), np.int64)
    ranks = np.arange(len(owners)) - (sizes.cumsum() - sizes).repeat(sizes)
    components[order] = ranks * COMPONENTS // sizes.repeat(sizes)
    return components


@kernel
def density(
    mixture: np.ndarray, blob: int, red: float, green: float, blue: float, running: np.ndarray
) -> np.float32:
    """p(rgb | blob). `running` is left with its partial sums over the components."""
    total = np.float32(0)
    for c in range(COMPONENTS):
        r, g, b = red - mixture[blob, c, 0], green - mixture[blob, c, 1], blue - mixture[blob, c, 2]
        u = mixture[blob, c, 3] * r
        v = mixture[blob, c, 4] * r + mixture[blob, c, 5] * g
        w = mixture[blob, c, 6] * r + mixture[blob, c, 7] * g + mixture[blob, c, 8] * b
        exponent = mixture[blob, c, 9] - np.float32(0.5) * (u * u + v * v + w * w)
        total += np.exp(max(exponent, np.float32(-30)))
        running[c] = total
    return total


@kernel
def draw_components(
    mixture: np.ndarray, colours: np.ndarray, owners: np.ndarray, chances: np.ndarray
) -> np.ndarray:
    """The E-step: each patch's c_i, drawn from its posterior at its float32 colour."""
    components, running = np.zeros(len(owners), np.int64), np.empty(COMPONENTS, np.float32)
    for i in range(len(owners)):
        total = density(mixture, owners[i], colours[i, 0], colours[i, 1], colours[i, 2], running)
        for c in range(COMPONENTS - 1):
            components[i] += running[c] <= chances[i] * total
    return components


@kernel
def moments(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """(count, d + 1, d + 1): the sum of (1, v) (1, v)^T over each group of (n, d) values."""
    size = values.shape[1]
    sums = np.zeros((count, size + 1, size + 1))
    for i in range(len(groups)):
        group = np.uint64(groups[i])
        sums[group, 0, 0] += 1
        for a in range(size):
            value = np.float64(values[i, a])
            sums[group, 0, a + 1] += value
            sums[group, a + 1, 0] += value
            for b in range(size):
                sums[group, a + 1, b + 1] += value * values[i, b]
    return sums
