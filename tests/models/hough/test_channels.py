import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from scenelabel.models.hough.channels import BINS, BORDER, _lab, channels


def planes(image):
    return np.ascontiguousarray(image.transpose(2, 0, 1))


def plain_channels(lab):
    """In floating point, with an arctangent, and each filter cut to where it is defined."""
    orders = (1, 0), (0, 1), (2, 0), (0, 2)
    slopes = [cv2.Sobel(lab[0], cv2.CV_64F, *order)[1:-1, 1:-1] / 4 for order in orders]
    size, angle = np.hypot(*slopes[:2]), np.arctan2(slopes[1], slopes[0])
    width = np.pi / BINS
    raw = [*lab[:, 3:-3, 3:-3], *(np.abs(slope)[2:-2, 2:-2] for slope in slopes)]
    for index in range(BINS):
        apart = np.abs((angle - index * width + np.pi / 2) % np.pi - np.pi / 2)
        share = 2 * size * np.sin(np.maximum(width - apart, 0))
        raw.append(sliding_window_view(share, (5, 5)).sum((2, 3)) / 4)
    near = sliding_window_view(np.minimum(raw, 255), (5, 5), axis=(1, 2))
    return np.concatenate([near.max((3, 4)), near.min((3, 4))])


def test_lab_agrees_with_opencv():
    colours = np.random.default_rng(0).integers(256, size=(1, 5000, 3), dtype=np.uint8)
    colours[0, :256] = np.arange(256)[:, None]
    expected = cv2.cvtColor(colours / np.float32(255), cv2.COLOR_RGB2Lab)[0]
    expected = expected * (2.55, 1, 1) + (0, 128, 128)
    assert np.abs(_lab(planes(colours)[:, 0]).T - expected).max() < 2  # X, Y and Z have 12 bits


@pytest.mark.parametrize("grain", [1, 3, 8])
def test_channels_agree_with_a_plain_version(grain):
    noise = np.random.default_rng(grain).integers(256, size=(41, 67, 3), dtype=np.uint8)
    rgb = planes(cv2.resize(noise, None, fx=grain, fy=grain)[:41, :67])
    expected = plain_channels(_lab(rgb.reshape(3, -1)).reshape(rgb.shape))
    error = np.abs(channels(rgb)[:, : -2 * BORDER, : -2 * BORDER] - expected).reshape(2, 16, -1)
    assert error[:, :3].max() == 0
    assert error[:, 3:7].max() < 1
    assert error[:, 7:].max() < 8  # 25 rounded terms
    assert error[:, 7:].mean() < 1


@pytest.mark.parametrize("index", range(BINS))
def test_a_ramp_fills_the_bin_of_its_direction(index):
    y, x = np.mgrid[-6:7, -7:8]
    ramp = 128 + 8 * (x * np.cos(index * np.pi / BINS) + y * np.sin(index * np.pi / BINS))
    bins = channels(np.stack([ramp.astype(np.uint8)] * 3))[7:16, 1, 2]
    assert bins[index] > 0.75 * bins.sum()
