"""Objects from XML: Pascal VOC and CVAT."""

import cmath
import math
from array import array
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...stream.errors import InputError
from . import coco
from .drawn import Drawn, around, class_name, finite, stated_size
from .shapes import Bitmap, polygons

MOST_FRAMES = 500_000  # of a video
_ANGLES = np.radians(np.arange(0, 360, 3))  # at which an ellipse gets a corner


def read_xml(path: Path) -> list[Drawn] | None:
    """Pascal VOC, or CVAT for images or video. None if the file is XML of another kind."""
    try:
        if path.stat().st_size > coco.MAX_BYTES:
            raise ValueError(f"it is over the limit of {coco.MAX_BYTES >> 20} MB")
        root = ElementTree.fromstring(path.read_bytes().lstrip())
        if root.tag == "annotation":
            return [_voc(root, path)]
        if root.tag != "annotations":
            return None
        return [_cvat(image, path) for image in root.findall("image")] or _cvat_video(root, path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
        raise InputError(f"{path} is not Pascal VOC or CVAT XML: {error}") from error


def _voc(root: ElementTree.Element, path: Path) -> Drawn:
    size = stated_size(
        *(finite(root.findtext(f"size/{side}") or "0") for side in ("width", "height"))
    )
    drawn = Drawn(path, None, size)
    for node in root.findall("object"):
        sides = [
            finite(node.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
        ]
        x1, y1, x2, y2 = around(sides)
        name = class_name(node.findtext("name"))
        drawn.add(name, (x1 - 1, y1 - 1, x2, y2))  # VOC numbers its pixels from 1
    return drawn


def _cvat(image: ElementTree.Element, path: Path) -> Drawn:
    size = stated_size(*(finite(image.get(side, "0")) for side in ("width", "height")))
    drawn = Drawn(path, image.attrib["name"], size)
    for node in image:
        _add_shape(drawn, node, node.get("label"))
    return drawn


def _cvat_video(root: ElementTree.Element, path: Path) -> list[Drawn] | None:
    """Each frame of one task or job, under the name that CVAT gives its image."""
    if not (count := root.findtext("meta/task/size") or root.findtext("meta/job/size")):
        return None
    sides = (root.findtext(f"meta//original_size/{side}", "0") for side in ("width", "height"))
    size, first = stated_size(*map(finite, sides)), int(root.findtext("meta/*/start_frame") or 0)
    step = int(root.findtext("meta/*/frame_filter", "").removeprefix("step=") or 1)
    if int(count) > MOST_FRAMES:
        raise ValueError(f"it has over {MOST_FRAMES:,} frames")
    shapes = [
        (node, track) for track in root.findall("track") for node in track.findall("*[@frame]")
    ]
    numbers = {*range(first, first + int(count) * step, step)}
    numbers.update(int(node.attrib["frame"]) for node, _ in shapes)
    frames = {n: Drawn(path, f"frame_{n:06}", size, optional=True) for n in sorted(numbers)}
    for node, track in shapes:
        if node.get("outside") != "1":
            _add_shape(frames[int(node.attrib["frame"])], node, track.get("label"))
    return list(frames.values())


def _add_shape(drawn: Drawn, node: ElementTree.Element, label: str | None) -> None:
    """One of CVAT's shapes, if it has an area."""
    if node.tag == "box":
        x1, y1, x2, y2 = (finite(node.get(side)) for side in ("xtl", "ytl", "xbr", "ybr"))
        corners = np.array([x1, x2, x2, x1]) + 1j * np.array([y1, y1, y2, y2])
        points = ((corners - corners.mean()) * _turn(node) + corners.mean()).view(float).tolist()
        shape = None
    elif node.tag == "ellipse":
        x, y, rx, ry = (finite(node.get(key)) for key in ("cx", "cy", "rx", "ry"))
        rim = (rx * np.cos(_ANGLES) + 1j * ry * np.sin(_ANGLES)) * _turn(node) + complex(x, y)
        shape = polygons([points := rim.view(float).tolist()])
    elif node.tag == "polygon":
        points = [finite(one) for one in node.get("points", "").replace(";", ",").split(",")]
        shape = polygons([points])
    elif node.tag == "mask":
        x, y, width, height = (int(finite(node.get(k))) for k in ("left", "top", "width", "height"))
        points, runs = [x, y, x + width, y + height], node.get("rle", "").split(",")
        shape = Bitmap(array("q", map(int, runs)), width, height, (x, y))
    else:
        return
    drawn.add(class_name(label), around(points), shape, finite(node.get("z_order", "0")))


def _turn(node: ElementTree.Element) -> complex:
    return cmath.rect(1, math.radians(finite(node.get("rotation", "0"))))
