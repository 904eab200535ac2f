"""Counting a vocabulary's words."""

import numpy as np

from .kmeans import KMeans
from .trees import Trees

CHUNK = 1 << 16  # patches whose words are held at once


def count_words(
    vocabulary: Trees | KMeans, descriptors: np.ndarray, columns: np.ndarray, width: int
) -> np.ndarray:
    """(words, width) uint32: how often each word occurs among the patches of each column."""
    counts = np.zeros(sum(vocabulary.sizes) * width, np.uint32)
    for start in range(0, len(columns), CHUNK):
        some = slice(start, start + CHUNK)
        cells = vocabulary.words(descriptors[some]) * np.int64(width) + columns[some, None]
        counts += np.bincount(cells.ravel(), minlength=len(counts)).astype(np.uint32)
    return counts.reshape(-1, width)
