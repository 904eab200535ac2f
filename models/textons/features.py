"""What each cell of the grid looks like: descriptors to cluster, and plain measurements."""

from typing import NamedTuple

import cv2
import numpy as np

from ..images import check_image
from ..jit import kernel

HEIGHT = 240  # the paper's working size
CELL = 3  # pixels along a cell's side
ROWS = HEIGHT // CELL
MAX_COLUMNS = 5 * ROWS  # a wider image is squeezed
BANK_SCALE = 0.7  # kappa: the narrowest filter's sigma, in pixels
ORIENTATIONS = 8
HOG_STEP = 2  # cells between the 3 x 3 histograms of a descriptor
DIMENSIONS = {"texton": 17, "colour": 3, "hog": 9 * ORIENTATIONS, "location": 2}
MEASUREMENTS = 20 + 2 * ORIENTATIONS


class Features(NamedTuple):
    descriptors: list[np.ndarray]  # (dimensions, ROWS, columns) float32 for each of DIMENSIONS
    measurements: np.ndarray  # (MEASUREMENTS, ROWS, columns) uint8


def working_size(image: np.ndarray) -> np.ndarray:
    """An (H, W, 3) uint8 image at HEIGHT, a whole number of cells wide."""
    check_image(image)
    height, width, _ = image.shape
    columns = min(max(round(ROWS * width / height), 2), MAX_COLUMNS)
    # Area averaging blurs an image that barely shrinks, and fine texture is evidence.
    method = cv2.INTER_AREA if height > 1.1 * HEIGHT else cv2.INTER_CUBIC
    return cv2.resize(image, (columns * CELL, HEIGHT), interpolation=method)


def describe(image: np.ndarray) -> Features:
    """The features of an RGB image of working size."""
    image = even_exposure(image)
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32) - np.float32(128)
    light = np.ascontiguousarray(lab[..., 0])
    colour = _cells(lab).transpose(2, 0, 1)
    bank = filter_bank(lab)
    fine, fine_strength = _hog(light, CELL)
    coarse, coarse_strength = _hog(_cells(_blur(light, 1)), 1)
    y, x = ((np.arange(n, dtype=np.float32) + 0.5) / n for n in colour.shape[1:])
    location = np.stack(np.meshgrid(y, x, indexing="ij"))

    # On a dashcam this patch is nearly always road, which shows the colour of the light.
    ahead = colour[:, -ROWS // 6 :, len(x) // 3 : len(x) - len(x) // 3]
    relative = colour - np.median(ahead, axis=(1, 2), keepdims=True)
    red, green, blue = np.log(_cells(image).astype(np.float32) + 8).transpose(2, 0, 1)
    ridges = [cv2.Sobel(light, -1, *order, ksize=3) for order in ((2, 0), (0, 2))]
    signed = [
        *(colour * np.array([1, 3, 3], np.float32)[:, None, None]),
        *(relative * np.array([1, 5, 5], np.float32)[:, None, None]),
        *(200 * (red - green), 200 * (blue - green)),
        *(4 * bank[9:12]),
    ]
    unsigned = [
        *(255 * location),
        510 * np.abs(location[1] - 0.5),
        30 * np.sqrt(np.hypot(relative[1], relative[2])),
        *(20 * np.sqrt(strength) for strength in (fine_strength, coarse_strength)),
        *(16 * np.sqrt(_cells(np.abs(ridge))) for ridge in ridges),
        60 * np.log1p(_cells(np.abs(light - _blur(light, BANK_SCALE))) * 4),
        *(128 * fine),
        *(128 * coarse),
    ]
    measurements = np.concatenate([np.stack(signed) + 128, np.stack(unsigned)]).clip(0, 255)
    # The square root keeps a few strong edges from taking all the clusters.
    textons = np.copysign(np.sqrt(np.abs(bank)), bank)
    return Features([textons, colour, _blocks(fine), location], measurements.astype(np.uint8))


def even_exposure(image: np.ndarray) -> np.ndarray:
    """Stretch the levels and bend them to a fixed mean, so that dusk resembles day."""
    sample = image[::4, ::4].mean(axis=2)
    black, white = np.percentile(sample, [0.5, 99])
    span = max(white - black / 2, 64)
    levels = np.clip((np.arange(256) - black / 2) / span, 0, 1)
    middle = np.exp(np.log(np.clip((sample - black / 2) / span, 0.02, 0.98)).mean())
    gamma = np.clip(np.log(0.4) / np.log(middle), 0.4, 1.6)
    return cv2.LUT(image, np.rint(255 * levels**gamma).astype(np.uint8))


def filter_bank(lab: np.ndarray) -> np.ndarray:
    """TextonBoost's 17 responses at the cells' centres, (17, ROWS, columns) float32.

    Gaussians at 1, 2 and 4 kappa on L, a and b; then, on L and normalised for scale, Laplacians
    of Gaussians at 1, 2, 4 and 8 kappa, and x and y derivatives at 2 and 4 kappa.
    """
    centres = np.s_[CELL // 2 :: CELL, CELL // 2 :: CELL]
    sigmas = [BANK_SCALE * scale for scale in (1, 2, 4, 8)]
    blurred = [_blur(lab, sigma) for sigma in sigmas[:3]]
    lights = [np.ascontiguousarray(image[..., 0]) for image in blurred]
    lights.append(_blur(np.ascontiguousarray(lab[..., 0]), sigmas[3]))
    responses = [image[centres][..., channel] for image in blurred for channel in range(3)]
    for sigma, light in zip(sigmas, lights, strict=True):
        responses.append(cv2.Laplacian(light, -1, scale=sigma**2)[centres])
    for sigma, light in zip(sigmas[1:3], lights[1:3], strict=True):
        responses += [slope[centres] * sigma for slope in _slopes(light)]
    return np.stack(responses)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * round(3 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)


def _slopes(light: np.ndarray) -> list[np.ndarray]:
    return [cv2.Sobel(light, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]


def _cells(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (image.shape[1] // CELL, ROWS), interpolation=cv2.INTER_AREA)


def _hog(light: np.ndarray, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's orientation histogram, normalised by those around it, and its mean gradient."""
    dx, dy = _slopes(light)
    histograms = _histograms(cv2.magnitude(dx, dy), cv2.phase(dx, dy), cell)
    strength = histograms.sum(axis=0)
    return np.sqrt(histograms / (_blur(strength, 2) + np.float32(1))), strength


@kernel
def _histograms(magnitudes: np.ndarray, angles: np.ndarray, cell: int) -> np.ndarray:
    """Share each gradient between the two nearest unsigned orientations."""
    rows, columns = magnitudes.shape[0] // cell, magnitudes.shape[1] // cell
    histograms = np.zeros((ORIENTATIONS, rows, columns), np.float32)
    for y in range(rows * cell):
        row = y // cell
        for column in range(columns):
            for x in range(column * cell, (column + 1) * cell):
                place = angles[y, x] * np.float32(ORIENTATIONS / np.pi)
                below, weight = int(place), magnitudes[y, x] / np.float32(cell * cell)
                share = place - np.float32(below)
                histograms[below % ORIENTATIONS, row, column] += weight - weight * share
                histograms[(below + 1) % ORIENTATIONS, row, column] += weight * share
    return histograms


def _blocks(histograms: np.ndarray) -> np.ndarray:
    """The 3 x 3 smoothed histograms around each cell, end to end."""
    _, rows, columns = histograms.shape
    smooth = np.stack([cv2.blur(plane, (3, 3)) for plane in histograms])
    padded = np.pad(smooth, [(0, 0), (HOG_STEP, HOG_STEP), (HOG_STEP, HOG_STEP)], "edge")
    steps = range(0, 3 * HOG_STEP, HOG_STEP)
    return np.concatenate([padded[:, y : y + rows, x : x + columns] for y in steps for x in steps])
