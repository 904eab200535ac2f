"""Colours for classes that were given none."""

import colorsys
from collections.abc import Sequence

from ..labelclass import Colour
from .camvid import CLASSES
from .names import BACKGROUND, class_id


def usual_colours(names: Sequence[str]) -> list[Colour]:
    """The bundled model's colour for the first class of each of its meanings, else a spare one."""
    known = {one.name: one.colour for one in CLASSES} | {BACKGROUND: (0, 0, 0)}
    found = {class_id(name, names): colour for name, colour in known.items()}
    return [found.get(index) or spare_colour(index) for index in range(len(names))]


def spare_colour(index: int) -> Colour:
    """Hues a golden angle apart never crowd."""
    shade = colorsys.hsv_to_rgb(index * 0.381966 % 1, (0.8, 0.55)[index % 2], 1 - index % 3 / 5)
    red, green, blue = (round(255 * part) for part in shade)
    return red, green, blue
