import numpy as np
import pytest

from scenelabel.models.hough.forest import DEPTH
from scenelabel.models.hough.trees import MIN_CHILD, Windows, best_split, grow
from scenelabel.models.hough.windows import CORNERS, CUT, SIDE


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
        targets = random.integers(CORNERS, size=(count, 2), dtype=np.int16)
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


def test_leaves_describe_the_patches_that_reach_them():
    random = np.random.default_rng(0)
    channels = random.integers(256, size=(6, 32, CUT, CUT), dtype=np.uint8)
    patches = random.integers((6, CORNERS, CORNERS), size=(1500, 3))
    tree = grow(Windows(channels, random.random((4, SIDE, SIDE)) < 0.5), patches, random)
    arrivals = {}
    for window, y, x in patches.tolist():
        patch, node, depth = channels[window, :, y:, x:], 0, 0
        while tree.children[node]:
            channel, y1, x1, y2, x2 = tree.tests[:, node]
            difference = int(patch[channel, y1, x1]) - int(patch[channel, y2, x2])
            node += int(tree.children[node]) + int(difference > tree.thresholds[node])
            depth += 1
        assert depth <= DEPTH
        arrivals.setdefault(node, []).append((window, y, x))
    assert sorted(arrivals) == np.flatnonzero(tree.children == 0).tolist()
    assert len(arrivals) > 20
    votes = np.split(np.c_[tree.sources, tree.corners.T], tree.counts.cumsum(dtype=int))
    for leaf, arrived in arrivals.items():
        voters = [patch for patch in arrived if patch[0] < 4]
        assert tree.shares[leaf] == round(255 * len(voters) / len(arrived))
        assert len(votes[leaf]) == min(len(voters), 8)
        assert set(map(tuple, votes[leaf].tolist())) <= set(voters)
