"""Sliding linear templates over a pyramid of HOG cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked
from ..detection.detector import Found, Places
from ..detection.places import band
from ..detection.views import centred, peaks, view
from ..jit import kernel
from .features import CELL, FEATURES, RIM, features

ZOOMS = 2 ** (1.5 - np.arange(19) / 4)  # of the pyramid's levels
LEAST_SCORE = -1.0  # the margin
MOST_PEAKS = 24  # for one template on one level
MOST_CELLS = 32  # along a template's side
OVERHANG = 2  # cells by which a window may leave the image's sides


class Template(NamedTuple):
    """One shape of one class. Its window is its box with some context around."""

    thing: int
    sides: np.ndarray  # (2,) float32: the box's width and height, in cells
    levels: np.ndarray  # (2,) uint8: the range of the pyramid that it searches
    weights: np.ndarray  # (5, FEATURES, h, w) float32: for the score, then the box's corrections
    biases: np.ndarray  # (5,) float32


class Hits(NamedTuple):
    template: int
    boxes: np.ndarray  # (n, 4) float32, before correction
    scores: np.ndarray
    windows: np.ndarray  # (n, FEATURES, h, w) float32


@dataclass(frozen=True)
class HogSearch:
    NAME: ClassVar[str] = "HOG detector"
    templates: list[Template]

    def find(self, image: np.ndarray, places: Places) -> Iterator[Found]:
        for index, boxes, scores, windows in self.scan(image, places):
            thing, _, _, weights, biases = self.templates[index]
            moves = windows.reshape(len(boxes), -1) @ weights[1:].reshape(4, -1).T + biases[1:]
            yield thing, corrected(boxes, moves.clip(-1, 1)), scores

    def scan(self, image: np.ndarray, places: Places) -> Iterator[Hits]:
        """The best windows of each template on each level."""
        for level, zoom in enumerate(ZOOMS):
            cell, spans = CELL / zoom, {}
            for index, (thing, sides, (first, last), weights, _) in enumerate(self.templates):
                wanted = thing in places and first <= level < last
                if wanted and (rows := band(places[thing], sides[1] * cell)):
                    reach = (weights.shape[2] + 1) * cell / 2
                    spans[index] = rows[0] - reach, rows[1] + reach
            if not spans:
                continue
            top, bottom = min(a for a, _ in spans.values()), max(b for _, b in spans.values())
            region = np.array([-OVERHANG * cell, top, image.shape[1] + OVERHANG * cell, bottom])
            shape = np.ceil((region[2:] - region[:2]) / cell).astype(int)
            region[2:] = region[:2] + shape * cell
            cells, origin, step = cells_of(image, region, *shape)
            for index, span in spans.items():
                _, sides, _, weights, biases = self.templates[index]
                _, _, height, width = weights.shape
                first, last = np.clip(np.rint((span - origin[1]) / step[1]), 0, shape[1]).astype(
                    int
                )
                if last - first < height or shape[0] < width:
                    continue
                scores = correlate(cells, weights[0], first, last)[:, : shape[0] - width + 1]
                y, x = peaks(scores, LEAST_SCORE - biases[0], MOST_PEAKS)
                if len(y):
                    centres = origin + np.stack([x + width / 2, y + first + height / 2], 1) * step
                    windows = _windows(cells, y + first, x, height, width)
                    boxes = centred(centres, sides * step)
                    yield Hits(index, boxes, scores[y, x] + biases[0], windows)

    def arrays(self) -> dict[str, np.ndarray]:
        things, sides, levels, weights, biases = list(zip(*self.templates, strict=True)) or [()] * 5
        return {
            "things": np.array(things, np.uint8),
            "sides": np.array(sides, np.float32).reshape(-1, 2),
            "levels": np.array(levels, np.uint8).reshape(-1, 2),
            "biases": np.array(biases, np.float32).reshape(-1, 5),
        } | {f"weights.{index}": own.astype(np.float16) for index, own in enumerate(weights)}

    @classmethod
    def read(cls, file: NpzFile, things: list[int]) -> Self:
        owners = checked(file, "things", np.uint8, (None,)).tolist()
        sides = checked(file, "sides", np.float32, (len(owners), 2), MOST_CELLS)
        levels = checked(file, "levels", np.uint8, (len(owners), 2))
        biases = checked(file, "biases", np.float32, (len(owners), 5))
        if set(owners) != set(things) or (sides <= 0).any():
            raise ValueError("its templates do not suit its classes")
        weights = [
            checked(file, f"weights.{i}", np.float16, (5, FEATURES, *window_shape(own)))
            for i, own in enumerate(sides)
        ]
        weights = [own.astype(np.float32) for own in weights]
        parts = zip(owners, sides, levels, weights, biases, strict=True)
        return cls([Template(*part) for part in parts])


def window_shape(sides: np.ndarray) -> tuple[int, int]:
    """The rows and columns of cells that hold a box and about one cell of context all round."""
    return round(float(sides[1])) + 2, round(float(sides[0])) + 2


def cells_of(
    image: np.ndarray, region: np.ndarray, columns: int, rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features of a box of the image, with the x, y at which they start and a cell's sides.

    The last two differ a little from what was asked, since whole pixels are cut out.
    """
    counts = np.array([columns, rows])
    rim = (region[2:] - region[:2]) / counts * RIM
    cut = np.rint(region + np.concatenate([-rim, rim])).astype(int)
    step = (cut[2:] - cut[:2]) / (counts + 2 * RIM)
    return features(view(image, cut, *(counts + 2 * RIM) * CELL)), cut[:2] + RIM * step, step


def corrected(boxes: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Boxes shifted by (n, 4) moves: x and y in their own sides, then log width and log height."""
    sides = boxes[:, 2:] - boxes[:, :2]
    return centred(boxes[:, :2] + (0.5 + moves[:, :2]) * sides, sides * np.exp(moves[:, 2:]))


@kernel
def correlate(cells: np.ndarray, weights: np.ndarray, first: int, last: int) -> np.ndarray:
    """The score of each window within rows `first` to `last`, by its top left cell.

    Planes are read as one flat row, so the last (template's width - 1) columns mean nothing.
    """
    _, height, width = weights.shape
    columns, flat = cells.shape[2], cells.reshape(FEATURES, -1)
    scores = np.zeros((last - first - height + 1) * columns, np.float32)
    count = len(scores) - width + 1
    for k in range(0, FEATURES, 4):
        for y in range(height):
            for x in range(width):
                at = (first + y) * columns + x
                a, b, c, d = flat[k, at:], flat[k + 1, at:], flat[k + 2, at:], flat[k + 3, at:]
                p, q = weights[k, y, x], weights[k + 1, y, x]
                r, s = weights[k + 2, y, x], weights[k + 3, y, x]
                for i in range(count):
                    scores[i] += (p * a[i] + q * b[i]) + (r * c[i] + s * d[i])
    return scores.reshape(-1, columns)


@kernel
def _windows(cells: np.ndarray, y: np.ndarray, x: np.ndarray, rows: int, width: int) -> np.ndarray:
    windows = np.empty((len(y), FEATURES, rows, width), np.float32)
    for i in range(len(y)):
        for k in range(FEATURES):
            for row in range(rows):
                source = cells[k, y[i] + row, x[i] :]
                for column in range(width):
                    windows[i, k, row, column] = source[column]
    return windows
