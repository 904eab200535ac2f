"""What the nodes tell each other about one frame.

Positions are in working pixels (those of `Frame.image`) unless a field says otherwise. A box is
x1, y1, x2, y2 along pixel edges. Arrays are C-contiguous, and a stage never writes to its inputs.
"""

from dataclasses import dataclass

import numpy as np

UNLABELLED = 255
WORKING_SIDE, LARGEST_SIDE = 360, 1080  # `Frame.image`'s shorter side: by default, and at most
NAT = 16  # in the unit of `Unary.costs`
FLOW_CELL = 4  # working pixels along the side of a cell of `Frame.flow`


@dataclass(frozen=True, slots=True)
class Picture:
    """Where a frame stands in its source, and its full-size pixels if an output needs them."""

    number: int  # the source's own frame number
    time: float  # seconds
    duration: float
    name: str  # the mask's stem
    width: int  # upright, in source pixels
    height: int
    yuv: np.ndarray | None  # uint8 I420, sides rounded up to even
    footage: bytes | None = None  # the frame as a recording stores it, if one is being made


@dataclass(frozen=True, slots=True)
class Frame:
    """What the models see. `flow` and `trust` are None where no earlier frame leads to this one."""

    time: float
    image: np.ndarray  # (H, W, 3) uint8 RGB; H and W are multiples of 8
    flow: np.ndarray | None  # (H/4, W/4, 2) float32: x, y steps to the previous frame, in cells
    trust: np.ndarray | None  # (H/4, W/4) uint8: 255 where the two images agree along the flow


@dataclass(frozen=True, slots=True)
class Unary:
    """Per-pixel evidence, on grids that span the whole image at any resolution."""

    costs: np.ndarray  # (classes, h, w) uint8: -log p above the best class's, in 1/16 nat
    centres: np.ndarray | None  # (things + 4, h', w') float32: a network's detection maps


@dataclass(frozen=True, slots=True)
class Detections:
    """Scored boxes, best first."""

    boxes: np.ndarray  # (n, 4) float32, inside the image
    classes: np.ndarray  # (n,) uint8
    scores: np.ndarray  # (n,) float32, 0 to 1


@dataclass(frozen=True, slots=True)
class Figures:
    """Detections with their soft figure/ground masks."""

    detections: Detections
    windows: np.ndarray  # (n, 4) int32: the non-empty box of the image that each mask covers
    masks: np.ndarray  # uint8: 255 p(figure) for each window, row by row, end to end


@dataclass(frozen=True, slots=True)
class Scene:
    """The final labelling, and the detections that survived it."""

    labels: np.ndarray  # (H, W) uint8 class ids, or UNLABELLED
    instances: np.ndarray  # (H, W) uint8: 1 + the index of the object that owns a pixel, or 0
    objects: Detections
    tracks: np.ndarray  # (n,) int64
    confidence: np.ndarray | None  # (H, W) uint8: 255 p(label), if an output needs it
