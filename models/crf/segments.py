"""Segment cliques (eq. 2), from given segmentations or from superpixels made on demand."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..jit import kernel
from .energy import FINE, Segments
from .grouping import group

BLOCK = 8  # the side of the square that holds one or two superpixels
SPLIT_RANGE = 12  # a block whose channels all span less than this is one superpixel
SIZE_EXPONENT = 0.8  # theta_alpha
USUAL_VARIANCE = 300  # summed over the channels; G(c) is 1 / e here
FLOOR = 0.2  # theta_p / (theta_p + theta_v): the share of the weight that any segment has


def segment_term(
    planes: np.ndarray, segmentations: Sequence[np.ndarray] | None, weight: float, tolerance: float
) -> tuple[Callable[[np.ndarray], Segments], int]:
    """`Energy.segments` and `Energy.pull` for (3, H, W) uint8 colour planes.

    A segmentation is (H, W) integer ids counted from 0; with None, superpixels serve. `weight` is
    gamma_max / Q, in the unary's unit, for a small segment of one colour; Q = tolerance |c|.
    """
    if not 0 < tolerance < 0.5:
        raise ValueError(f"a segment's tolerance must lie between 0 and 0.5, not {tolerance}")
    shape, flat = planes.shape[1:], planes.reshape(3, -1)

    def weigh(firsts: np.ndarray, members: np.ndarray) -> Segments:
        terms = _slopes_and_caps(flat, firsts, members, float(weight * FINE), tolerance)
        return Segments(firsts, members, *terms)

    if weight and segmentations is None:
        return lambda pixels: weigh(*superpixels(planes, pixels)), math.ceil(weight)
    layers = segmentations if weight and segmentations is not None else []
    keys, count = np.empty((len(layers), *shape), np.uint32), 0
    for layer, ids in enumerate(layers):
        if ids.shape != shape or ids.min() < 0 or ids.max() >= ids.size:
            raise ValueError(f"a segmentation must be {shape}, with ids counted from 0")
        keys[layer] = ids
        keys[layer] += count
        count += int(ids.max()) + 1
    firsts, order = group(keys.reshape(-1), count)
    segments = weigh(firsts, order % flat.shape[1])
    return lambda _: segments, math.ceil(weight * len(layers))


@kernel
def _slopes_and_caps(
    planes: np.ndarray, firsts: np.ndarray, members: np.ndarray, weight: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """gamma_max = |c|^theta_alpha (theta_p + theta_v G(c)), but linear in |c| up to one block."""
    slopes, caps = np.empty(len(firsts) - 1, np.int64), np.empty(len(firsts) - 1, np.int64)
    for c in range(len(slopes)):
        red = green = blue = squares = 0
        for m in range(firsts[c], firsts[c + 1]):
            r, g, b = planes[0, members[m]], planes[1, members[m]], planes[2, members[m]]
            red, green, blue = red + np.int64(r), green + np.int64(g), blue + np.int64(b)
            squares += np.int64(r * r + g * g + b * b)
        size = max(np.int64(firsts[c + 1] - firsts[c]), 1)
        variance = squares / size - (red / size) ** 2 - (green / size) ** 2 - (blue / size) ** 2
        slope = weight * (FLOOR + (1 - FLOOR) * np.exp(-variance / USUAL_VARIANCE))
        if size > BLOCK**2:
            slope *= (size / BLOCK**2) ** (SIZE_EXPONENT - 1)
        slopes[c] = slope
        caps[c] = slopes[c] * size * tolerance
    return slopes, caps


@kernel
def superpixels(planes: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split each block that holds one of the flat `pixels` at the middle of its widest channel.

    Blocks are independent, so leaving some out changes no other. Gives `Segments.firsts` and
    `Segments.members` for (3, H, W) uint8 colour planes.
    """
    _, height, width = planes.shape
    flat = planes.reshape(3, height * width)
    wanted = np.zeros((height // BLOCK + 1, width // BLOCK + 1), np.bool_)
    for p in pixels:
        y, x = np.uint32(p) // np.uint32(width), np.uint32(p) % np.uint32(width)
        wanted[y // BLOCK, x // BLOCK] = True
    firsts, members = np.empty(2 * wanted.size + 1, np.uint32), np.empty(height * width, np.uint32)
    places, colours = np.empty(BLOCK**2, np.uint32), np.zeros((3, BLOCK**2), np.uint8)
    firsts[0] = count = 0
    for top in range(0, height, BLOCK):
        for left in range(0, width, BLOCK):
            if not wanted[top // BLOCK, left // BLOCK]:
                continue
            size = 0
            for y in range(top, min(top + BLOCK, height)):
                for x in range(left, min(left + BLOCK, width)):
                    p, m = np.uint32(y * width + x), np.uint32(size)
                    places[m], size = p, size + 1
                    colours[0, m], colours[1, m], colours[2, m] = flat[0, p], flat[1, p], flat[2, p]
            widest, span, middle = 0, SPLIT_RANGE - 1, 255
            for channel in range(3):
                low = high = colours[channel, 0]
                for m in range(size):
                    low, high = min(low, colours[channel, m]), max(high, colours[channel, m])
                if np.int64(high - low) > span:
                    widest, span, middle = channel, np.int64(high - low), np.int64(high + low) // 2
            front = np.int64(firsts[count])
            end = back = front + size
            for m in range(size):
                members[np.uint32(front)] = members[np.uint32(back - 1)] = places[m]
                dark = colours[widest, m] <= middle
                front, back = front + dark, back - (not dark)
            firsts[count + 1], firsts[count + 2] = front, end
            count += 1 + (front < end)
    return firsts[: count + 1], members[: firsts[count]]
