"""Voting and back-projection on the CPU, in steps that the GPU's kernels compile too.

All sums are of integers, so neither their order nor the device changes a result. A step calls no
other, allocates nothing and widens what it reads: that is what lets it run anywhere.
"""

import numpy as np

from ..jit import kernel
from .channels import channels
from .forest import DEPTH, VOTES
from .tables import SPACE, Tables, patch_corners
from .windows import BOX, CORNERS, CUT, MARGIN, PATCH, SIDE, cut

SEARCH = 2  # how far the object's centre may be from its box's, in window pixels
RADIUS = 10  # votes nearer than this to the centre are the winning ones
PRIOR = 64  # the weight of the class's mean mask; all the votes of one leaf weigh up to 255
WORDS = PATCH * PATCH // 4  # a patch's sums: one word adds up four pixels, in 16 bits each
LANES = 0x0001_0001_0001_0001


@kernel
def descend(nodes: np.ndarray, window: np.ndarray, y: int, x: int, node: int) -> np.uint32:
    """The child to which the patch at y, x of flat channels goes. A leaf is its own child."""
    corner = y * CUT + x
    first = np.int64(window[np.uint32(corner + nodes[node, 0])])
    second = np.int64(window[np.uint32(corner + nodes[node, 1])])
    return np.uint32(nodes[node, 3] + (1 if first - second > nodes[node, 2] else 0))


@kernel
def landing(vote: int, y: int, x: int) -> tuple[np.int64, np.int64, np.int64]:
    """Where in the voting space the patch at y, x puts the object's centre, and with what w."""
    bits = np.int64(vote)
    return y + CORNERS - 1 - (bits & 255), x + CORNERS - 1 - (bits >> 8 & 255), bits >> 16


@kernel
def strongest(space: np.ndarray) -> tuple[int, int]:
    """The hypothesis h: the cell near the box's centre with most votes under a Parzen window."""
    centre = CORNERS - 1
    best_y, best_x, most = centre, centre, 0
    for y in range(centre - SEARCH, centre + SEARCH + 1):
        for x in range(centre - SEARCH, centre + SEARCH + 1):
            support = 0
            for dy in range(1 - RADIUS, RADIUS):
                for dx in range(1 - RADIUS, RADIUS):
                    nearness = max(RADIUS * RADIUS - dy * dy - dx * dx, 0)
                    support += np.int64(space[y + dy, x + dx]) * nearness
            if support > most:
                best_y, best_x, most = y, x, support
    return best_y, best_x


@kernel
def contribution(weight: np.int64, dy: np.int64, dx: np.int64) -> np.int64:
    """Eq. 9's w_v: what a vote that lands dy, dx from h adds to it. Only winners add anything."""
    return weight * max(RADIUS * RADIUS - dy * dy - dx * dx, 0) // (RADIUS * RADIUS)


@kernel
def back_project(segments: np.ndarray, vote: int, weight: int, sums: np.ndarray) -> None:
    """Eq. 9's inner sum: add w_v Seg(v) to a patch's (WORDS,) int64 sums."""
    a, b, c, d = segments[vote, 0], segments[vote, 1], segments[vote, 2], segments[vote, 3]
    for x in range(len(sums) // 4):  # a constant bound would be unrolled, and then not vectorised
        sums[x] += weight * (a >> x & LANES)
        sums[x + PATCH] += weight * (b >> x & LANES)
        sums[x + 2 * PATCH] += weight * (c >> x & LANES)
        sums[x + 3 * PATCH] += weight * (d >> x & LANES)


@kernel
def evidence(sums: np.ndarray, total: int, y: int, x: int) -> np.int64:
    """A patch's term of eq. 9's outer sums at its pixel y, x: figure, and above it all its w_v."""
    return (sums[y // 4 * PATCH + x] >> (y % 4 * 16) & 0xFFFF) + (total << 32)


@kernel
def probability(summed: int, mean: int) -> np.int64:
    """255 p(fig) / (p(fig) + p(gnd)) from a pixel's summed evidence and its class's mean mask."""
    figure, total = 255 * (summed & 0xFFFF_FFFF) + PRIOR * np.int64(mean), (summed >> 32) + PRIOR
    return (figure + total // 2) // total


# Other processes empty the caches between frames. So each look-up in the tables is a loop of its
# own with no branch in it, whose loads can wait for memory together.


@kernel
def reach_leaves(tables: Tables, slot: int, window: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """(patches, trees) uint32: the leaf that each patch reaches in each tree."""
    nodes, trees = tables.nodes, tables.roots.shape[1]
    leaves = np.empty((len(corners), trees), np.uint32)
    reached = np.empty(len(corners), np.uint32)
    for tree in range(trees):
        reached[:] = tables.roots[slot, tree]
        for _ in range(DEPTH):
            for i in range(len(corners)):
                reached[i] = descend(nodes, window, corners[i, 0], corners[i, 1], reached[i])
        for i in range(len(corners)):
            leaves[i, tree] = tables.leaves[reached[i]]
    return leaves


@kernel
def _rows(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`table[indices]`, for rows of 32 bytes: a leaf's votes, or one vote's Seg(v)."""
    rows = np.empty((len(indices), 4), np.int64)
    for i in range(len(indices)):
        for word in range(4):
            rows[i, word] = table[indices[i], word]
    return rows


@kernel
def _segment(
    tables: Tables, slot: int, window: np.ndarray, corners: np.ndarray, mask: np.ndarray
) -> None:
    leaves = reach_leaves(tables, slot, window, corners)
    patches, count = len(leaves), leaves.shape[1] * VOTES
    votes = _rows(tables.votes.view(np.int64), leaves.ravel()).view(np.int32)
    votes = votes.reshape(patches, count)
    space = np.zeros((SPACE, SPACE), np.int32)
    for i in range(patches):
        for j in range(count):
            y, x, weight = landing(votes[i, j], corners[i, 0], corners[i, 1])
            space[np.uint32(y), np.uint32(x)] += weight
    peak_y, peak_x = strongest(space)

    winners, weights = np.empty(votes.size, np.uint32), np.empty(votes.size, np.uint8)
    ends, won = np.zeros(patches + 1, np.uint32), np.uint32(0)
    for i in range(patches):
        for j in range(count):
            y, x, weight = landing(votes[i, j], corners[i, 0], corners[i, 1])
            weight = contribution(weight, y - peak_y, x - peak_x)
            winners[won], weights[won] = leaves[i, j // VOTES] * VOTES + j % VOTES, weight
            won = np.uint32(won + (weight > 0))
        ends[i + 1] = won
    segments = _rows(tables.segments, winners[:won])

    summed, sums = np.zeros((SIDE, SIDE), np.int64), np.empty(WORDS, np.int64)
    for i in range(patches):
        sums[:], total = 0, 0
        for winner in range(ends[i], ends[i + 1]):
            back_project(segments, winner, weights[winner], sums)
            total += weights[winner]
        top, left = np.uint32(corners[i, 0]), np.uint32(corners[i, 1])
        for y in range(PATCH):
            for x in range(PATCH):
                summed[top + y, left + x] += evidence(sums, total, y, x)
    for y in range(BOX):
        for x in range(BOX):
            mask[y, x] = probability(summed[y + MARGIN, x + MARGIN], tables.means[slot, y, x])


class CpuVoter:
    def __init__(self, tables: Tables, stride: int) -> None:
        self.tables, self.corners = tables, patch_corners(stride)

    def masks(self, image: np.ndarray, boxes: np.ndarray, slots: list[int]) -> np.ndarray:
        """(n, BOX, BOX) uint8 255 p(figure) for (n, 4) int32 boxes and their rows of the tables."""
        masks = np.empty((len(boxes), BOX, BOX), np.uint8)
        for i in np.argsort(slots).tolist():  # class by class, while its trees are in the cache
            window = channels(cut(image, boxes[i])).reshape(-1)
            _segment(self.tables, slots[i], window, self.corners, masks[i])
        return masks
