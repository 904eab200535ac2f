"""Opening a dataset from its folder alone."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...stream.errors import InputError
from ..labelclass import LabelClass
from . import camvid, cityscapes
from .classes import (
    box_classes,
    box_labels,
    classes_of,
    counted_as,
    mask_labels,
    model_table,
    with_background,
)
from .contents import CITYSCAPES, KITTI, ORIGINAL, SEGNET, Contents, gather, layout_of
from .dataset import Dataset
from .folders import Place, files_in, locate
from .legend import Legend, discover
from .names import BACKGROUND, few, is_void, key, plain
from .tables import Entry, read_table

USERS_TABLE = "classes.csv"
TABLES = (
    *(USERS_TABLE, "_classes.csv", "label_map.csv", "class_dict.csv"),
    *("label_colors.txt", "codes.txt", "labelmap.txt", "class_names.txt", "run.json"),
)


class _Meaning(NamedTuple):
    """What the masks' values stand for."""

    table: list[Entry]
    source: str
    usual: list[LabelClass] | None = None  # where the layout's classes are not its table's rows
    note: str | None = None


def open_dataset(root: Path | str, classes: list[LabelClass] | None = None) -> Dataset:
    """The dataset in `root`. With a model's `classes`, its labels are read as ids of those.

    If its masks have a background and the model has none, that is one more class, at the end.
    """
    given, models = Path(root), classes
    root, places = locate(given)
    file = _table_file([root, given], places)
    layout, table = layout_of(places, file), read_table(file) if file else None
    contents = gather(root, places, layout, table)
    masks = [item.mask for own in contents.splits.values() for item in own if item.mask]
    drawn, notes = contents.annotations.drawn, contents.notes
    shaped = {region.name for one in drawn.values() for region in one.regions}
    boxed = sorted(shaped.union(*(one.names for one in drawn.values())))
    boxed = [name for name in boxed if not is_void(name)]
    if masks:
        if table and file:
            meaning = _stated(table, file, models)
        else:
            meaning = _unstated(root, layout, masks, models)
        classes = models or meaning.usual or classes_of(meaning.table, boxed, file or root)
        classes = with_background(classes, meaning.table)
        labels, remarks = mask_labels(meaning.table, classes, root)
        notes += filter(None, [meaning.note, *remarks])
    elif boxed:
        names = [BACKGROUND, *sorted({*boxed, *shaped})] if shaped else []
        meaning = _Meaning([Entry(name) for name in names], "")
        classes = with_background(models or box_classes(boxed, shaped, table, root), meaning.table)
        labels = mask_labels(meaning.table, classes, root)[0] if shaped else []
    else:
        orphans = [one for own in contents.orphans.values() for one in own]
        cause = f"; labels with no image: {few(orphans)}" if orphans else ""
        raise InputError(f"no image in {root} has a mask or a box{cause}")
    region_ids = box_labels(boxed, classes)
    box_ids: dict[str | int, int] = {**region_ids}
    if left := [name for name in boxed if name not in box_ids]:
        if not box_ids and not (masks and models):
            advice = "" if models else f": name the masks' classes in {USERS_TABLE}"
            raise InputError(
                f"the boxes in {root} ({few(left)}) are of none of the classes"
                f" ({few(one.name for one in classes)}){advice}"
            )
        notes.append(f"Boxes of none of the classes are left out: {few(left, 12)}")
    if masks and layout in (CITYSCAPES, KITTI):
        box_ids |= _instance_ids(meaning.table, masks[0], classes)
    stuff = shaped - {name for name, label in region_ids.items() if classes[label].thing}
    for one in drawn.values():
        one.trust(stuff)  # nobody boxes a road
    outlined = _outlined(contents, box_ids) if shaped else frozenset[Path]()
    if not masks:  # so all that lies outside the objects is background
        region_ids = {row.name: label for row, label in zip(meaning.table, labels, strict=True)}
        for items in contents.splits.values():
            items[:] = [
                one._replace(mask=one.boxes) if one.image in outlined else one for one in items
            ]
    return Dataset(
        root,
        layout,
        classes,
        contents.splits,
        Legend(meaning.table, labels, masks),
        meaning.source,
        drawn,
        box_ids,
        contents.orphans,
        tuple(contents.unlabelled),
        notes,
        counted_as(meaning.table, labels, classes),
        region_ids,
        outlined,
    )


def _outlined(contents: Contents, box_ids: Collection[str | int]) -> frozenset[Path]:
    """The images with no mask file in which no object has only a box."""
    drawn = contents.annotations.drawn
    items = (item for own in contents.splits.values() for item in own)
    own = {one.image: drawn[one.image] for one in items if not one.mask and one.image in drawn}
    bare = {image for image, one in own.items() if any(name in box_ids for name in one.bare)}
    whole = frozenset(image for image in own.keys() - bare if own[image].regions)
    # Empty frames go with the majority: among boxes, they would be poor masks to learn from.
    return whole if len(bare) > len(whole) else frozenset(own.keys() - bare)


def _table_file(roots: list[Path], places: dict[str, Place]) -> Path | None:
    """At the top, or else with the masks. Where each split has its own, they must agree."""
    masks = [place.masks for place in places.values() if place.masks]
    searches = [[*roots, one, one.parent, one.resolve().parent] for one in masks] or [roots]
    listed = cache(files_in)
    for name in TABLES if masks else [USERS_TABLE]:  # beside boxes, the others mean other things
        near = ([listed(one).get(name) for one in folders] for folders in searches)
        if found := list(filter(None, (next(filter(None, files), None) for files in near))):
            for other in found:
                if other != found[0] and read_table(other) != read_table(found[0]):
                    raise InputError(f"{found[0]} and {other} differ: keep one {USERS_TABLE}")
            return found[0]
    return None


def _stated(table: list[Entry], file: Path, models: list[LabelClass] | None) -> _Meaning:
    eleven = [one.name for one in camvid.CLASSES]
    if table[0].camvid11 is not None and (not models or {*eleven} <= {m.name for m in models}):
        names = dict[int | None, str](enumerate(eleven))
        table = [one._replace(name=names.get(one.camvid11, "void")) for one in table]
        return _Meaning(table, str(file), camvid.CLASSES)
    has_32 = "lanemkgsdriv" in {key(entry.name) for entry in table}
    grouped = has_32 and plain(file.name) != USERS_TABLE
    return _Meaning(table, str(file), camvid.CLASSES if grouped else None)


def _unstated(
    root: Path, layout: str, masks: list[Path], models: list[LabelClass] | None
) -> _Meaning:
    if layout == ORIGINAL:
        raise InputError(f"{root} needs CamVid's label_colors.txt, which is a separate download")
    if layout == SEGNET:
        source, known = "CamVid's 11 classes", camvid.standard_split(masks[0].stem)
        note = None if known else f"With no {USERS_TABLE}, the masks are read as {source}"
        return _Meaning(model_table(camvid.CLASSES), source, camvid.CLASSES, note)
    if layout in (CITYSCAPES, KITTI):
        table = cityscapes.SCORED if _has_train_ids(masks[0]) else cityscapes.LABELS
        return _Meaning(table, "Cityscapes' labels", classes_of(cityscapes.SCORED, (), root))
    table = model_table(models) if models else discover(masks)
    source = "the model's classes" if models else "the classes that cover an area"
    values = "the model's classes" if models else few((entry.name for entry in table), 12)
    return _Meaning(table, source, note=f"With no {USERS_TABLE}, the masks are read as {values}")


def _instance_ids(table: list[Entry], mask: Path, classes: list[LabelClass]) -> dict[int, int]:
    """The thing that each label id of an instance map stands for."""
    by_label = not (_has_train_ids(mask) or "color" in mask.stem or table[0].camvid11 is not None)
    rows = [*cityscapes.LABELS, *(table if by_label else [])]
    names = {row.id: row.name for row in rows if row.id is not None}
    ids = {name: n for name, n in box_labels(names.values(), classes).items() if classes[n].thing}
    return {label: ids[name] for label, name in names.items() if name in ids}


def _has_train_ids(mask: Path) -> bool:
    return plain(mask.stem).endswith("trainids")
