"""From a table's rows and the names of boxes to a model's classes."""

import re
from collections.abc import Collection, Iterable

from ...stream.errors import InputError
from ...stream.messages import UNLABELLED
from ..labelclass import LabelClass
from . import camvid
from .colours import usual_colours
from .names import BACKGROUND, class_id, few, is_stuff, is_thing, is_void, key
from .tables import Entry, entries_of

MOST = 255


def classes_of(
    entries: Iterable[Entry], boxed: Collection[str], source: object
) -> list[LabelClass]:
    """A class for each name that is not void, in order of id. `boxed` names those with boxes."""
    firsts: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda one: (one.id is None, one.id)):
        if not is_void(entry.name):
            firsts.setdefault(key(entry.name), entry)
    if not 2 <= len(firsts) <= MOST:
        raise InputError(f"a model needs 2 to {MOST} classes, but {source} gives {len(firsts):,}")
    names = [entry.name for entry in firsts.values()]
    have_boxes, colours = {class_id(name, names) for name in boxed}, usual_colours(names)
    return [
        LabelClass(
            one.name,
            one.colour or colours[index],
            (index in have_boxes or is_thing(one.name)) if one.thing is None else one.thing,
        )
        for index, one in enumerate(firsts.values())
    ]


def box_classes(
    boxed: Collection[str], outlined: Collection[str], table: list[Entry] | None, root: object
) -> list[LabelClass]:
    """For a dataset with no masks: the background, then the classes with boxes or outlines."""
    rows = table or [Entry(name) for name in sorted(boxed, key=key)]
    names = [row.name for row in rows]
    used, shaped = ({class_id(name, names) for name in some} for some in (boxed, outlined))
    entries = [Entry(BACKGROUND, 0, thing=False)]
    for index, row in enumerate(rows):
        thing = not (index in shaped and is_stuff(row.name)) if row.thing is None else row.thing
        if index in (used if thing else shaped):
            entries.append(row._replace(id=None, thing=thing))
    return classes_of(entries, (), root)


def model_table(classes: list[LabelClass]) -> list[Entry]:
    """A table for masks that have none: the model's own ids, or those that its names recall."""
    if [one.name for one in classes] == [one.name for one in camvid.CLASSES]:
        return [*entries_of(classes), Entry("void", len(classes))]
    return [
        entry._replace(id=int(found[1]))
        if (found := re.fullmatch(r"class (\d+)", entry.name))
        else entry
        for entry in entries_of(classes)
    ]


def with_background(classes: list[LabelClass], entries: list[Entry]) -> list[LabelClass]:
    """A background is none of the other classes. As void, it would hide false finds of them."""
    ours, theirs = ({key(one.name) for one in side} for side in (classes, entries))
    wanted = BACKGROUND in theirs - ours and len(classes) < MOST
    return [*classes, LabelClass(BACKGROUND, (0, 0, 0))] if wanted else classes


def counted_as(
    entries: list[Entry], labels: list[int], classes: list[LabelClass]
) -> dict[int, int]:
    """For each class that no row is read as, the class of the row that takes it in, if any.

    Where the masks' cars include trucks, a model that says truck is right.
    """
    rows = {one.name: n for one, n in zip(entries, labels, strict=True) if n != UNLABELLED}
    names, found = list(rows), {}
    for index in sorted(set(range(len(classes))) - set(labels)):
        wider = (class_id(name, names, pixels=True) for name in (classes[index].name, BACKGROUND))
        if (row := next((row for row in wider if row is not None), None)) is not None:
            found[index] = rows[names[row]]
    return found


def mask_labels(
    entries: list[Entry], classes: list[LabelClass], root: object
) -> tuple[list[int], list[str]]:
    """Each row's class id, and notes on the rows that have no class of their own name."""
    names = [one.name for one in classes]
    rows = dict.fromkeys(entry.name for entry in entries if not is_void(entry.name))
    ids = {name: class_id(name, names, pixels=True) for name in rows}
    rest = class_id(BACKGROUND, names)
    if set(ids.values()) <= {None, rest}:
        raise InputError(f"the classes of {root} ({few(rows)}) are not the model's ({few(names)})")
    notes = []
    moved = {
        name: names[i] for name, i in ids.items() if i is not None and key(name) != key(names[i])
    }
    if moved:
        notes.append("Read " + few((f"{name} as {new}" for name, new in moved.items()), 20))
    if left := [name for name, index in ids.items() if index is None]:
        notes.append(f"Read as {'void' if rest is None else names[rest]}: {few(left, 20)}")
    found = {name: rest if index is None else index for name, index in ids.items()}
    labels = [found.get(entry.name) for entry in entries]
    return [UNLABELLED if label is None else label for label in labels], notes


def box_labels(boxed: Iterable[str], classes: list[LabelClass]) -> dict[str, int]:
    """The class id of each name that has one."""
    ids = {name: class_id(name, [one.name for one in classes]) for name in boxed}
    return {name: index for name, index in ids.items() if index is not None}
