"""The Gibbs sampler's conditional distributions (section 3.4). Positions are in grid cells."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .colours import COMPONENTS, density
from .crops import SIDE

FEWEST = 4  # patches from which a blob's extent is drawn
CELL = 0.25  # variance added to an extent, so that a row of patches is not flat
NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))  # y, x steps, as in `boundaries.edge_weights`


class Weights(NamedTuple):
    """The powers of eq. 11's factors, and the priors. Overlapping patches are not independent."""

    words: float
    colour: float
    position: float
    gamma: float  # eq. 3
    bias: float  # nats for any blob over the background
    rarity: float = 0.0  # nats against a blob, for each of `BlobModel.rarities`
    outline: float = 0.0  # of a blob's outline, stretched over its window
    alpha: float = 1.0  # the Dirichlet process's concentration


class Field(NamedTuple):
    """What stays fixed: the image, and the model's view of it."""

    evidence: np.ndarray  # (rows, columns, L + 1) float32: see `BlobModel.evidence`
    rarities: np.ndarray  # (L + 1,) float64
    colours: np.ndarray  # (rows, columns, 3) float32
    edges: np.ndarray  # see `boundaries.edge_weights`


class Blobs(NamedTuple):
    """Theta. Blob 0 is the background, which is uniform over the whole grid."""

    categories: np.ndarray  # (K,) int64
    means: np.ndarray  # (K, 2) float64: x, y
    covariances: np.ndarray  # (K, 2, 2) float64
    mixtures: np.ndarray  # see `colours`
    windows: np.ndarray  # (K, 4) int64: the only patches that each may take
    outlines: np.ndarray  # (K, SIDE, SIDE) float32: see `Outlines.log_odds`


def draw_extents(moments: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Eqs. 6 and 7, from the (K, 3, 3) sums of (1, X) (1, X)^T over at least FEWEST patches each.

    The Wishart draw, by Bartlett's factors, is divided by N - 1 so that its mean is the covariance.
    """
    sizes = moments[:, 0, 0]
    centres = moments[:, 0, 1:] / sizes[:, None]
    spread = moments[:, 1:, 1:] / sizes[:, None, None] - centres[:, :, None] * centres[:, None]
    roots = np.linalg.cholesky(spread + CELL * np.eye(2))
    steps = (roots @ random.standard_normal((len(sizes), 2, 1)))[..., 0]
    bartlett = np.zeros_like(roots)
    bartlett[:, [0, 1], [0, 1]] = np.sqrt(random.chisquare(sizes[:, None] - [1, 2]))
    bartlett[:, 1, 0] = random.standard_normal(len(sizes))
    factors = roots @ bartlett
    covariances = factors @ factors.transpose(0, 2, 1) / (sizes - 1)[:, None, None]
    return centres + steps / np.sqrt(sizes)[:, None], covariances


def draw_categories(evidence: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Eqs. 8 and 12, from the (K, L + 1) sums of log p(w | l) over each blob: one of 1 to L."""
    things = evidence[:, 1:]
    return 1 + (things + random.gumbel(size=things.shape)).argmax(1)


def draw_owners(
    field: Field,
    blobs: Blobs,
    weights: Weights,
    owners: np.ndarray,
    sizes: np.ndarray,
    random: np.random.Generator,
) -> None:
    """One sweep of eq. 9, in place. A blob that has no other patch is new, and weighs alpha.

    `owners` is b, as (rows + 2, columns + 2) int64 with a rim. `sizes` is N, as (K,) int64.
    """
    rows, columns, _ = field.colours.shape
    precisions = np.linalg.inv(blobs.covariances)
    # The log of each Gaussian's peak, over the background's uniform density
    peaks = np.log(rows * columns * np.sqrt(np.linalg.det(precisions)) / (2 * np.pi))
    chances = random.random((rows, columns), np.float32)
    _sweep(field, blobs, precisions, peaks, Weights(*map(float, weights)), owners, sizes, chances)


@kernel
def _sweep(
    field: Field,
    blobs: Blobs,
    precisions: np.ndarray,
    peaks: np.ndarray,
    weights: Weights,
    owners: np.ndarray,
    sizes: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Eq. 9, with eq. 11's likelihood, and eq. 5's penalty between differing blobs."""
    evidence, rarities, colours, edges = field
    categories, means, _, mixtures, windows, outlines = blobs
    crossing, rivals = np.empty(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    logs, running = np.empty(len(sizes)), np.empty(COMPONENTS, np.float32)
    for y in range(chances.shape[0]):
        crossed, left, right = 0, chances.shape[1], 0
        for k in range(1, len(sizes)):
            if windows[k, 1] <= y < windows[k, 3]:
                crossing[crossed], crossed = k, crossed + 1
                left, right = min(left, windows[k, 0]), max(right, windows[k, 2])
        for x in range(left, right):
            count = 1
            for c in range(crossed):
                if windows[crossing[c], 0] <= x < windows[crossing[c], 2]:
                    rivals[count], count = crossing[c], count + 1
            if count == 1:
                continue
            sizes[owners[y + 1, x + 1]] -= 1
            most = -np.inf
            for c in range(count):
                k, agreeing = rivals[c], np.float32(0)
                for way in range(4):
                    dy, dx = NEIGHBOURS[way]
                    agreeing += edges[way, y + 1, x + 1] * (owners[y + 1 + dy, x + 1 + dx] == k)
                    back = y + 1 - dy, x + 1 - dx
                    agreeing += edges[way, back[0], back[1]] * (owners[back] == k)
                rgb = density(
                    mixtures, k, colours[y, x, 0], colours[y, x, 1], colours[y, x, 2], running
                )
                log = weights.gamma * agreeing + weights.colour * np.log(rgb)
                if k:
                    u, v = x + 0.5 - means[k, 0], y + 0.5 - means[k, 1]
                    distance = precisions[k, 0, 0] * u * u + precisions[k, 1, 1] * v * v
                    distance += 2 * precisions[k, 0, 1] * u * v
                    log += weights.position * (peaks[k] - distance / 2)
                    log += weights.bias - weights.rarity * rarities[categories[k]]
                    row = SIDE * (y + 0.5 - windows[k, 1]) / (windows[k, 3] - windows[k, 1])
                    column = SIDE * (x + 0.5 - windows[k, 0]) / (windows[k, 2] - windows[k, 0])
                    log += weights.outline * outlines[k, int(row), int(column)]
                    log += weights.words * evidence[y, x, categories[k]]
                logs[c], most = log, max(most, log)
            total = 0.0
            for c in range(count):
                prior = sizes[rivals[c]] if sizes[rivals[c]] else weights.alpha
                total += prior * np.exp(np.float32(logs[c] - most))
                logs[c] = total
            chosen = 0
            for c in range(count - 1):
                chosen += logs[c] <= chances[y, x] * total
            owners[y + 1, x + 1] = rivals[chosen]
            sizes[rivals[chosen]] += 1
