"""Gall and Lempitsky's 32 feature channels.

Every filter runs over a plane as one flat row, which vectorises at any width. What wraps round a
row's end lands in the strip that `channels` leaves undefined.
"""

import numpy as np

from ..jit import kernel

CHANNELS = 32
BORDER = 5  # pixels used up on each side: 1 by derivatives, 2 by the bins' sum, 2 by min and max
BINS = 9

_WHITE = 4095
_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
# What each level of R, G and B adds to X, Y and Z, relative to white, in 16 bits each
_XYZ = np.einsum("oc,v->cvo", _TO_XYZ / _TO_XYZ.sum(1, keepdims=True), _LINEAR * _WHITE)
_XYZ = np.rint(_XYZ).astype(np.int64) @ np.array([1, 1 << 16, 1 << 32])
_RATIOS = np.arange(_WHITE + 2) / _WHITE
_ROOTS = np.where(_RATIOS > 0.008856, np.cbrt(_RATIOS), 7.787 * _RATIOS + 16 / 116)
_ROOTS = np.rint(_ROOTS * 4096).astype(np.int16)
_ANGLES = np.arange(-1, BINS + 1) * np.pi / BINS
_DIRECTIONS = np.rint(64 * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)).astype(np.int16)


@kernel
def channels(rgb: np.ndarray) -> np.ndarray:
    """The (32, H, W) uint8 channels of a (3, H, W) uint8 image.

    L, a, b, |dx|, |dy|, |dxx|, |dyy| and 9 gradient bins through a 5x5 max filter, then the same
    through a min filter. Entry (y, x) describes pixel (y + BORDER, x + BORDER), so the last
    2 * BORDER rows and columns are undefined.
    """
    _, height, width = rgb.shape
    size = height * width
    lab = _lab(rgb.reshape(3, size))
    slopes, derivatives = _derivatives(lab[0], width)
    found = np.empty((CHANNELS, size), np.uint8)
    spare, sums = np.empty((3, size), np.uint8), np.empty(size, np.uint16)
    count = size - 6 * (width + 1)
    for channel in range(CHANNELS // 2):
        if channel < 3:
            plane = lab[channel, 3 * (width + 1) :]
        elif channel < 7:
            plane = derivatives[channel - 3, 2 * (width + 1) :]
        else:
            plane = spare[2]
            _gradient_bin(slopes[0], slopes[1], channel - 7, plane)
            _sum_5x5(plane, width, count, sums)
        _extremes(plane, plane, 1, count - 4, spare[0], spare[1])
        high, low = found[channel], found[CHANNELS // 2 + channel]
        _extremes(spare[0], spare[1], width, count - 4 - 4 * width, high, low)
    return found.reshape(CHANNELS, height, width)


@kernel
def _lab(rgb: np.ndarray) -> np.ndarray:
    """CIE Lab of sRGB in the usual 8-bit form: 2.55 L, a + 128, b + 128."""
    lab = np.empty(rgb.shape, np.uint8)
    for i in range(rgb.shape[1]):
        xyz = _XYZ[0, rgb[0, i]] + _XYZ[1, rgb[1, i]] + _XYZ[2, rgb[2, i]]
        x, y, z = _ROOTS[xyz & 0xFFFF], _ROOTS[xyz >> 16 & 0xFFFF], _ROOTS[xyz >> 32 & 0xFFFF]
        lab[0, i] = (4733 * y - 2641100) >> 16
        lab[1, i] = (500 * (x - y) + 526336) >> 12
        lab[2, i] = (200 * (y - z) + 526336) >> 12
    return lab


@kernel
def _derivatives(light: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """3x3 Sobel filters over 4: signed dx and dy, and |dx|, |dy|, |dxx|, |dyy| up to 255."""
    count = len(light) - 2 * (width + 1)
    slopes, sizes = np.empty((2, count), np.int16), np.empty((4, count), np.uint8)
    for axis in range(2):
        along, across = (1, width) if axis == 0 else (width, 1)
        smooth = np.empty(count + 2 * along, np.int16)
        middle, last = light[across:], light[2 * across :]
        for i in range(len(smooth)):
            smooth[i] = light[i] + 2 * middle[i] + last[i]
        here, after = smooth[along:], smooth[2 * along :]
        slope, first, second = slopes[axis], sizes[axis], sizes[2 + axis]
        for i in range(count):
            slope[i] = np.int16(after[i] - smooth[i] + 2) >> 2
            first[i] = abs(slope[i])
        for i in range(count):
            bend = np.int16(np.int16(smooth[i] - 2 * here[i] + after[i] + 2) >> 2)
            second[i] = min(abs(bend), np.int16(255))
    return slopes, sizes


@kernel
def _gradient_bin(dx: np.ndarray, dy: np.ndarray, index: int, out: np.ndarray) -> None:
    """A bin's share of each gradient, which falls to nothing at the next bins' directions.

    A cross product with a neighbour's direction is the magnitude times the sine of the angle to
    it. So the lesser of the two interpolates between bins with no arctangent and no square root.
    """
    cos_before, sin_before = _DIRECTIONS[index, 0], _DIRECTIONS[index, 1]
    cos_after, sin_after = _DIRECTIONS[index + 2, 0], _DIRECTIONS[index + 2, 1]
    for i in range(len(dx)):
        past = np.int16(dy[i] * cos_before - dx[i] * sin_before)
        short = np.int16(dx[i] * sin_after - dy[i] * cos_after)
        share = max(min(past, short), np.int16(-max(past, short)), np.int16(0))
        out[i] = np.int16(share + 16) >> 5


@kernel
def _sum_5x5(plane: np.ndarray, width: int, count: int, rows: np.ndarray) -> None:
    """Replace the first `count` entries with a quarter of their 5x5 sums, up to 255."""
    for i in range(count + 4 * width):
        rows[i] = plane[i] + plane[i + 1] + plane[i + 2] + plane[i + 3] + plane[i + 4]
    b, c, d, e = rows[width:], rows[2 * width :], rows[3 * width :], rows[4 * width :]
    for i in range(count):
        plane[i] = min(
            np.uint16(np.uint16(rows[i] + b[i] + c[i] + d[i] + e[i]) >> 2), np.uint16(255)
        )


@kernel
def _extremes(
    highs: np.ndarray, lows: np.ndarray, step: int, count: int, high: np.ndarray, low: np.ndarray
) -> None:
    """The max of five `highs` and the min of five `lows`, `step` apart."""
    b, c, d, e = highs[step:], highs[2 * step :], highs[3 * step :], highs[4 * step :]
    for i in range(count):
        high[i] = max(highs[i], b[i], c[i], d[i], e[i])
    b, c, d, e = lows[step:], lows[2 * step :], lows[3 * step :], lows[4 * step :]
    for i in range(count):
        low[i] = min(lows[i], b[i], c[i], d[i], e[i])
