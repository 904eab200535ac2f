"""The masks that a model made from boxes, as files for the user to look at or correct."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ...stream.outputs.files import write_whole
from ...stream.outputs.result import scale_map
from ...stream.video.stills import open_image
from ..datasets.dataset import Item
from ..folder import LabelClass
from ..network.training.examples import Example

FOLDER = "model-labelled"


def mask_path(model: Path, item: Item) -> Path:
    name = item.name.replace("%", "%25").replace("/", "%2F")
    return model / FOLDER / "masks" / f"{name}.png"


def write(
    model: Path, item: Item, example: Example, size: tuple[int, int], classes: list[LabelClass]
) -> None:
    """A palette PNG of this width and height, and an overlay of the example's own size."""
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(classes)] = [label.colour for label in classes]
    tinted = cv2.addWeighted(example.image, 0.5, palette[example.labels], 0.5, 0)
    overlay = np.where(np.isin(example.labels, example.classes)[..., None], tinted, example.image)
    for box, label in zip(example.boxes.astype(int).tolist(), example.classes, strict=True):
        cv2.rectangle(overlay, box[:2], box[2:], classes[label].colour)
    mask, path = Image.fromarray(scale_map(example.labels, *size)), mask_path(model, item)
    mask.putpalette(palette.tobytes())
    _save(Image.fromarray(overlay), model / FOLDER / "overlays" / f"{path.stem}.jpg", "JPEG")
    _save(mask, path, "PNG")


def read(model: Path, item: Item, classes: list[LabelClass]) -> np.ndarray:
    """(H, W) uint8 class ids."""
    path = mask_path(model, item)
    with open_image(path) as mask:
        labels = np.array(mask)
    if mask.mode not in ("P", "L") or ((labels >= len(classes)) & (labels != UNLABELLED)).any():
        raise InputError(f"{path} must hold class ids: save it with the palette that it had")
    return labels


def _save(image: Image.Image, path: Path, kind: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(data := io.BytesIO(), kind)
    write_whole(path, data.getvalue())
