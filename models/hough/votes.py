"""Voting and back-projection on the CPU, in steps that the GPU's kernels compile too.

All sums are of integers, so neither their order nor the device changes a result. A step calls no
other, allocates nothing and widens what it reads: that is what lets it run anywhere.
"""

import numpy as np

from ..jit import kernel
from .channels import channels
from .forest import DEPTH
from .tables import SPACE, WORDS, Tables, patch_corners
from .windows import BOX, CORNERS, CUT, MARGIN, PATCH, cut

SEARCH = 2  # how far the object's centre may be from its box's, in window pixels
RADIUS = 8  # votes nearer than this to the centre are the winning ones
PRIOR = 64  # the weight of the class's mean mask; all the votes of one leaf weigh up to 255
LANES = 0x0001_0001_0001_0001  # one word adds up four pixels, in 16 bits each


@kernel
def descend(nodes: np.ndarray, window: np.ndarray, y: int, x: int, node: int) -> np.uint32:
    """The child to which the patch at y, x of flat channels goes. A leaf is its own child."""
    corner = y * CUT + x
    first = np.int64(window[np.uint32(corner + nodes[node, 0])])
    second = np.int64(window[np.uint32(corner + nodes[node, 1])])
    return np.uint32(nodes[node, 3] + (1 if first - second > nodes[node, 2] else 0))


@kernel
def landing(votes: np.ndarray, vote: int, y: int, x: int) -> tuple[np.int64, np.int64]:
    """The cell of the voting space in which the patch at y, x puts the object's centre."""
    return y + CORNERS - 1 - np.int64(votes[vote, 0]), x + CORNERS - 1 - np.int64(votes[vote, 1])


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
def back_project(
    starts: np.ndarray,
    votes: np.ndarray,
    segments: np.ndarray,
    leaves: np.ndarray,
    y: int,
    x: int,
    sums: np.ndarray,
) -> None:
    """Eq. 9's inner sums for one patch, over the winning votes of its leaves.

    A vote lands on h if its own patch was at y, x. `sums` (WORDS + 1,) int64 gets the sum of
    w Seg(v), four pixels a word as in `segments`, and last the sum of w.
    """
    for word in range(WORDS + 1):
        sums[word] = 0
    for tree in range(len(leaves)):
        for vote in range(starts[leaves[tree]], starts[leaves[tree] + 1]):
            dy, dx = y - np.int64(votes[vote, 0]), x - np.int64(votes[vote, 1])
            nearness = RADIUS * RADIUS - dy * dy - dx * dx
            weight = np.int64(votes[vote, 2]) * nearness // (RADIUS * RADIUS)
            if weight > 0:
                sums[WORDS] += weight
                for band in range(PATCH // 4):
                    bits = segments[vote, band]
                    for column in range(PATCH):
                        sums[band * PATCH + column] += weight * (bits >> column & LANES)


@kernel
def figure_probability(
    sums: np.ndarray, stride: int, first: int, y: int, x: int, mean: int
) -> np.int64:
    """Eq. 9's outer sums at y, x of the box, as 255 p(fig) / (p(fig) + p(gnd)).

    `sums` (rows, columns, WORDS + 1) is for patches at `first`, `first + stride` and so on.
    """
    figure, total = PRIOR * np.int64(mean), np.int64(PRIOR)
    y, x = y + MARGIN - first, x + MARGIN - first
    for row in range(max((y - PATCH) // stride + 1, 0), min(y // stride + 1, sums.shape[0])):
        dy = y - row * stride
        for column in range(max((x - PATCH) // stride + 1, 0), min(x // stride + 1, sums.shape[1])):
            word = sums[row, column, dy // 4 * PATCH + x - column * stride]
            figure += 255 * (word >> (dy % 4 * 16) & 0xFFFF)
            total += sums[row, column, WORDS]
    return (figure + total // 2) // total


@kernel
def _segment(
    tables: Tables,
    slot: int,
    window: np.ndarray,
    corners: np.ndarray,
    stride: int,
    mask: np.ndarray,
) -> None:
    roots, nodes, starts, votes, segments, means = tables
    side, trees = len(corners), roots.shape[1]
    leaves = np.empty((side, side, trees), np.uint32)
    for tree in range(trees):
        leaves[:, :, tree] = roots[slot, tree]
        for _ in range(DEPTH):  # all patches a level at a time, so that their loads overlap
            for row in range(side):
                for column in range(side):
                    y, x, node = corners[row], corners[column], leaves[row, column, tree]
                    leaves[row, column, tree] = descend(nodes, window, y, x, node)
    space = np.zeros((SPACE, SPACE), np.int32)
    for row in range(side):
        for column in range(side):
            for leaf in leaves[row, column]:
                for vote in range(starts[leaf], starts[leaf + 1]):
                    y, x = landing(votes, vote, corners[row], corners[column])
                    space[y, x] += votes[vote, 2]
    peak_y, peak_x = strongest(space)
    sums = np.empty((side, side, WORDS + 1), np.int64)
    for row in range(side):
        for column in range(side):
            y, x = corners[row] + CORNERS - 1 - peak_y, corners[column] + CORNERS - 1 - peak_x
            back_project(starts, votes, segments, leaves[row, column], y, x, sums[row, column])
    for y in range(BOX):
        for x in range(BOX):
            mask[y, x] = figure_probability(sums, stride, corners[0], y, x, means[slot, y, x])


class CpuVoter:
    def __init__(self, tables: Tables, stride: int) -> None:
        self.tables, self.stride, self.corners = tables, stride, patch_corners(stride)

    def masks(self, image: np.ndarray, boxes: np.ndarray, slots: list[int]) -> np.ndarray:
        """(n, BOX, BOX) uint8 255 p(figure) for (n, 4) int32 boxes and their rows of the tables."""
        masks = np.empty((len(boxes), BOX, BOX), np.uint8)
        for box, slot, mask in zip(boxes, slots, masks, strict=True):
            window = channels(cut(image, box)).reshape(-1)
            _segment(self.tables, slot, window, self.corners, self.stride, mask)
        return masks
