"""Running the Gibbs sampler on one image, from boxes or from patches."""

import cv2
import numpy as np

from . import colours
from .crops import SIDE
from .gibbs import FEWEST, Blobs, Field, Weights, draw_categories, draw_extents, draw_owners
from .patches import windows
from .posterior import Posterior

SEED = 0
SWEEPS, BURN_IN = 9, 3
SPREAD = 0.26  # a boxed blob's deviation, in its box's sides
REACH = 2.0  # deviations beyond which a free blob takes no patch
# A region starts a blob if its blurred evidence is this share of its category's rarity.
START_BLUR, START_EVIDENCE, START_PATCHES = 4.0, 0.22, 24
MOST_STARTS = 64
GROUND_PATCHES = 3000  # about the most that the background's colours are fitted to


class Chain:
    """The sampler's state. Blobs keep their numbers, and a dead one has an empty window."""

    def __init__(
        self,
        field: Field,
        boxes: np.ndarray,
        categories: np.ndarray,
        owners: np.ndarray,
        ground: np.ndarray,
        spares: int,
    ) -> None:
        """Blob k has grid box k - 1, and the (rows, columns) `owners` are the first b.

        The background's colours are fitted to those of the flat indices `ground` that it owns.
        """
        self._field, self._random = field, np.random.default_rng(SEED)
        self._ground = np.zeros(owners.size, bool)
        self._ground[ground[:: len(ground) // GROUND_PATCHES + 1]] = True
        boxes = np.r_[np.zeros((1, 4)), boxes, np.zeros((spares, 4))]
        self.owners, self.sizes = np.pad(owners, 1), np.bincount(owners.ravel(), None, len(boxes))
        self._used = len(categories) + 1
        self.blobs = Blobs(
            np.pad(categories, (1, spares)),
            (boxes[:, :2] + boxes[:, 2:]) / 2,
            _deviations(boxes)[:, None] ** 2 * np.eye(2),
            np.empty((len(boxes), colours.COMPONENTS, 10), np.float32),
            windows(boxes, owners.shape),
            np.zeros((len(boxes), SIDE, SIDE), np.float32),
        )
        _, rgb, whose = self._members()
        self._fit_colours(
            rgb, whose, colours.by_brightness(rgb.astype(np.int64), whose, len(boxes))
        )

    def run(self, weights: Weights, hold: bool) -> Posterior:
        """With `hold`, blobs keep their extents and categories, and none is born or dies."""
        owners, categories = [], []
        for sweep in range(SWEEPS):
            which, rgb, whose = self._members()
            chances = self._random.random(len(whose), np.float32)
            drawn = colours.draw_components(self.blobs.mixtures, rgb, whose, chances)
            self._fit_colours(rgb, whose, drawn)
            if not hold:
                self._draw_blobs(which, whose, weights.words)
                self._offer_blob()
            draw_owners(self._field, self.blobs, weights, self.owners, self.sizes, self._random)
            if sweep >= BURN_IN:
                owners.append(self.owners[1:-1, 1:-1].astype(np.int32))
                categories.append(self.blobs.categories.copy())
        return Posterior(np.stack(owners), np.stack(categories))

    def _members(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The patches that Theta is drawn from: their flat indices, colours and blobs."""
        owners = self.owners[1:-1, 1:-1].ravel()
        which = np.flatnonzero(self._ground | (owners > 0))
        return which, self._field.colours.reshape(-1, 3).take(which, 0), owners.take(which)

    def _fit_colours(self, rgb: np.ndarray, whose: np.ndarray, components: np.ndarray) -> None:
        shape = self.blobs.mixtures.shape[:2]
        sums = colours.moments(rgb, whose * shape[1] + components, shape[0] * shape[1])
        sums = sums.reshape(*shape, 4, 4)
        sums[~sums[..., 0, 0].any(1)] = sums.sum((0, 1))  # an empty blob has the image's colours
        self.blobs.mixtures[:] = colours.mixtures(sums)

    def _draw_blobs(self, which: np.ndarray, whose: np.ndarray, power: float) -> None:
        blobs, (rows, columns, kinds) = self.blobs, self._field.evidence.shape
        places = np.stack([which % columns, which // columns], 1).astype(np.float32) + 0.5
        sums = colours.moments(places, whose, len(self.sizes))
        alive = 1 + np.flatnonzero(self.sizes[1:])
        # A blob that is too small for eq. 7 counts its patches several times.
        sums = sums[alive] * np.maximum(FEWEST / self.sizes[alive], 1)[:, None, None]
        blobs.means[alive], blobs.covariances[alive] = draw_extents(sums, self._random)
        seen = self._field.evidence.reshape(-1, kinds).take(which, 0)
        totals = np.stack([np.bincount(whose, own, len(self.sizes)) for own in seen.T], 1)
        blobs.categories[alive] = draw_categories(power * totals[alive], self._random)
        reach = REACH * np.sqrt(np.einsum("kii->ki", blobs.covariances[alive])) + 1
        boxes = np.c_[blobs.means[alive] - reach, blobs.means[alive] + reach]
        blobs.windows[:] = 0
        blobs.windows[alive] = windows(boxes, (rows, columns))
        x1, y1, x2, y2 = blobs.windows.take(whose, 0).T
        x, y = places.T
        strays = (whose > 0) & ((x < x1) | (x > x2) | (y < y1) | (y > y2))
        self.owners[1 + which[strays] // columns, 1 + which[strays] % columns] = 0
        self.sizes -= np.bincount(whose[strays], None, len(self.sizes))
        self.sizes[0] += strays.sum()

    def _offer_blob(self) -> None:
        """Eq. 9's new blob: of any category, anywhere, and half the image's shorter side wide."""
        blobs, new, (rows, columns, kinds) = self.blobs, self._used, self._field.evidence.shape
        blobs.categories[new] = self._random.integers(1, kinds)
        blobs.means[new] = self._random.random(2) * (columns, rows)
        blobs.covariances[new] = (min(rows, columns) / 2) ** 2 * np.eye(2)
        blobs.windows[new] = 0, 0, columns, rows
        self._used += 1


def from_boxes(field: Field, boxes: np.ndarray) -> np.ndarray:
    """The first b for grid boxes: each has the ellipse inside it, and smaller ones lie on top."""
    owners = np.zeros(field.colours.shape[:2], np.int64)
    halves = np.maximum(boxes[:, 2:] - boxes[:, :2], 1.5) / 2
    centres, spans = (boxes[:, :2] + boxes[:, 2:]) / 2, windows(boxes, owners.shape).tolist()
    for k in np.argsort(-halves.prod(1), kind="stable").tolist():
        x1, y1, x2, y2 = spans[k]
        u = (np.arange(x1, x2) + 0.5 - centres[k, 0]) / halves[k, 0]
        v = (np.arange(y1, y2) + 0.5 - centres[k, 1]) / halves[k, 1]
        owners[y1:y2, x1:x2][u**2 + v[:, None] ** 2 <= 1] = k + 1
    return owners


def from_patches(field: Field) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The naive start: boxes, categories and first b of the regions whose words say one thing."""
    planes = np.ascontiguousarray(field.evidence.transpose(2, 0, 1))
    blurred = np.stack([cv2.GaussianBlur(plane, (0, 0), START_BLUR) for plane in planes])
    likeliest, starts = blurred.argmax(0), []
    likeliest[blurred.max(0) < START_EVIDENCE * field.rarities[likeliest]] = 0
    regions = np.zeros(likeliest.shape, np.int64)
    for category in np.unique(likeliest[likeliest > 0]).tolist():
        _, ids, stats, _ = cv2.connectedComponentsWithStats((likeliest == category).view(np.uint8))
        regions += np.where(ids, ids + len(starts), 0)
        starts += [(x, y, x + w, y + h, size, category) for x, y, w, h, size in stats[1:].tolist()]
    table = np.array(starts, np.int64).reshape(-1, 6)
    kept = np.argsort(-table[:, 4], kind="stable")[:MOST_STARTS]
    kept = kept[table[kept, 4] >= START_PATCHES]
    numbers = np.zeros(len(table) + 1, np.int64)
    numbers[kept + 1] = np.arange(1, len(kept) + 1)
    return table[kept, :4].astype(float), table[kept, 5], numbers[regions]


def _deviations(boxes: np.ndarray) -> np.ndarray:
    return SPREAD * np.maximum(boxes[:, 2:] - boxes[:, :2], 2)
