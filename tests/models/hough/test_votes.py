import numpy as np
import pytest

from scenelabel.models.hough.channels import channels
from scenelabel.models.hough.tables import Tables, patch_corners
from scenelabel.models.hough.votes import PRIOR, RADIUS, SEARCH, CpuVoter
from scenelabel.models.hough.windows import CORNERS, MARGIN, PATCH, SIDE, cut, pixel_boxes


def plain_votes(tree, patch):
    """The weight, source figure and own corner of each vote of the patch's leaf."""
    node = 0
    while tree.children[node]:
        channel, y1, x1, y2, x2 = tree.tests[:, node]
        second = patch[channel, y1, x1] - patch[channel, y2, x2] > tree.thresholds[node]
        node += int(tree.children[node]) + int(second)
    first, count = int(tree.counts[:node].sum()), int(tree.counts[node])
    for vote in range(first, first + count):
        yield int(tree.shares[node]) // count, tree.sources[vote], tree.corners[:, vote].astype(int)


def plain_mask(forest, trees, stride, image, box):
    """Eq. 9 vote by vote, from the trees as they are stored. Also gives the centre's shift."""
    window = channels(cut(image, box)).astype(int)
    figures = np.unpackbits(forest.figures, axis=2, bitorder="little").astype(int)
    votes = [
        (weight, figures[source, own[0] :, own[1] :][:PATCH, :PATCH], (y, x), (y, x) - own)
        for y, x in patch_corners(stride)
        for tree in forest.trees[:trees]
        for weight, source, own in plain_votes(tree, window[:, y:, x:])
    ]
    weights, shifts = np.array([vote[0] for vote in votes]), np.array([vote[3] for vote in votes])

    def support(centre):
        return weights * np.maximum(RADIUS**2 - ((shifts - centre) ** 2).sum(1), 0)

    near = range(-SEARCH, SEARCH + 1)
    centre = max(((y, x) for y in near for x in near), key=lambda cell: support(cell).sum())
    figure, ground = np.zeros((2, SIDE, SIDE))
    for weight, (_, segment, (y, x), _) in zip(support(centre) // RADIUS**2, votes, strict=True):
        figure[y : y + PATCH, x : x + PATCH] += weight * segment
        ground[y : y + PATCH, x : x + PATCH] += weight * (1 - segment)
    figure, ground = (sums[MARGIN:-MARGIN, MARGIN:-MARGIN] for sums in (figure, ground))
    return (255 * figure + PRIOR * forest.mean.astype(int)) / (figure + ground + PRIOR), centre


@pytest.mark.parametrize(("trees", "stride"), [(1, 8), (2, 4), (3, 3), (64, 7)])
def test_masks_agree_with_a_plain_version(forest, streets, trees, stride):
    forests = list(forest.classes.values())
    street = streets[0]
    boxes = pixel_boxes(street.boxes[:5] + np.array([2, -1, 3, 0]), *street.labels.shape)
    slots = [1, 0, 2, 0, 1]
    found = CpuVoter(Tables.of(forests, trees), stride).masks(street.image, boxes, slots)
    centres = set()
    for mask, box, slot in zip(found, boxes, slots, strict=True):
        expected, centre = plain_mask(forests[slot], trees, stride, street.image, box)
        assert np.abs(mask - expected).max() <= 0.5
        centres.add(centre)
    assert len(centres) > 1


def test_the_greatest_sums_do_not_overflow(forest):
    """64 trees whose every vote wins, with full weight, on a patch that is all figure."""
    own = forest.classes[8]
    middle = CORNERS // 2
    leaf = own.trees[0]._replace(
        tests=np.zeros((5, 1), np.uint8),
        thresholds=np.zeros(1, np.int16),
        children=np.zeros(1, np.uint16),
        shares=np.full(1, 255, np.uint8),
        counts=np.ones(1, np.uint8),
        sources=np.zeros(1, np.uint16),
        corners=np.full((2, 1), middle, np.uint8),
    )
    full = own._replace(trees=[leaf] * 64, figures=own.figures | 255, mean=own.mean * 0)
    voter = CpuVoter(Tables.of([full], 64), 1)
    mask = voter.masks(np.zeros((9, 9, 3), np.uint8), np.array([[0, 0, 9, 9]], np.int32), [0])[0]
    assert (mask[8:-8, 8:-8] == 255).all()


@pytest.mark.parametrize("stride", range(1, PATCH // 2 + 1))
def test_patches_stay_in_the_window_and_cover_the_box(stride):
    corners = patch_corners(stride)
    assert 0 <= corners.min() <= MARGIN
    assert CORNERS - 1 - MARGIN <= corners.max() < CORNERS
