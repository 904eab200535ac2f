"""The pixels of an object, as polygons or run lengths give them."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SKEW = 1e-3  # of its size: corners that are this near a parallelogram's are a box's


class Polygons(NamedTuple):
    parts: list["array[float]"]  # each x, y, x, y, ...
    shares: bool = False  # whether they are shares of the image, not pixels

    def paint(self, labels: np.ndarray, label: int) -> None:
        size = labels.shape[::-1]
        for part in self.parts:
            window, inside = _filled(np.reshape(part, (-1, 2)) * (size if self.shares else 1), size)
            labels[window][inside] = label


class Bitmap(NamedTuple):
    """Alternate runs outside and inside the object."""

    counts: "str | array[int]"  # text is COCO's compressed form
    width: int
    height: int
    corner: tuple[int, int] | None = None  # CVAT's cover a window, by rows; COCO's all, by columns

    def paint(self, labels: np.ndarray, label: int) -> None:
        if isinstance(self.counts, str):
            from .runs import run_lengths  # only these need Numba

            runs = run_lengths(self.counts)
        else:
            runs = np.array(self.counts, np.int64)
        (left, top), area = self.corner or (0, 0), self.width * self.height
        window = (
            labels[top : top + self.height, left : left + self.width] if self.corner else labels
        )
        if window.shape != (self.height, self.width):
            raise ValueError(f"of {self.width}x{self.height} does not fit the image")
        if ((runs < 0) | (runs > area)).any() or runs.sum() != area:
            raise ValueError("is damaged: its runs do not add up to its size")
        inside = (np.arange(len(runs)) % 2 == 1).repeat(runs)
        np.copyto(
            window, label, where=inside.reshape(window.shape, order="C" if self.corner else "F")
        )


Shape = Polygons | Bitmap


def polygons(parts: Sequence[Sequence[float]], shares: bool = False) -> Polygons | None:
    """None if they have no area."""
    if any(len(part) % 2 for part in parts):
        raise ValueError("a polygon has an x with no y")
    kept = [array("d", part) for part in parts if len(part) >= 6]
    return Polygons(kept, shares) if kept else None


def is_box(shape: Shape) -> bool:
    """Whether it is a parallelogram, as the boxes of converters and YOLO's turned boxes are."""
    if isinstance(shape, Bitmap) or len(shape.parts) > 1:
        return False
    (part,) = shape.parts
    if len(part) - 2 * (part[:2] == part[-2:]) != 8:
        return False
    a, b, c, d = map(complex, part[:8:2], part[1:8:2])
    return abs(a - b + c - d) <= SKEW * abs(a - c)


def _filled(points: np.ndarray, size: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
    """The pixels whose centres have an odd number of edges to their left.

    OpenCV's fill also takes those that an edge touches, which swells a small object.
    """
    cells = np.floor(points + 0.5).clip(0, size).astype(np.int64)
    (left, top), (right, bottom) = cells.min(0), cells.max(0)
    rows, after = cells[:, 1], np.roll(np.arange(len(points)), -1)
    lengths = np.abs(rows[after] - rows)
    edge = np.arange(len(points)).repeat(lengths)
    y = (np.minimum(rows, rows[after]) - lengths.cumsum() + lengths)[edge] + np.arange(len(edge))
    (x1, y1), (x2, y2) = points[edge].T, points[after[edge]].T
    x = np.floor(x1 + (y + 0.5 - y1) / (y2 - y1) * (x2 - x1) + 0.5).clip(left, right).astype(int)
    crossings = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(crossings, (y - top, x - left), True)
    return np.s_[top:bottom, left:right], np.logical_xor.accumulate(crossings, 1)[:, :-1]
