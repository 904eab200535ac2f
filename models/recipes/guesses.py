"""The masks that a model made from boxes, as files for the user to look at or correct.

An index holds the digest of each as it was written. Any other file is the user's work, and stays.
"""

import hashlib
import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import cv2
import msgspec
import numpy as np
from PIL import Image

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ...stream.outputs.files import write_whole
from ...stream.outputs.result import scale_map
from ...stream.outputs.resume import fingerprint
from ...stream.video.stills import open_image
from ..datasets.dataset import Item
from ..datasets.legend import WHITE, Legend
from ..datasets.masks import BLACK
from ..datasets.photos import Photo
from ..datasets.survey import is_stray
from ..datasets.tables import Entry
from ..labelclass import LabelClass
from ..network.training.examples import Example

FOLDER, INDEX = "model-labelled", "index.json"


class _Made(msgspec.Struct, frozen=True):
    """Digests of a mask as it was written, and of the photo and classes that it is for."""

    mask: str
    subject: str


class _Index(msgspec.Struct, frozen=True):
    format: Literal[1]
    masks: dict[str, _Made]


def mask_path(model: Path, item: Item) -> Path:
    name = item.name.replace("%", "%25").replace("/", "%2F")
    return model / FOLDER / "masks" / f"{name}.png"


def write(model: Path, item: Item, example: Example, classes: list[LabelClass]) -> None:
    """A palette PNG of the photo's size, and an overlay of the example's."""
    palette, photo = _palette(classes), Photo.open(item.image)
    tinted = cv2.addWeighted(example.image, 0.5, palette[example.labels], 0.5, 0)
    overlay = np.where(np.isin(example.labels, example.classes)[..., None], tinted, example.image)
    for box, label in zip(example.boxes.astype(int).tolist(), example.classes, strict=True):
        cv2.rectangle(overlay, box[:2], box[2:], classes[label].colour)
    mask = Image.fromarray(scale_map(example.labels, photo.width, photo.height))
    mask.putpalette(palette.tobytes())
    _save(Image.fromarray(overlay), _overlay(mask_path(model, item)), "JPEG")
    _save(mask, mask_path(model, item), "PNG")


def read(model: Path, item: Item, classes: list[LabelClass]) -> np.ndarray:
    """(H, W) uint8 class ids. An editor may have renumbered the palette, or dropped it."""
    path, palette = mask_path(model, item), _palette(classes)
    with open_image(path) as mask:
        labels = np.array(mask) if mask.getpalette() == palette.ravel().tolist() else None
    if labels is None or ((labels >= len(classes)) & (labels != UNLABELLED)).any():
        ids = [*range(len(classes)), UNLABELLED]
        names = [*(label.name for label in classes), "void"]
        entries = map(Entry, names, ids, map(tuple, palette[ids].tolist()))
        reading = Legend(list(entries), ids, [path]).read(path)
        labels = reading.runs.paint(reading.labels)
        for value, count in reading.unknown.items():
            if not is_stray(count, labels.size):
                raise InputError(f"{path} holds the {value}, which no class has")
    return Photo.open(item.image).upright_mask(labels, path)


def corrected(model: Path, items: list[Item], classes: list[LabelClass]) -> set[Item]:
    """Those whose masks the user has changed or drawn. Unusable ones are refused."""
    index, found = _index(model), set[Item]()
    for item in items:
        path = mask_path(model, item)
        made = index.get(path.name)
        if path.exists() and not (made and made.mask == _digest(path.read_bytes())):
            if made and made.subject != _subject(item, classes):
                raise InputError(
                    f"{path} was corrected for another photo or other classes: "
                    "move it away, or choose another --out"
                )
            read(model, item, classes)
            found.add(item)
    return found


def discard(model: Path) -> dict[str, _Made]:
    """Delete the masks that are as the model made them. Returns the others' part of the index."""
    folder, kept = model / FOLDER, {}
    index = _index(model)
    for path in list(folder.glob("masks/*")):
        if (made := index.get(path.name)) and made.mask == _digest(path.read_bytes()):
            _overlay(path).unlink(missing_ok=True)
            path.unlink()
        elif made:
            kept[path.name] = made
    if not kept:
        (folder / INDEX).unlink(missing_ok=True)
    for one in (folder / "masks", folder / "overlays", folder):
        with suppress(OSError):  # not empty
            one.rmdir()
    return kept


def install(work: Path, model: Path, items: Iterable[Item], classes: list[LabelClass]) -> None:
    """Move the masks that were written in `work` to `model`, in place of its uncorrected ones."""
    index, moves = discard(model), {}
    for item in items:
        new, path = mask_path(work, item), mask_path(model, item)
        if new.exists() and not path.exists():
            index[path.name] = _Made(_digest(new.read_bytes()), _subject(item, classes))
            moves |= {new: path, _overlay(new): _overlay(path)}
    for name in ("masks", "overlays"):
        (model / FOLDER / name).mkdir(parents=True, exist_ok=True)
    write_whole(model / FOLDER / INDEX, msgspec.json.encode(_Index(1, index)))
    for new, path in moves.items():
        new.replace(path)


def _index(model: Path) -> dict[str, _Made]:
    """With none, or a damaged one, every mask counts as the user's."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((model / FOLDER / INDEX).read_bytes(), type=_Index).masks
    return {}


def _subject(item: Item, classes: list[LabelClass]) -> str:
    meanings = [(label.name, label.colour) for label in classes]
    return _digest(msgspec.json.encode([fingerprint(item.image), meanings]))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _palette(classes: list[LabelClass]) -> np.ndarray:
    """(256, 3) uint8. Void is black, or white if a class is black."""
    colours = [label.colour for label in classes]
    void = WHITE if BLACK in colours else BLACK
    return np.array(colours + [void] * (256 - len(colours)), np.uint8)


def _overlay(mask: Path) -> Path:
    return mask.parent.with_name("overlays") / f"{mask.stem}.jpg"


def _save(image: Image.Image, path: Path, kind: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(data := io.BytesIO(), kind)
    write_whole(path, data.getvalue())
