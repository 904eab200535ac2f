"""COCO's compressed run-length masks, straight from a small map of instances."""

from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from .result import scale_map

DIGIT_BITS = 5
SHIFTS = np.arange(0, 30, DIGIT_BITS, dtype=np.int32)  # six digits hold any run of a frame


def encode(instances: np.ndarray, objects: int, width: int, height: int) -> list[str]:
    """The `counts` of `scale_map(instances, width, height) == i`, for i from 1 to `objects`.

    The work goes by runs, for all objects at once, so no mask is ever made at full size.
    """
    if not objects:
        return []
    area = width * height
    owners, edges = _runs(instances, width, height)
    counts = [
        _counts(edges[first:stop].ravel(), area)
        for first, stop in pairwise(np.searchsorted(owners, np.arange(objects + 1) + 1))
    ]
    text, ends = _compress(np.concatenate(counts, dtype=np.int32))
    ends = ends[np.cumsum([len(part) for part in counts]) - 1]
    return [text[first:stop] for first, stop in pairwise([0, *ends])]


def _runs(instances: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Each full-size run's owner, and its (start, stop) down the columns, sorted by both."""
    rows, columns = instances.shape
    down = cv2.copyMakeBorder(cv2.transpose(instances), 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    changes = np.flatnonzero(down[1:] != down[:-1])
    owned = np.flatnonzero(down[changes + 1])
    owners, (column, top) = down[changes[owned] + 1], np.divmod(changes[owned], rows + 2)
    bottom = changes[owned + 1] % (rows + 2)

    xs, ys = _first_pixels(columns, width), _first_pixels(rows, height)
    lengths = ys[bottom] - ys[top]
    copies = (xs[column + 1] - xs[column]) * (lengths > 0)
    run = np.repeat(np.arange(len(copies)), copies)
    x = (xs[column] - np.cumsum(copies) + copies)[run] + np.arange(len(run))
    starts = x * height + ys[top][run]
    order = np.argsort(owners[run].astype(np.int64) * width * height + starts, kind="stable")
    run, starts = run[order], starts[order]
    return owners[run], np.stack([starts, starts + lengths[run]], axis=1)


@lru_cache(maxsize=8)
def _first_pixels(old: int, new: int) -> np.ndarray:
    """Where each of `old` pixels, and their end, falls when they are scaled to `new`."""
    origins = scale_map(np.arange(old, dtype=np.float32)[None], new, 1)[0]
    return np.searchsorted(origins, np.arange(old + 1))


def _counts(edges: np.ndarray, area: int) -> np.ndarray:
    """Lengths of alternate background and object runs; from the fourth on, less that two before."""
    touching = np.flatnonzero(edges[1:] == edges[:-1])
    if len(touching):
        edges = np.delete(edges, [touching, touching + 1])
    bounds = np.concatenate(
        [[0], edges] if len(edges) and edges[-1] == area else [[0], edges, [area]]
    )
    counts = bounds[1:] - bounds[:-1]
    counts[3:] -= counts[1:-2]
    return counts


def _compress(numbers: np.ndarray) -> tuple[str, np.ndarray]:
    """Signed base-32 digits, lowest first, with a bit for "more". Also where each number ends."""
    rest = numbers >> SHIFTS[:, None]
    more = (rest < -16) | (rest >= 16)
    characters = ((rest & 31) + 32 * more + ord("0")).astype(np.uint8)
    used = np.vstack([np.ones_like(more[0]), more[:-1]])
    return characters.T[used.T].tobytes().decode(), np.cumsum(used.sum(axis=0))
