import numpy as np
import pytest

from scenelabel.models.splits import MIN_CHILD, best_split


def uncertainty(targets, by_entropy):
    if by_entropy:
        shares = targets.mean(0)[targets.any(0)]
        return -len(targets) * (shares * np.log(shares)).sum()
    return ((targets - targets.mean(0)) ** 2).sum()


@pytest.mark.parametrize("by_entropy", [True, False])
@pytest.mark.parametrize("count", [27, 50, 400])
def test_the_best_split_agrees_with_brute_force(by_entropy, count):
    random = np.random.default_rng(count)
    responses = random.integers(-255, 256, (count, 37), np.int16)
    thresholds = responses[:3].copy()
    if by_entropy:
        targets = np.eye(3, dtype=np.int16)[random.integers(3, size=count)]
    else:
        targets = random.integers(25, size=(count, 2), dtype=np.int16)
    costs = np.full(thresholds.shape, np.inf)
    for row, test in np.ndindex(thresholds.shape):
        above = responses[:, test] > thresholds[row, test]
        if MIN_CHILD <= above.sum() <= count - MIN_CHILD:
            costs[row, test] = sum(uncertainty(targets[s], by_entropy) for s in (above, ~above))
    assert costs[best_split(responses, thresholds, targets, by_entropy)] == pytest.approx(
        costs.min()
    )


def test_like_patches_are_not_split():
    responses, targets = np.zeros((30, 5), np.int16), np.ones((30, 2), np.int16)
    assert best_split(responses, responses[:2], targets, False) == (-1, -1)
