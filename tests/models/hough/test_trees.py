import numpy as np

from scenelabel.models.hough.forest import DEPTH
from scenelabel.models.hough.trees import Windows, grow
from scenelabel.models.hough.windows import CORNERS, CUT, SIDE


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
