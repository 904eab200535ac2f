"""Vocabularies: k-means centres, and maps of the centre nearest to each cell."""

from collections.abc import Sequence

import numpy as np

from ..jit import kernel

WORDS = {"texton": 40, "colour": 20, "hog": 48, "location": 12}
ITERATIONS = 12
CHUNK = 256  # points whose coordinates stay in the cache together


def cluster(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Lloyd's k-means: (count, dimensions) float32 centres for (dimensions, n) float32 points."""
    centres = np.ascontiguousarray(points[:, random.integers(points.shape[1], size=count)].T)
    for _ in range(ITERATIONS):
        words = nearest(points, centres)
        for word in np.unique(words):
            centres[word] = points[:, words == word].mean(axis=1)
    return centres


def word_maps(descriptors: Sequence[np.ndarray], vocabularies: Sequence[np.ndarray]) -> np.ndarray:
    """(kinds, h, w) uint8: each cell's word in each vocabulary."""
    return np.stack([nearest(*pair) for pair in zip(descriptors, vocabularies, strict=True)])


def indicators(maps: np.ndarray) -> np.ndarray:
    """(all words, h, w) uint8: 255 where a cell has the word."""
    planes = [
        words == np.arange(count, dtype=np.uint8)[:, None, None]
        for words, count in zip(maps, WORDS.values(), strict=True)
    ]
    return np.concatenate(planes).view(np.uint8) * np.uint8(255)


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(...) uint8 indices of the centres nearest to (dimensions, ...) points."""
    flat = np.ascontiguousarray(points, np.float32).reshape(len(points), -1)
    return _nearest(flat, centres).reshape(points.shape[1:])


@kernel
def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    words = np.zeros(points.shape[1], np.uint8)
    least, distances = np.empty(CHUNK, np.float32), np.empty(CHUNK, np.float32)
    for start in range(0, len(words), CHUNK):
        best = words[start : start + CHUNK]
        least[:] = np.inf
        for word in range(len(centres)):
            distances[:] = 0
            for dimension in range(len(points)):
                values, centre = points[dimension, start : start + CHUNK], centres[word, dimension]
                for i in range(len(best)):
                    distances[i] += (values[i] - centre) * (values[i] - centre)
            for i in range(len(best)):
                best[i] = word if distances[i] < least[i] else best[i]
                least[i] = min(least[i], distances[i])
    return words
