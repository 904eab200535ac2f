"""A dataset's frames and splits, and the name of its layout."""

from dataclasses import dataclass, field
from pathlib import Path

from ...stream.errors import InputError
from ...stream.video.stills import is_image
from . import camvid
from .annotations import Annotations
from .dataset import Item
from .folders import ALL, Place, files_in, files_under, folders_in, split_named
from .names import few, plain
from .pairing import Finder, mask_files, masks_of, named_images, pair
from .tables import Entry, read_text

SEGNET, CITYSCAPES, KITTI, PLAIN = "SegNet", "Cityscapes", "KITTI", "plain"
ORIGINAL, KAGGLE, FASTAI = "CamVid", "Kaggle", "fastai"
_LISTS = ("val.txt", "valid.txt", "validation.txt", "test.txt")


def layout_of(places: dict[str, Place], table: Path | None) -> str:
    masks = [place.masks for place in places.values() if place.masks]
    names = {plain(folder.name) for folder in masks}
    if "gtfine" in {plain(folder.parent.name) for folder in masks} | names:
        return CITYSCAPES
    if names & {"semantic", "semantic_rgb"} and "image_2" in {
        p.images.name for p in places.values()
    }:
        return KITTI
    if any(name.endswith("annot") for name in names):
        return SEGNET
    by_table = {"label_colors.txt": ORIGINAL, "class_dict.csv": KAGGLE, "codes.txt": FASTAI}
    usual = ORIGINAL if "labeledapproved_full" in names else PLAIN
    return by_table.get(plain(table.name), usual) if table else usual


@dataclass
class Contents:
    root: Path
    annotations: Annotations
    splits: dict[str, list[Item]] = field(default_factory=dict)
    orphans: dict[str, list[str]] = field(default_factory=dict)
    unlabelled: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def gather(
    root: Path, places: dict[str, Place], layout: str, table: list[Entry] | None
) -> Contents:
    names = {split: named_images(place, root) for split, place in places.items()}
    boxes = Annotations(root, places, {split: list(own) for split, own in names.items()}, table)
    contents = Contents(root, boxes, orphans=boxes.orphans, notes=boxes.notes)
    for split, place in places.items():
        images = list(names[split])
        masks, instances = dict[Path, Path](), dict[Path, Path]()
        if place.masks:
            masks, orphans = pair(images, place.images, masks_of(place, root), place.masks)
            boxes.orphans[split] += map(str, orphans)
            instances = _instances(images, place.images, place.masks, layout)
        files = instances | {
            image: boxes.drawn[image].file for image in images if image in boxes.drawn
        }
        items = [Item(name, p, masks.get(p), files.get(p)) for p, name in names[split].items()]
        # Cityscapes' test masks mark only the car's own bonnet and the borders.
        withheld = layout == CITYSCAPES and split == "test"
        if withheld or not (place.masks or files or boxes.orphans[split]):
            contents.unlabelled.append(split)
            continue
        if not place.masks and {file.suffix.lower() for file in files.values()} == {".txt"}:
            if bare := [item.image for item in items if not item.boxes]:  # as YOLO allows
                contents.notes.append(f"Images with no YOLO file are left out: {few(bare)}")
            items = [item for item in items if item.boxes]
        contents.splits[split] = items
    if not contents.splits:
        lost = [f"Labels with no image: {few(boxes.orphans[''])}"] * bool(boxes.orphans[""])
        raise InputError(
            ". ".join([f"{root} has no masks or boxes of its images", *lost, *contents.notes])
        )
    if contents.unlabelled and layout not in (CITYSCAPES, KITTI):
        contents.notes.append(f"Splits with no labels are left out: {few(contents.unlabelled)}")
    contents.notes += _outside_splits(places)
    _resplit(contents, layout)
    return contents


def _instances(images: list[Path], images_in: Path, masks: Path, layout: str) -> dict[Path, Path]:
    if layout == CITYSCAPES:
        files = [path for path in files_under(masks) if plain(path.stem).endswith("instanceids")]
        return pair(images, images_in, files, masks)[0]
    if layout == KITTI and (folder := folders_in(masks.parent).get("instance")):
        return pair(images, images_in, mask_files(folder), folder)[0]
    return {}


def _outside_splits(places: dict[str, Place]) -> list[str]:
    """A note on what lies in images/ beside its train/, val/ and test/."""
    used = {place.images for place in places.values()}
    holders = {folder.parent for folder in used if plain(folder.parent.name) == "images"}
    left = [one for folder in holders for one in folders_in(folder).values() if one not in used]
    left += [one for folder in holders for one in files_in(folder).values() if is_image(one)]
    return [f"In no split, so left out: {few(left)}"] if left else []


def _resplit(contents: Contents, layout: str) -> None:
    """Find the splits that folders do not show."""
    items = [item for own in contents.splits.values() for item in own]
    standard = {item: camvid.standard_split(item.image.stem) for item in items}
    splits: dict[Item, str | None] = {}
    if layout == KITTI and len(contents.splits) == 1:
        splits = dict.fromkeys(items, ALL)
    elif ALL in contents.splits:
        listed = _listed(contents.root, items) or _by_box_file(items, contents.annotations)
        agrees = all(
            s == standard[i] or (s, standard[i]) == ("train", "test") for i, s in listed.items()
        )
        tagged = all(
            item.mask and item.mask.stem.endswith(("_L", "_P")) for item in items if item.mask
        )
        is_camvid = all(standard.values()) and (tagged or layout != PLAIN)
        splits = standard if is_camvid and agrees else listed
    elif layout != SEGNET and any(
        standard[item] not in (split, None)
        for split, own in contents.splits.items()
        for item in own
    ):
        contents.notes.append(
            "This copy's splits mix CamVid's standard ones, so its scores are inflated"
            " and do not compare with published figures"
        )
    if splits:
        contents.orphans = {"": [one for own in contents.orphans.values() for one in own]}
        contents.splits = {
            split: own
            for split in ("train", "val", "test", ALL)
            if (own := [item for item in items if splits[item] == split])
        }


def _listed(root: Path, items: list[Item]) -> dict[Item, str | None]:
    """By lists such as fastai's valid.txt or Pascal VOC's. Images in neither are for training."""
    folders = folders_in(sets) if (sets := folders_in(root).get("imagesets")) else {}
    tasks = ["segmentation", "main"] if any(item.mask for item in items) else ["main"]
    files = files_in(next((folders[task] for task in tasks if task in folders), sets or root))
    by_image, listed = {item.image: item for item in items}, dict[Item, str | None]()
    finder = Finder(by_image, root)
    for path in (files[name] for name in _LISTS if name in files):
        found = {name: finder.find(name) for name in _image_names(path)}
        if missing := [line for line, some in found.items() if not some]:
            raise InputError(f"{path} names images that are missing: {few(missing)}")
        if vague := [line for line, some in found.items() if len(some) > 1]:
            raise InputError(f"{path} has names that several images share: {few(vague)}")
        listed |= {by_image[some[0]]: split_named(path.stem) for some in found.values()}
    return {item: listed.get(item, "train") for item in items} if listed else {}


def _image_names(path: Path) -> list[str]:
    """One a line. Its mask's may follow it, as in SegNet's lists."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    return [first if is_image(Path(first := line.split()[0])) else line for line in lines]


def _by_box_file(items: list[Item], boxes: Annotations) -> dict[Item, str | None]:
    """By files such as train.json and val.json, if they annotate every image."""
    drawn = {item: boxes.drawn.get(item.image) for item in items}
    named = {
        i: split_named(one.file.stem) if one and one.image else None for i, one in drawn.items()
    }
    return named if all(named.values()) and len(set(named.values())) > 1 else {}
