"""(H, W, 3) uint8 images, as the models take them."""

import cv2
import numpy as np

from ..stream.errors import InputError


def check_image(image: np.ndarray) -> None:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"an image must be (H, W, 3) uint8, not {image.shape} {image.dtype}")


def colour_planes(image: np.ndarray) -> np.ndarray:
    """The image as (3, H, W), several times faster than by a transposed copy."""
    height, width, _ = image.shape
    planes = np.empty((3, height, width), np.uint8)
    cv2.split(image, list(planes))
    return planes
