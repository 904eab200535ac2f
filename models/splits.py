"""Choosing a node's test in a randomized tree: for Hough forests and for visual vocabularies."""

import numpy as np

from .jit import kernel

MIN_CHILD = 12  # patches on either side of a split
JUDGES = 400  # the most patches that a node's tests are tried on

_N_LOG_N = np.arange(JUDGES + 1) * np.log(np.maximum(np.arange(JUDGES + 1), 1))


@kernel
def best_split(
    responses: np.ndarray, thresholds: np.ndarray, targets: np.ndarray, by_entropy: bool
) -> tuple[int, int]:
    """The row and column of the threshold that leaves the least uncertainty; -1s if none splits.

    `responses` is (n, tests), `thresholds` (rows, tests) and `targets` (n, k), all int16, with n at
    most JUDGES. Summed over both children, the uncertainty is size times class entropy for one-hot
    targets, and else the squared distances of the targets from their mean.
    """
    count, tests = responses.shape
    kinds = targets.shape[1]
    best, least = (-1, -1), np.inf
    for row in range(len(thresholds)):
        totals = np.zeros(kinds + 1, np.int64)  # the targets' sums, then the size
        above = np.zeros((kinds + 1, tests), np.int16)
        for i in range(count):
            for k in range(kinds + 1):
                value = targets[i, k] if k < kinds else np.int16(1)
                totals[k] += value
                for test in range(tests if value else 0):
                    above[k, test] += value * (responses[i, test] > thresholds[row, test])
        for test in range(tests):
            size = above[kinds, test]
            if min(size, count - size) < MIN_CHILD:
                continue
            left = _N_LOG_N[size] + _N_LOG_N[count - size] if by_entropy else 0.0
            for k in range(kinds):
                one, other = above[k, test], totals[k] - above[k, test]
                if by_entropy:
                    left -= _N_LOG_N[one] + _N_LOG_N[other]
                else:  # the sum of the targets' squares is the same for every split
                    left -= one * one / size + other * other / (count - size)
            if left < least:
                best, least = (row, test), left
    return best
