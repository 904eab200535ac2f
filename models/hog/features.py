"""HOG cells after Felzenszwalb et al. (2010), with colour."""

import numpy as np

from ..jit import kernel

CELL = 4  # pixels
RIM = 2  # cells used up on each side: one by the gradients' votes, one by normalisation
BINS = 18
FEATURES = 32  # 18 directions, 9 orientations, 2 energies, lightness and 2 colour differences
CLIP = np.float32(0.2)
FLOOR = np.float32(2000)  # keeps a flat cell's noise from being normalised up

# The feature that each one becomes in the mirrored image.
MIRROR = np.r_[(9 - np.arange(18)) % 18, 18 + (9 - np.arange(9)) % 9, 27:32]
_ANGLES = np.arange(BINS // 2) * 2 * np.pi / BINS
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)


def features(rgb: np.ndarray) -> np.ndarray:
    """(FEATURES, H/CELL - 2 RIM, W/CELL - 2 RIM) float32 for a (3, H, W) uint8 image."""
    histograms = _histograms(rgb)
    found = np.empty((FEATURES, len(histograms[0]) - 2, histograms.shape[2] - 2), np.float32)
    _normalise(histograms, found)
    _colours(rgb, found[-3:])
    return found


def mirror(windows: np.ndarray) -> np.ndarray:
    """The (..., FEATURES, h, w) features of the mirrored image."""
    return windows[..., MIRROR, :, ::-1]


@kernel
def _gradients(rgb: np.ndarray, y: int, sizes: np.ndarray, bins: np.ndarray) -> None:
    """One row's gradients, from its second pixel on, each in the colour where it is strongest."""
    count = rgb.shape[2] - 2
    dx, dy = np.zeros(count, np.float32), np.zeros(count, np.float32)
    for colour in range(3):
        row, above, below = rgb[colour, y], rgb[colour, y - 1, 1:], rgb[colour, y + 1, 1:]
        for x in range(count):
            across = np.float32(row[x + 2]) - np.float32(row[x])
            down = np.float32(below[x]) - np.float32(above[x])
            old_x, old_y = dx[x], dy[x]
            stronger = across * across + down * down > old_x * old_x + old_y * old_y
            dx[x], dy[x] = across if stronger else old_x, down if stronger else old_y
    for x in range(count):
        best, chosen = np.float32(0), np.int32(0)
        for k in range(BINS // 2):
            along = dx[x] * _COS[k] + dy[x] * _SIN[k]
            own = np.int32(k) if along > 0 else np.int32(k + BINS // 2)
            chosen = own if abs(along) > best else chosen
            best = max(best, abs(along))
        sizes[x], bins[x] = np.sqrt(dx[x] * dx[x] + dy[x] * dy[x]), chosen


@kernel
def _histograms(rgb: np.ndarray) -> np.ndarray:
    """(BINS, rows, columns) for all but the outermost cells. A pixel votes into four, linearly."""
    _, height, width = rgb.shape
    rows, columns = height // CELL, width // CELL
    sums = np.zeros((rows, BINS * columns), np.float32)
    sizes, bins = np.empty(width, np.float32), np.empty(width, np.uint32)
    line = np.empty(BINS * columns, np.float32)
    for y in range((rows - 1) * CELL):
        _gradients(rgb, y + CELL // 2, sizes, bins)
        line[:] = 0
        for column in range(columns - 1):
            for step in range(CELL):
                x = np.uint32(column * CELL + step + CELL // 2 - 1)
                at, right = np.uint32(bins[x] * columns + column), np.float32((step + 0.5) / CELL)
                line[at] += sizes[x] * (np.float32(1) - right)
                line[np.uint32(at + 1)] += sizes[x] * right
        upper, lower = sums[y // CELL], sums[y // CELL + 1]
        down = np.float32((y % CELL + 0.5) / CELL)
        for i in range(len(line)):
            upper[i] += line[i] * (np.float32(1) - down)
            lower[i] += line[i] * down
    inner = np.empty((BINS, rows - 2, columns - 2), np.float32)
    for k in range(BINS):
        for y in range(rows - 2):
            source, target = sums[y + 1, k * columns + 1 :], inner[k, y]
            for x in range(columns - 2):
                target[x] = source[x]
    return inner


@kernel
def _normalise(histograms: np.ndarray, out: np.ndarray) -> None:
    """Divide each cell by the energy of its four 2x2 blocks in turn, clip, and add up."""
    _, rows, columns = histograms.shape
    flat, half = histograms.reshape(BINS, -1), BINS // 2
    energy = np.zeros(rows * columns, np.float32)
    for k in range(half):
        for i in range(len(energy)):
            energy[i] += (flat[k, i] + flat[k + half, i]) ** 2
    scales, under = np.empty(len(energy), np.float32), energy[columns:]
    for i in range(len(under) - 1):
        block = energy[i] + energy[i + 1] + under[i] + under[i + 1]
        scales[i] = np.float32(1) / np.sqrt(block + FLOOR)
    values = np.empty(columns - 2, np.float32)
    for y in range(rows - 2):
        above, below = scales[y * columns :], scales[(y + 1) * columns :]
        top, bottom = out[BINS + half, y], out[BINS + half + 1, y]
        top[:], bottom[:] = 0, 0
        for k in range(BINS + half):
            own, opposite = histograms[k % BINS, y + 1, 1:], histograms[k % half + half, y + 1, 1:]
            both, target = np.float32(k >= BINS), out[k, y]
            for x in range(len(values)):
                values[x] = own[x] + both * opposite[x]
            for x in range(len(values)):
                value = values[x]
                high = min(value * above[x], CLIP) + min(value * above[x + 1], CLIP)
                low = min(value * below[x], CLIP) + min(value * below[x + 1], CLIP)
                target[x] = (high + low) * np.float32(0.5)
                top[x] += both * high * np.float32(1 / 6)
                bottom[x] += both * low * np.float32(1 / 6)


@kernel
def _colours(rgb: np.ndarray, out: np.ndarray) -> None:
    """Each cell's lightness, and its red and blue against green as shares of that."""
    _, rows, columns = out.shape
    sums = np.empty((3, columns * CELL), np.float32)
    for y in range(rows):
        sums[:] = 0
        for colour in range(3):
            for step in range(CELL):
                row, total = rgb[colour, (y + RIM) * CELL + step, RIM * CELL :], sums[colour]
                for x in range(len(total)):
                    total[x] += row[x]
        for x in range(columns):
            red = green = blue = np.float32(0)
            for i in range(x * CELL, (x + 1) * CELL):
                red, green, blue = red + sums[0, i], green + sums[1, i], blue + sums[2, i]
            light = red + green + blue + np.float32(24 * CELL * CELL)
            out[0, y, x] = np.sqrt(light / np.float32(765 * CELL * CELL)) - np.float32(0.5)
            out[1, y, x], out[2, y, x] = 3 * (red - green) / light, 3 * (blue - green) / light
