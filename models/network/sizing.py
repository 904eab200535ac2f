"""The size at which the networks see a frame."""

import math
from dataclasses import replace

import cv2

from ...stream.messages import Frame
from .layout import STRIDE

USUAL_ASPECT = 16 / 9


def enlarged(frame: Frame) -> Frame:
    """A squarer frame, with as many pixels as a 16:9 one: thin things gain, at the usual cost."""
    height, width, _ = frame.image.shape
    zoom = math.sqrt(USUAL_ASPECT * min(width, height) / max(width, height))
    if zoom < 1.05:
        return frame
    size = [STRIDE * round(side * zoom / STRIDE) for side in (width, height)]
    return replace(frame, image=cv2.resize(frame.image, size, interpolation=cv2.INTER_CUBIC))
