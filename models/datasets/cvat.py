"""Pedestrian tracks in CVAT's XML, as JAAD publishes them."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ...stream.errors import InputError


class Person(NamedTuple):
    track: int
    box: list[float]  # as fractions of the frame's width and height
    whole: bool  # one person, unoccluded


def read_people(path: Path) -> dict[int, list[Person]]:
    """The people in each frame."""
    people: dict[int, list[Person]] = defaultdict(list)
    try:
        root = ElementTree.parse(path)
        width, height = (
            float(root.findtext(f".//original_size/{side}", "")) for side in ("width", "height")
        )
        scales = {"xtl": width, "ytl": height, "xbr": width, "ybr": height}
        for number, track in enumerate(root.iter("track")):
            for node in track.iter("box"):
                if node.get("outside") != "1":
                    box = [float(node.attrib[key]) / scale for key, scale in scales.items()]
                    whole = track.get("label") != "people" and node.get("occluded") == "0"
                    people[int(node.attrib["frame"])].append(Person(number, box, whole))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a CVAT track file: {error}") from error
    return people
