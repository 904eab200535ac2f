"""A counting sort, which turns lists of pairs into compressed rows."""

import numpy as np

from ..jit import kernel


@kernel
def group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For uint32 `keys` below `count`: key k is found at order[firsts[k] : firsts[k + 1]]."""
    firsts, order = np.zeros(count + 2, np.uint32), np.empty(len(keys), np.uint32)
    for key in keys:
        firsts[key + 2] += 1
    for key in range(count):
        firsts[key + 2] += firsts[key + 1]
    for place, key in enumerate(keys):
        order[firsts[key + 1]] = place
        firsts[key + 1] += 1
    return firsts[:-1], order
