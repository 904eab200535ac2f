"""Where a dataset keeps each split's images, masks and boxes."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...stream.errors import InputError
from ...stream.video.stills import is_image
from .names import few, plain

ALL = "all"
# In lower case, and in order of preference
IMAGES = (
    *("images", "image", "imgs", "img", "jpegimages", "leftimg8bit", "image_2"),
    *("701_stillsraw_full", "obj_train_data"),
)
MASKS = (
    *("masks", "mask", "labels", "annotations", "segmentationclass", "gtfine"),
    *("semantic", "semantic_rgb", "labeledapproved_full"),
)
BOXES = ("annotations", "labels", "boxes")
BOX_SUFFIXES = (".json", ".xml", ".txt")
MASK_BESIDE = "_mask"  # ends the name of a mask that lies among the images, as Roboflow's do

_SPLIT = r"(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)(?:20\d\d)?"
_SPLIT_FOLDER = rf"{_SPLIT}(?:_images)?|obj_{_SPLIT}_data"  # the last is CVAT's, for YOLO
_CLUTTER = ("__macosx", "@eadir")


class Place(NamedTuple):
    """One split's folders."""

    images: Path
    masks: Path | None
    boxes: list[Path]

    def is_mask(self, image: Path) -> bool:
        """Whether a file in the folder of images is a mask."""
        return self.masks == self.images and plain(image.stem).endswith(MASK_BESIDE)


def locate(given: Path) -> tuple[Path, dict[str, Place]]:
    """The dataset's root, up to two folders down as archives unpack, and its splits."""
    if not given.is_dir():
        raise InputError(
            f"{given} is not a folder" if given.exists() else f"{given} does not exist"
        )
    level = [given]
    for _ in range(3):
        found = {root: places for root in level if _is_labelled(root, places := _places(root))}
        if len(found) > 1:
            raise InputError(f"{given} holds several datasets: name one of {few(found)}")
        if found:
            return found.popitem()
        level = [one for root in level for one in folders_in(root).values()]
        level = [one for one in level if plain(one.name) not in IMAGES + MASKS]
    raise InputError(
        f"{given} is not a dataset: it needs images/ with masks/ or boxes, or the layout of"
        " CamVid, Cityscapes or KITTI"
    )


def split_named(name: str) -> str | None:
    """train, val or test, if the name is or contains one of their spellings as a word."""
    found = re.search(rf"(?<![a-z]){_SPLIT}(?![a-z])", plain(name))
    return found[found.lastindex or 0] if found else None


def folders_in(folder: Path) -> dict[str, Path]:
    """By name in lower case."""
    return {plain(one.name): Path(one) for one in _entries(folder) if one.is_dir()}


def files_in(folder: Path) -> dict[str, Path]:
    return {plain(one.name): Path(one) for one in _entries(folder) if not one.is_dir()}


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """At any depth and through links, but not in folders of labels."""
    if (real := folder.resolve()) not in above:
        for one in _entries(folder):
            if not one.is_dir():
                yield Path(one)
            elif plain(one.name) not in MASKS + BOXES:
                yield from files_under(Path(one), (*above, real))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            shown = [e for e in entries if e.name[0] != "." and e.name.lower() not in _CLUTTER]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    return sorted(shown, key=lambda entry: entry.name)


def _places(root: Path) -> dict[str, Place]:
    if not os.access(root, os.R_OK | os.X_OK):
        return {}
    top = folders_in(root)
    for name in ("leftimg8bit", "gtfine"):  # Cityscapes' archives, each unpacked in its own folder
        if wrapper := top.get(f"{name}_trainvaltest"):
            top = folders_in(wrapper) | top
    images = next(iter(_pick(top, IMAGES)), None)
    inner = _splits(folders_in(images)) if images else {}
    places = {}
    for split, folder in (inner or _splits(top)).items():
        name = plain(folder.name).removesuffix("_images")
        beside = _pick(top, [f"{name}annot", f"{name}_labels", f"{name}_masks"])
        pictures = [*_pick(folders_in(folder), IMAGES), folder][0]
        if _has_images(pictures):
            masks, boxes = (beside + _either_way(top, folder, split, n) for n in (MASKS, BOXES))
            places[split] = _place(pictures, masks, [*boxes, folder])
    if images and not inner and not _are_splits(root, places, images):
        places = {}
    if places:
        return {split: places[split] for split in ("train", "val", "test") if split in places}
    if images or any(map(is_image, files_in(root).values())):
        return {ALL: _place(images or root, _pick(top, MASKS), _pick(top, BOXES))}
    return {}


def _are_splits(root: Path, places: dict[str, Place], images: Path) -> bool:
    """Beside a folder of `images`, a test/ of pictures that have no labels is no split."""
    others = {split: place for split, place in places.items() if place.images != images}
    named = {split_named(file.stem) for file in shared_files(root)}
    return any(
        place.masks or split in named or _has_boxes(_box_files(place))
        for split, place in others.items()
    )


def _either_way(top: dict[str, Path], own: Path, split: str, names: Iterable[str]) -> list[Path]:
    """The folders SPLIT/NAME and NAME/SPLIT."""
    inside = [_splits(folders_in(one)).get(split) for one in _pick(top, names)]
    return [*_pick(folders_in(own), names), *filter(None, inside)]


def _place(images: Path, masks: list[Path], boxes: list[Path]) -> Place:
    found = next(filter(_has_images, masks), None)
    stems = {plain(file.stem) for file in files_in(images).values() if is_image(file)}
    among = any(stem + MASK_BESIDE in stems for stem in stems)
    return Place(images, found or (images if among else None), [*boxes, images])


def _pick(folders: dict[str, Path], names: Iterable[str]) -> list[Path]:
    return [folders[name] for name in names if name in folders]


def _splits(folders: dict[str, Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, folder in folders.items():
        split = split_named(name) if re.fullmatch(_SPLIT_FOLDER, name) else None
        if split and found.setdefault(split, folder) != folder:
            raise InputError(f"both {found[split]} and {folder} could be the {split} split")
    return found


def _has_images(folder: Path) -> bool:
    return any(map(is_image, files_under(folder)))


def _is_labelled(root: Path, places: dict[str, Place]) -> bool:
    if any(place.masks for place in places.values()):
        return True
    if not places:
        return False
    if ALL in places and places[ALL].images == root:  # a few pictures may lie in any folder
        files = [file for one in places[ALL].boxes for file in files_in(one).values()]
        stems = {file.stem for file in files if is_image(file)}
        files = [file for file in files if file.suffix.lower() != ".txt" or file.stem in stems]
    else:
        files = [file for place in places.values() for file in _box_files(place)]
        files += shared_files(root)
    return _has_boxes(files)


def _box_files(place: Place) -> Iterator[Path]:
    return (file for folder in place.boxes for file in files_under(folder))


def _has_boxes(files: Iterable[Path]) -> bool:
    return any(file.suffix.lower() in BOX_SUFFIXES for file in files)


def shared_files(root: Path) -> list[Path]:
    """The JSON and XML files that may annotate any split."""
    folders = [root, *_pick(folders_in(root), (*BOXES, "images"))]
    files = [file for folder in folders for file in files_in(folder).values()]
    return [file for file in files if file.suffix.lower() in (".json", ".xml")]
