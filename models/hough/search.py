"""The Hough forest as a detector: every patch votes, at every scale (Gall and Lempitsky, 2009)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import cv2
import numpy as np
from numpy.lib.npyio import NpzFile

from ..archive import checked
from ..detection.detector import Found, Places
from ..detection.places import band
from ..detection.views import HEIGHT, centred, peaks, view
from ..jit import kernel
from .channels import BORDER, channels
from .forest import MAX_TREES, VOTES, Forest, Tree, pixel_offsets
from .tables import Tables
from .votes import landing, reach_leaves
from .windows import BOX, CORNERS, CUT, PATCH

HEIGHTS = HEIGHT * 0.85 * 2 ** (-np.arange(14) / 3)  # of the boxes sought
LEAST_AREA = 110  # of those boxes: the cost grows as they shrink
STRIDE = 4  # between patches
BIN = 2  # window pixels along a cell of the voting space
SPREAD = 1.5  # the Parzen window's deviation, in those cells
LEAST_SCORE = 0.1
MOST_PEAKS = 16  # for one size and shape
MOST_ASPECT = 64


@dataclass(frozen=True)
class HoughSearch:
    NAME: ClassVar[str] = "Hough detector"
    forest: Forest
    aspects: dict[int, np.ndarray]  # float32 widths over heights, by class id

    @cached_property
    def _tables(self) -> dict[int, tuple[Tables, np.ndarray]]:
        return {
            thing: (Tables.of([own], MAX_TREES), Tree.join(own.trees).tests)
            for thing, own in self.forest.classes.items()
        }

    def find(self, image: np.ndarray, places: Places) -> Iterator[Found]:
        for thing, own in places.items():
            for height in HEIGHTS:
                rows = band(own, height)
                for width in self.aspects[thing] * height:
                    if rows and width * height >= LEAST_AREA:
                        yield thing, *self._find(image, thing, np.array([width, height]), rows)

    def _find(
        self, image: np.ndarray, thing: int, sides: np.ndarray, rows: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scale the image so that a box of these sides fills the forest's window, and vote."""
        reach = np.tile(sides * CUT / BOX / 2, 2) * [-0.6, -1, 0.6, 1]
        region = np.rint(np.add([0, rows[0], image.shape[1], rows[1]], reach)).astype(int)
        size = np.maximum(np.rint((region[2:] - region[:2]) * BOX / sides), CUT).astype(int)
        step, (width, height) = (region[2:] - region[:2]) / size, size.tolist()
        tables, tests = self._tables[thing]
        nodes = tables.nodes.copy()
        nodes[:, :2] = pixel_offsets(tests, height, width).T
        space = _vote(tables._replace(nodes=nodes), channels(view(image, region, width, height)))
        space = cv2.GaussianBlur(space, (0, 0), SPREAD, borderType=cv2.BORDER_CONSTANT)
        y, x = peaks(space, LEAST_SCORE, MOST_PEAKS)
        # Votes land CORNERS - 1 beyond their window's corner, whose centre is CUT / 2 further on.
        centres = np.stack([x, y], 1) * BIN + (BIN - 1) / 2 - (CORNERS - 1) + CUT / 2
        return centred(region[:2] + centres * step, sides), np.log(space[y, x])

    def arrays(self) -> dict[str, np.ndarray]:
        return self.forest.arrays() | {f"{t}.aspects": own for t, own in self.aspects.items()}

    @classmethod
    def read(cls, file: NpzFile, things: list[int]) -> Self:
        aspects = {
            t: checked(file, f"{t}.aspects", np.float32, (None,), MOST_ASPECT) for t in things
        }
        if any(len(own) > 8 or (own * MOST_ASPECT < 1).any() for own in aspects.values()):
            raise ValueError("a class's aspects are out of range")
        return cls(Forest.read(file), aspects)


@kernel
def _vote(tables: Tables, planes: np.ndarray) -> np.ndarray:
    """The voting space for (32, H, W) channels: 1 all over, if every patch voted in full."""
    _, height, width = planes.shape
    across = np.arange(0, width - 2 * BORDER - PATCH + 1, STRIDE)
    space = np.zeros(((height + CORNERS) // BIN, (width + CORNERS) // BIN), np.float32)
    unit = np.float32((STRIDE / BIN) ** 2 / 255 / tables.roots.shape[1])
    corners = np.zeros((len(across), 2), np.int64)  # flat, so that rows may have any width
    for top in range(0, height - 2 * BORDER - PATCH + 1, STRIDE):
        for i in range(len(across)):
            corners[i, 1] = top * width + across[i]
        leaves = reach_leaves(tables, len(tables.roots) - 1, planes.reshape(-1), corners)
        for i in range(len(across)):
            for leaf in leaves[i]:
                for j in range(VOTES if leaf else 0):
                    y, x, weight = landing(tables.votes[leaf, j], top, across[i])
                    space[np.uint32(y) // BIN, np.uint32(x) // BIN] += unit * np.float32(weight)
    return space
