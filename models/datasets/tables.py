"""Class tables: the files that say what a mask's ids and colours stand for."""

import csv
import io
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import chardet
import msgspec

from ...stream.errors import InputError
from ..labelclass import Colour, LabelClass, hex_colour
from .names import key, tidy

MAX_BYTES = 1 << 20
MAX_ID = 65535

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Recognised only to be refused: on a few names, a guess is too weak to read by.
_LOOKALIKES = ("cp1251", "gb18030", "cp932", "cp949", "mac-roman")
_MARGIN = 1.5  # by which they must lead: a curly apostrophe is a letter in MacRoman

_COLUMNS = {
    "id": ("id", "index", "value", "pixelvalue", "classid", "labelid", "cityscapesid"),
    "name": ("name", "classname", "classnames", "labelname", "class", "label"),
    "r": ("r", "red"),
    "g": ("g", "green"),
    "b": ("b", "blue"),
    "colour": ("colour", "color", "hex"),
    "thing": ("thing", "things", "isthing"),
    "camvid11": ("camvid11",),
}
_YES, _NO = ("1", "true", "yes", "y", "x", "thing"), ("0", "false", "no", "n", "", "stuff")


class Entry(NamedTuple):
    """One row. Rows of the same name are one class."""

    name: str
    id: int | None = None
    colour: Colour | None = None
    thing: bool | None = None  # None where the table does not say
    camvid11: int | None = None


def read_table(path: Path) -> list[Entry]:
    """CSV, CamVid's label_colors.txt, CVAT's labelmap.txt, a list of names, or a run.json."""
    text = read_text(path)
    try:
        if path.suffix.lower() == ".json":
            entries = entries_of(msgspec.json.decode(text, type=_Run).classes)
        elif path.suffix.lower() == ".csv":
            entries = _spreadsheet(text)
        elif read := {"label_colors": _colour_line, "labelmap": _cvat_line}.get(path.stem.lower()):
            lines = [line for line in _names(text) if not line.startswith("#")]
            entries = [read(line, number) for number, line in enumerate(lines)]
        else:
            entries = [Entry(name, number) for number, name in enumerate(_names(text))]
    except (ValueError, csv.Error, msgspec.DecodeError) as error:
        raise InputError(f"{path}: {error}") from error
    if not entries:
        raise InputError(f"{path} lists no classes")
    return entries


def entries_of(classes: list[LabelClass]) -> list[Entry]:
    return [Entry(one.name, index, one.colour, one.thing) for index, one in enumerate(classes)]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large: the limit is {MAX_BYTES >> 20} MB")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    among = (*_ENCODINGS, *_LOOKALIKES)
    guesses = chardet.detect_all(
        data, True, max_bytes=MAX_BYTES, include_encodings=among, compat_names=False
    )
    least = max(one["confidence"] for one in guesses) / _MARGIN
    for one in guesses:  # the likeliest first
        with suppress(UnicodeError):
            if one["encoding"] in _ENCODINGS and one["confidence"] >= least:
                return data.decode(one["encoding"])
    raise InputError(f'{path} is not UTF-8 text: save it as that (in Excel, "CSV UTF-8")')


class _Run(msgspec.Struct):
    classes: list[LabelClass]


def _names(text: str) -> list[str]:
    return [name for line in text.splitlines() if (name := tidy(line))]


def _colour_line(line: str, number: int) -> Entry:
    if len(words := line.split()) < 4:
        raise ValueError(f"{line.strip()!r} is not R G B NAME")
    return Entry(" ".join(words[3:]), number, _colour(words[:3]))


def _cvat_line(line: str, number: int) -> Entry:
    if not (found := re.fullmatch(r"([^:]+)(?::(?:(\d+), ?(\d+), ?(\d+))?(?::.*)?)?", line)):
        raise ValueError(f"{line!r} is not NAME:R,G,B::")
    name, *channels = found.groups()
    return Entry(name.strip(), number, _colour(channels) if channels[0] else None)


def _spreadsheet(text: str) -> list[Entry]:
    header, rows = max((_below_header(text, mark) for mark in ",;\t|"), key=lambda t: len(t[0]))
    if not header:
        raise ValueError("it needs a header, such as id,name,r,g,b")
    places = {
        column: header.index(found[0])
        for column, titles in _COLUMNS.items()
        if (found := [title for title in titles if title in header])
    }
    if twice := [header[place] for place in places.values() if header.count(header[place]) > 1]:
        raise ValueError(f"it has two columns named {twice[0]}")
    # Ids follow the rows only if no other column could be holding them.
    in_order = "id" not in places and len(places) == len(header)
    if not in_order and not places.keys() & {"id", "r", "colour"}:
        raise ValueError("it needs an id column, or r, g and b")
    entries: list[Entry] = []
    ids: dict[int | None, str] = {}
    for line, cells in rows:
        row = {column: "".join(cells[place : place + 1]) for column, place in places.items()}
        try:
            if any(cells[len(header) :]):
                raise ValueError("it has more cells than the header")
            entry = _entry(row | {"id": str(len(entries))} if in_order else row)
            if entry.id is not None and ids.setdefault(entry.id, entry.name) != entry.name:
                raise ValueError(f"id {entry.id} is both {ids[entry.id]} and {entry.name}")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        entries.append(entry)
    return entries


def _below_header(text: str, delimiter: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the numbered rows that follow it. Titles may stand above it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [tidy(cell) for cell in row]) for row in reader]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    margin = min((next(i for i, cell in enumerate(row) if cell) for _, row in rows), default=0)
    for place, (_, cells) in enumerate(rows):
        header = [key(cell) for cell in cells[margin:]]
        if set(header) & set(_COLUMNS["name"]):
            while not header[-1]:
                header.pop()
            return header, [(n, row[margin:]) for n, row in rows[place + 1 :] if row != cells]
    return [], []


def _entry(row: dict[str, str]) -> Entry:
    if not row["name"]:
        raise ValueError("the class has no name")
    colour, channels = None, [row.get(channel, "") for channel in "rgb"]
    if any(channels):
        colour = _colour(channels)
    elif (written := row.get("colour")) and not (colour := hex_colour(written)):
        raise ValueError(f"the colour {written!r} is not #RRGGBB")
    number = _whole(row["id"], "the id", MAX_ID) if row.get("id") not in (None, "", "-1") else None
    if number is None and colour is None:
        raise ValueError(f"{row['name']} has neither an id nor a colour")
    group = _whole(row["camvid11"], "camvid11", 255) if "camvid11" in row else None
    return Entry(row["name"], number, colour, _flag(row.get("thing")), group)


def _colour(cells: list[str]) -> Colour:
    red, green, blue = (_whole(cell, name, 255) for cell, name in zip(cells, "rgb", strict=True))
    return red, green, blue


def _whole(cell: str, what: str, most: int) -> int:
    with suppress(ValueError):
        if (number := float(re.sub(r",0{1,2}$", "", cell))) % 1 == 0 and 0 <= number <= most:
            return int(number)
    raise ValueError(f"{what} is {cell!r}, not a whole number from 0 to {most}")


def _flag(cell: str | None) -> bool | None:
    if cell is None:
        return None
    if (word := re.sub(r"[.,]0+$", "", cell.lower())) not in _YES + _NO:
        raise ValueError(f"thing is {cell!r}, not yes or no")
    return word in _YES
