"""Shape filters: the mean of a plane over a rectangle that moves with the cell.

A filter is two rows of (plane, top, left, bottom, right), in cells from the one being classified,
and responds with the first mean less the second. TextonBoost's own filters have an empty second
rectangle. Only the part of a rectangle inside the grid counts, and an empty part's mean is 0.
"""

import numpy as np

from ..jit import kernel

REACH = 40  # cells
BINS = 16  # a filter has BINS - 1 thresholds
GAIN = 64  # units of response for one level of a plane


@kernel
def integrals_of(planes: np.ndarray) -> np.ndarray:
    """(n, h + 1, w + 1 + 2 REACH) int32 sums of (n, h, w) uint8 planes with zeros either side."""
    count, height, width = planes.shape
    integrals = np.empty((count, height + 1, width + 1 + 2 * REACH), np.int32)
    running = np.zeros(integrals.shape[2], np.int32)
    inside, beyond = running[REACH + 1 :], running[REACH + 1 + width :]
    for plane in range(count):
        integrals[plane, 0] = 0
        for y in range(height):
            row, total = planes[plane, y], 0
            for x in range(width):
                total += row[x]
                inside[x] = total
            beyond[:] = total
            above, here = integrals[plane, y], integrals[plane, y + 1]
            for x in range(len(running)):
                here[x] = above[x] + running[x]
    return integrals


@kernel
def respond(integrals: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(n, h * w) int16 responses to (n, 2, 5) int16 filters."""
    height, width = integrals.shape[1] - 1, integrals.shape[2] - 1 - 2 * REACH
    stride = np.uint64(integrals.shape[2])
    responses = np.zeros((len(filters), height * width), np.int16)
    scales = np.empty(width, np.float32)
    for index in range(len(filters)):
        out = responses[index]
        for part in range(2):
            plane, top, left, bottom, right = filters[index, part]
            if top >= bottom or left >= right:
                continue
            sums = integrals[plane].ravel()
            for x in range(width):
                across = np.float32(max(min(x + right, width) - max(x + left, 0), 1))
                scales[x] = np.float32(GAIN * (1 - 2 * part)) / across
            near, far = np.uint64(REACH + left), np.uint64(REACH + right)
            for y in range(max(1 - bottom, 0), min(height - top, height)):
                y1, y2 = max(y + top, 0), min(y + bottom, height)
                upper, lower = np.uint64(y1) * stride, np.uint64(y2) * stride
                share, first = np.float32(1) / np.float32(y2 - y1), np.uint64(y * width)
                for x in range(np.uint64(width)):
                    total = np.int32(
                        sums[lower + far + x]
                        - sums[lower + near + x]
                        - sums[upper + far + x]
                        + sums[upper + near + x]
                    )
                    out[first + x] += np.int32(np.float32(total) * scales[x] * share)
    return responses


def choose_thresholds(responses: np.ndarray) -> np.ndarray:
    """(filters, BINS - 1) int16 quantiles of (filters, n) responses, beyond each one's least."""
    thresholds = np.empty((len(responses), BINS - 1), np.int16)
    # Closer together in the tails, where the rare classes are.
    shares = (1 - np.cos(np.pi * np.arange(1, BINS) / BINS)) / 2
    for row, values in zip(thresholds, np.sort(responses, axis=1), strict=True):
        values = values[np.searchsorted(values, values[0], "right") - 1 :]
        row[:] = values[(shares * len(values)).astype(int)]
    return thresholds


@kernel
def binned(responses: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """(filters, n) uint8: how many of its filter's thresholds each response exceeds."""
    bins, own = np.empty(responses.shape, np.uint8), np.empty(BINS - 1, np.int16)
    for index in range(len(bins)):
        values, counts = responses[index], bins[index]
        own[:] = thresholds[index]
        for i in range(len(values)):
            count = 0
            for level in range(BINS - 1):
                count += values[i] > own[level]
            counts[i] = count
    return bins


def random_filters(
    planes: range, count: int, smallest: int, paired: float, random: np.random.Generator
) -> np.ndarray:
    """(count, 2, 5) int16 filters at all scales. The share `paired` compares two rectangles."""
    scales = np.exp(random.uniform(np.log(smallest), np.log(REACH), (count, 1, 1)))
    scales = scales * np.exp(random.normal(-0.3, 0.3, (count, 2, 1)))
    sides = np.rint(scales * np.exp(random.normal(0, 0.6, (count, 2, 2)))).clip(1, 2 * REACH)
    # Half of the offsets along each axis are zero: what lies at the cell, or in line, says most.
    centres = random.normal(0, 0.8, (count, 2, 2)) * scales * random.integers(2, size=(count, 2, 2))
    corners = np.rint(centres - (sides - 1) / 2).clip(-REACH, REACH - sides)
    plane = np.repeat(random.choice(planes, (count, 1, 1)), 2, axis=1)
    filters = np.concatenate([plane, corners, corners + sides], axis=2).astype(np.int16)
    filters[random.random(count) >= paired, 1] = 0
    return filters


def centred_filters(planes: range, radius: int) -> np.ndarray:
    """One square about the cell for each plane."""
    square = [-radius, -radius, radius + 1, radius + 1]
    return np.array([[[plane, *square], [0] * 5] for plane in planes], np.int16).reshape(-1, 2, 5)
