"""A detector: a search for candidate boxes, and the scoring of what it finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.lib.npyio import NpzFile

from ...stream.messages import Detections
from ..archive import checked, read_archive, write_archive
from .places import ROWS, SIZES
from .scores import CUES, beliefs, cues, distinct, rescored, sigmoid, support
from .views import standard

FORMAT = 1
MOST_BOXES = 64  # of one class in one frame

Places = dict[int, np.ndarray]  # by class id
Found = tuple[int, np.ndarray, np.ndarray]  # a class id, (n, 4) boxes and their raw scores


class Search(Protocol):
    NAME: ClassVar[str]

    def find(self, image: np.ndarray, places: Places) -> Iterator[Found]:
        """Candidates in a standard image, for the classes in `places` and where those allow."""
        ...

    def arrays(self) -> dict[str, np.ndarray]: ...

    @classmethod
    def read(cls, file: NpzFile, things: list[int]) -> Self: ...


def candidates(search: Search, image: np.ndarray, places: Places) -> Iterator[Found]:
    """All that `search` finds of each class, cut to the image."""
    found = list(search.find(image, places))
    for thing in places:
        own = [(boxes, raw) for kind, boxes, raw in found if kind == thing]
        if own:
            boxes, raw = (np.concatenate(part) for part in zip(*own, strict=True))
            boxes = np.clip(boxes, 0, np.array(image.shape[1::-1] * 2, np.float32))
            visible = (boxes[:, 2:] - boxes[:, :2] >= 1).all(1)
            yield thing, boxes[visible], raw[visible]


@dataclass(frozen=True)
class Detector:
    search: Search
    places: Places  # its keys are the classes that the detector looks for
    calibrations: dict[int, np.ndarray]  # (CUES,) float32

    def only(self, things: set[int]) -> Self:
        """The same detector, looking for no class but these."""
        places = {thing: own for thing, own in self.places.items() if thing in things}
        return type(self)(self.search, places, self.calibrations)

    def detect(self, image: np.ndarray, costs: np.ndarray, least: float) -> Detections:
        """The objects in an (H, W, 3) uint8 image that score at least `least`.

        Each score also weighs what the unary's `costs` see in the box.
        """
        small, parts = standard(image), [(np.empty((0, 4)), np.empty(0), np.empty(0))]
        believed = beliefs(costs)
        for thing, boxes, raw in candidates(self.search, small, self.places):
            log_odds = cues(self.places[thing], boxes, raw) @ self.calibrations[thing]
            shares = boxes / np.tile(small.shape[1::-1], 2)
            log_odds = rescored(log_odds, support(believed[thing], shares))
            scores = sigmoid(log_odds)
            likely = np.flatnonzero(scores >= least)
            kept = likely[distinct(boxes[likely], scores[likely], MOST_BOXES)]
            parts.append((shares[kept], np.full(len(kept), thing), scores[kept]))
        shares, classes, scores = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.argsort(-scores, kind="stable")
        return Detections(
            (shares[order] * np.tile(image.shape[1::-1], 2)).astype(np.float32),
            classes[order].astype(np.uint8),
            scores[order].astype(np.float32),
        )

    def save(self, path: Path | str) -> None:
        arrays = self.search.arrays() | {"classes": np.array(list(self.places), np.uint8)}
        for thing, places in self.places.items():
            arrays |= {f"{thing}.places": places, f"{thing}.calibration": self.calibrations[thing]}
        write_archive(path, FORMAT, arrays)

    @classmethod
    def load(cls, path: Path | str, kind: type[Search]) -> Self:
        with read_archive(path, FORMAT, kind.NAME) as file:
            things = checked(file, "classes", np.uint8, (None,)).tolist()
            places = {t: checked(file, f"{t}.places", np.float32, (SIZES, ROWS)) for t in things}
            if any((own < 0).any() for own in places.values()):
                raise ValueError("a class's places are negative")
            weights = {t: checked(file, f"{t}.calibration", np.float32, (CUES,)) for t in things}
            return cls(kind.read(file, things), places, weights)
