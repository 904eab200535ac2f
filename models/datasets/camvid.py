"""CamVid's usual 11 classes, and its standard split."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ..folder import LabelClass

CLASSES = [
    LabelClass("sky", (70, 130, 180)),
    LabelClass("building", (120, 90, 70)),
    LabelClass("pole", (200, 200, 200)),
    LabelClass("road", (128, 64, 128)),
    LabelClass("sidewalk", (244, 120, 232)),
    LabelClass("tree", (107, 162, 35)),
    LabelClass("sign", (240, 220, 0)),
    LabelClass("fence", (190, 153, 153)),
    LabelClass("car", (0, 60, 255), thing=True),
    LabelClass("pedestrian", (255, 20, 60), thing=True),
    LabelClass("bicyclist", (0, 230, 200), thing=True),
]


def standard_split(name: str) -> str | None:
    """The split of a frame such as 0016E5_07959, or None if CamVid has no such name."""
    if not (found := re.fullmatch(r"(0001TP|0006R0|0016E5|Seq05VD)_f?(\d{5,6})", name)):
        return None
    sequence, number = found[1], int(found[2])
    if sequence == "Seq05VD" or (sequence == "0001TP" and number >= 8550):
        return "test"
    return "val" if sequence == "0016E5" and 7959 <= number <= 8159 else "train"


def pairs(root: Path, split: str) -> list[tuple[Path, Path]]:
    """Each image of a split with its mask, in name order."""
    images = sorted(
        path
        for path in (root / split).glob("[!.]*")
        if path.suffix.lower() in (".png", ".jpg", ".jpeg")
    )
    if not images:
        raise InputError(f"no images in {root / split}")
    found = [(image, root / f"{split}annot" / f"{image.stem}.png") for image in images]
    for image, mask in found:
        if not mask.is_file():
            raise InputError(f"{image} has no mask: {mask} is missing")
    return found


def read_mask(path: Path) -> np.ndarray:
    """Class ids as (H, W) uint8, with void as UNLABELLED."""
    try:
        ids = np.array(Image.open(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if ids.ndim != 2:
        raise InputError(f"{path} holds colours, not class ids")
    return np.where(ids < len(CLASSES), ids, UNLABELLED).astype(np.uint8)
