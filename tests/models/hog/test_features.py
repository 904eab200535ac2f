import numpy as np

from scenelabel.models.hog.features import CELL, CLIP, FEATURES, FLOOR, features, mirror
from scenelabel.models.hog.linear import ridge, svm
from scenelabel.models.hog.search import correlate

# An upright gradient would tie between two bins, so every difference across is odd.
IMAGE = 2 * np.random.default_rng(0).integers(0, 128, (3, 7 * CELL, 9 * CELL), np.uint8)
IMAGE += np.arange(9 * CELL, dtype=np.uint8) // 2 % 2


def plain_features(rgb):
    """Felzenszwalb's 27 gradient features and the two energies, with angles and explicit blocks."""
    dy, dx = 2 * np.array(np.gradient(rgb.astype(float), axis=(1, 2)))
    strongest = np.hypot(dx, dy).argmax(0)[None]
    dx, dy = (np.take_along_axis(slope, strongest, 0)[0] for slope in (dx, dy))
    votes = np.eye(18)[np.rint(np.arctan2(dy, dx) * 9 / np.pi).astype(int) % 18]
    down, across = (
        np.maximum(1 - abs((np.arange(n) + 0.5) / CELL - 0.5 - np.arange(n // CELL)[:, None]), 0)
        for n in dx.shape
    )
    cells = np.einsum("yxk,yx,iy,jx->kij", votes, np.hypot(dx, dy), down, across, optimize=True)
    cells = np.concatenate([cells, cells[:9] + cells[9:]])
    energy, found = (cells[18:] ** 2).sum(0), np.zeros((29, len(down) - 4, len(across) - 4))
    for y, x, i, j in np.ndindex(*found.shape[1:], 2, 2):
        block = energy[y + 1 + i :, x + 1 + j :][:2, :2].sum()
        clipped = np.minimum(cells[:, y + 2, x + 2] / np.sqrt(block + FLOOR), CLIP)
        found[:27, y, x] += clipped / 2
        found[27 + i, y, x] += clipped[18:].sum() / 6
    return found


def test_features_match_a_plain_version():
    np.testing.assert_allclose(features(IMAGE)[:29], plain_features(IMAGE), atol=1e-5)


def test_mirrored_features_are_those_of_the_mirrored_image():
    mirrored = features(IMAGE[..., ::-1].copy())
    np.testing.assert_allclose(mirror(features(IMAGE)), mirrored, atol=1e-5)


def test_correlation_scores_every_window():
    random = np.random.default_rng(1)
    cells, weights = (random.random((FEATURES, *shape), np.float32) for shape in [(9, 13), (4, 3)])
    windows = np.lib.stride_tricks.sliding_window_view(cells[:, 2:8], (4, 3), (1, 2))
    expected = np.einsum("kyxij,kij->yx", windows, weights)
    assert np.allclose(correlate(cells, weights, 2, 8)[:, :11], expected, rtol=1e-4)


def test_ridge_solves_the_normal_equations():
    random = np.random.default_rng(2)
    inputs, targets = random.normal(size=(40, 7)), random.normal(size=40)
    expected = np.linalg.solve(inputs.T @ inputs + 3 * np.eye(7), inputs.T @ targets)
    assert np.allclose(ridge(inputs, targets, 3, np.zeros(7)), expected, atol=1e-4)


def test_the_svm_ends_where_its_gradient_vanishes():
    random = np.random.default_rng(3)
    inputs = random.normal(size=(200, 6))
    signs = np.sign(inputs[:, 0] + random.normal(0, 0.3, 200))
    weights = svm(inputs, signs, 2, np.zeros(6))
    slack = np.maximum(1 - signs * (inputs @ weights), 0)
    assert np.allclose(inputs.T @ (slack * signs), 2 * weights, atol=1e-3)
