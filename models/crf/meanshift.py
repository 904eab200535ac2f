"""Mean-shift segmentations (Comaniciu and Meer), which give the paper's segment cliques."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..images import check_image
from ..jit import kernel

TAPS = 2  # the window is sampled at this many points on each side of its centre, along each axis
MAX_SHIFTS = 4
SAME_MODE = 0.35  # neighbours join when their modes' colours are this near, in bandwidths


class Bandwidth(NamedTuple):
    spatial: int  # pixels from the window's centre to its edge; a multiple of TAPS
    colour: float  # a distance in 8-bit Lab
    smallest: int  # the fewest pixels in a segment


BANDWIDTHS = (Bandwidth(4, 9, 50), Bandwidth(6, 13, 120))


def segmentations(
    image: np.ndarray, bandwidths: Sequence[Bandwidth] = BANDWIDTHS
) -> list[np.ndarray]:
    """For each bandwidth, (H, W) int32 ids from 0 of an RGB image's 4-connected segments."""
    check_image(image)
    lab, found = cv2.cvtColor(image, cv2.COLOR_RGB2Lab), []
    for spatial, colour, smallest in bandwidths:
        if spatial < TAPS or spatial % TAPS or not colour > 0:
            raise ValueError(f"bandwidths must be positive, the spatial one a multiple of {TAPS}")
        padded = cv2.copyMakeBorder(lab, spatial, spatial, spatial, spatial, cv2.BORDER_REPLICATE)
        modes = _modes(padded, spatial, int(colour**2))
        ids = _join(modes, (SAME_MODE * colour) ** 2)
        found.append(_absorb_small(ids, modes, smallest))
    return found


@kernel
def _modes(padded: np.ndarray, spatial: int, limit: int) -> np.ndarray:
    """Move each pixel to the mean place and colour of the like pixels around it, until it rests.

    Gives the (H, W, 3) float32 colours reached, for Lab with a border of `spatial` pixels.
    """
    height, width = padded.shape[0] - 2 * spatial, padded.shape[1] - 2 * spatial
    flat, stride, step = padded.ravel(), 3 * padded.shape[1], spatial // TAPS
    modes = np.empty((height, width, 3), np.float32)
    for row in range(height):
        for column in range(width):
            y, x, mode = row, column, modes[row, column]
            at = (y + spatial) * stride + 3 * (x + spatial)
            light, a, b = np.int64(flat[at]), np.int64(flat[at + 1]), np.int64(flat[at + 2])
            mode[0], mode[1], mode[2] = light, a, b
            for _ in range(MAX_SHIFTS):
                count = down = right = lighter = redder = yellower = 0
                for i in range(2 * TAPS + 1):
                    for j in range(2 * TAPS + 1):
                        tap = np.uint64((y + i * step) * stride + 3 * (x + j * step))
                        dl = flat[tap] - light
                        da, db = flat[tap + np.uint64(1)] - a, flat[tap + np.uint64(2)] - b
                        like = np.int64(dl * dl + da * da + db * db <= limit)
                        count += like
                        down, right = down + like * (i - TAPS), right + like * (j - TAPS)
                        lighter += like * dl
                        redder, yellower = redder + like * da, yellower + like * db
                share = 1 / max(count, 1)
                mode[0], mode[1] = light + lighter * share, a + redder * share
                mode[2] = b + yellower * share
                if (lighter**2 + redder**2 + yellower**2) * share**2 < 0.02 * limit:
                    break
                light, a, b = int(mode[0] + 0.5), int(mode[1] + 0.5), int(mode[2] + 0.5)
                y = min(max(int(y + down * step * share + 0.5), 0), height - 1)
                x = min(max(int(x + right * step * share + 0.5), 0), width - 1)
    return modes


@kernel
def _root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _unite(parents: np.ndarray, one: int, other: int) -> None:
    one, other = _root(parents, one), _root(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel
def _numbered(parents: np.ndarray) -> np.ndarray:
    """Each item's set, counted from 0. A parent never comes after its child."""
    ids, count = np.empty(len(parents), np.int32), 0
    for item, parent in enumerate(parents):
        ids[item] = count if parent == item else ids[parent]
        count += parent == item
    return ids


@kernel
def _distance(colours: np.ndarray, one: int, other: int) -> float:
    total = 0.0
    for channel in range(3):
        total += (colours[one, channel] - colours[other, channel]) ** 2
    return total


@kernel
def _join(modes: np.ndarray, limit: float) -> np.ndarray:
    """Connected components of neighbours whose modes lie within a squared distance."""
    height, width, _ = modes.shape
    colours, parents = modes.reshape(-1, 3), np.arange(height * width)
    for y in range(height):
        for x in range(width):
            p = y * width + x
            if x and _distance(colours, p, p - 1) <= limit:
                parents[p] = parents[p - 1]
            if y and _distance(colours, p, p - width) <= limit:
                _unite(parents, p, p - width)
    return _numbered(parents).reshape(height, width)


@kernel
def _absorb_small(ids: np.ndarray, modes: np.ndarray, smallest: int) -> np.ndarray:
    """Merge each small segment with its neighbour of nearest colour, until none is small."""
    width, flat, colours = ids.shape[1], ids.ravel(), modes.reshape(-1, 3)
    while True:
        count = flat.max() + 1
        sizes, means = np.zeros(count, np.int64), np.zeros((count, 3))
        for p, own in enumerate(flat):
            sizes[own] += 1
            for channel in range(3):
                means[own, channel] += colours[p, channel]
        if count == 1 or sizes.min() >= smallest:
            return ids
        for own in range(count):
            for channel in range(3):
                means[own, channel] /= sizes[own]
        nearest, least = np.arange(count), np.full(count, np.inf)
        for y in range(len(ids)):
            for x in range(width):
                own = ids[y, x]
                for other in (ids[max(y - 1, 0), x], ids[y, max(x - 1, 0)]):
                    if other != own:
                        distance = _distance(means, own, other)
                        if distance < least[own]:
                            nearest[own], least[own] = other, distance
                        if distance < least[other]:
                            nearest[other], least[other] = own, distance
        parents = np.arange(count)
        for own in np.flatnonzero(sizes < smallest):
            _unite(parents, int(own), nearest[own])
        merged = _numbered(parents)
        for p in range(len(flat)):
            flat[p] = merged[flat[p]]
