"""Other cameras and other light: colour, shadow, blur, noise and compression."""

import math

import cv2
import numpy as np
from numpy.random import Generator

_GREY = np.full((3, 3), 1 / 3)
_TURN = (np.roll(np.eye(3), 1, 0) - np.roll(np.eye(3), -1, 0)) / math.sqrt(3)  # about the grey axis
_NOISE = np.random.default_rng(0).normal(0, 32, 1 << 21).clip(-127, 127).astype(np.int8)


def through_another_camera(image: np.ndarray, any_hue: bool, random: Generator) -> np.ndarray:
    """(H, W, 3) uint8 RGB. Some stay as they are. Without `any_hue`, red stays red."""
    if random.random() > 0.85:
        return image
    return _compressed(_blurred(_coloured(_lit(image, random), any_hue, random), random), random)


def _lit(image: np.ndarray, random: Generator) -> np.ndarray:
    height, width, _ = image.shape

    def field(rows: int, columns: int) -> np.ndarray:
        noise = random.standard_normal((rows, columns), np.float32)
        return cv2.resize(noise, (width // 4, height // 4), interpolation=cv2.INTER_CUBIC)

    def spread(plane: np.ndarray) -> np.ndarray:
        colours = cv2.cvtColor(plane.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
        return cv2.resize(colours, (width, height))

    gain = np.exp(field(3, 3) * random.uniform(0, 0.25))
    if random.random() < 0.25:
        shadow = 0.5 + 0.5 * np.tanh(3 * (field(9, 4) + 0.3 * field(60, 24) - 0.3))
        gain *= 1 - shadow * random.uniform(0.2, 0.7)
    image = cv2.multiply(image, spread(128 * gain + 0.5), scale=1 / 128)
    if random.random() < 0.2:
        glare = (0.5 + 0.5 * np.tanh(field(2, 3) / 2)) * random.uniform(0, 0.6)
        image = cv2.bitwise_not(cv2.multiply(~image, spread(255 * (1 - glare)), scale=1 / 255))
    return image


def _coloured(image: np.ndarray, any_hue: bool, random: Generator) -> np.ndarray:
    hue, saturation = random.uniform(-0.1, 0.1), math.exp(random.uniform(-0.35, 0.45))
    if any_hue:
        hue *= 15 if random.random() < 0.1 else 3
        saturation = saturation**2 * (random.random() < 0.96)
    mixing = _GREY + saturation * (math.cos(hue) * (np.eye(3) - _GREY) + math.sin(hue) * _TURN)
    image = cv2.transform(image, np.exp(random.normal(0, 0.06, (3, 1))) * mixing)
    levels = np.linspace(0, 1, 256) ** math.exp(random.uniform(-0.5, 0.45))
    mean = cv2.LUT(image[::8, ::8], levels).mean()
    levels = mean + (levels - mean) * math.exp(random.uniform(-0.35, 0.35))
    levels *= 255 * math.exp(random.uniform(-0.45, 0.5))
    return cv2.LUT(image, np.rint(levels.clip(0, 255)).astype(np.uint8))


def _blurred(image: np.ndarray, random: Generator) -> np.ndarray:
    """From sharpened to soft, with sensor noise."""
    soft, softness = cv2.blur(image, (3, 3)), random.uniform(-1.6, 0.9)
    if random.random() < 0.08:
        image = cv2.blur(soft, (5, 3))
    else:
        image = cv2.addWeighted(image, 1 - softness, soft, softness, 0)
    noise = _NOISE[random.integers(len(_NOISE) - image.size) :][: image.size].reshape(image.shape)
    return cv2.addWeighted(image, 1, noise, 0.32 * random.random() ** 3, 0, dtype=cv2.CV_8U)


def _compressed(image: np.ndarray, random: Generator) -> np.ndarray:
    if random.random() > 0.3:
        return image
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 90))]
    _, coded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)
    return np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR_RGB))
