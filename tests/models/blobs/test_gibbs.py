import itertools
import math

import numpy as np
import pytest

from scenelabel.models.blobs import colours, gibbs
from scenelabel.models.blobs.boundaries import edge_weights
from scenelabel.models.blobs.crops import SIDE


def log_normal(value, mean, covariance):
    offset = value - mean
    volume = np.linalg.slogdet(2 * np.pi * covariance)[1]
    return -(offset @ np.linalg.solve(covariance, offset) + volume) / 2


def random_mixtures(random, blobs):
    """Mixtures as the sampler keeps them, and each component's weight, mean and covariance."""
    clouds = random.normal(0, 12, (blobs, colours.COMPONENTS, 50, 3))
    clouds = clouds @ (np.eye(3) + 0.3) + random.normal(100, 8, (blobs, colours.COMPONENTS, 1, 3))
    plain = np.empty((blobs, colours.COMPONENTS), object)
    kept = np.empty((blobs, colours.COMPONENTS, 10), np.float32)
    for k, c in np.ndindex(plain.shape):
        weight, mean, covariance = (c + 1) / 10, clouds[k, c].mean(0), np.cov(clouds[k, c].T)
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        peak = np.log(weight) + log_normal(mean, mean, covariance)
        plain[k, c] = weight, mean, covariance
        kept[k, c] = *mean, *whiten[np.tril_indices(3)], peak
    return kept, plain


def joint(rgb, mixture):
    return np.array([weight * np.exp(log_normal(rgb, *normal)) for weight, *normal in mixture])


@pytest.mark.parametrize(
    "weights",
    [
        gibbs.Weights(1, 1, 1, gamma=0.7, bias=0),
        gibbs.Weights(0.6, 0.5, 1.5, 1.2, 0.9, 0.3, 0.5, 3),
    ],
    ids=["as printed", "tempered"],
)
def test_eq_9_draws_from_the_exact_posterior(weights):
    """Two blobs of one category and the background, on 2x3 patches: 324 assignments."""
    random, (rows, columns) = np.random.default_rng(1), (2, 3)
    mixtures, plain = random_mixtures(random, 3)
    evidence = random.normal(0, 0.7, (rows, columns, 3)).astype(np.float32)
    evidence[..., 0] = 0
    rgb = random.normal(100, 10, (rows, columns, 3)).astype(np.float32)
    boundaries = random.random((2 * rows, 2 * columns), np.float32) ** 3
    outlines = random.normal(0, 1, (3, SIDE, SIDE)).astype(np.float32)
    field = gibbs.Field(evidence, np.array([0, 1.0, 2]), rgb, edge_weights(boundaries))
    means = np.array([[0, 0], [1, 1], [2.2, 0.8]])
    covariances = np.array([np.eye(2), [[1, 0.4], [0.4, 0.8]], [[0.7, -0.2], [-0.2, 1.1]]])
    spans = np.array([[0, 0, 0, 0], [0, 0, 3, 2], [1, 0, 3, 2]])
    blobs = gibbs.Blobs(np.array([0, 2, 2]), means, covariances, mixtures, spans, outlines)

    cells = list(np.ndindex(rows, columns))
    pairs = [(i, j) for i, j in itertools.combinations(cells, 2) if math.dist(i, j) < 2]
    phis = np.array([between(boundaries, i, j) for i, j in pairs])
    costs = weights.gamma * np.exp(-phis / phis.mean())
    own = np.full((rows, columns, 3), -np.inf)
    for y, x, k in np.ndindex(own.shape):
        colour = weights.colour * np.log(joint(rgb[y, x], plain[k]).sum())
        if k == 0:
            own[y, x, k] = colour - weights.position * np.log(rows * columns)
        elif x >= spans[k, 0]:
            place = log_normal(np.array([x, y]) + 0.5, means[k], covariances[k])
            across = (x + 0.5 - spans[k, 0]) / (columns - spans[k, 0])
            outline = outlines[k, int((y + 0.5) / rows * SIDE), int(across * SIDE)]
            own[y, x, k] = colour + weights.position * place + weights.words * evidence[y, x, 2]
            own[y, x, k] += weights.bias - 2 * weights.rarity + weights.outline * outline
    exact = np.zeros((3,) * len(cells))
    for state in np.ndindex(exact.shape):
        b = dict(zip(cells, state, strict=True))
        log = sum(own[i][b[i]] for i in cells) - costs @ [b[i] != b[j] for i, j in pairs]
        restaurant = [weights.alpha * math.factorial(n - 1) for n in np.bincount(state) if n]
        exact[state] = np.exp(log) * np.prod(restaurant)
    exact /= exact.sum()

    owners, sizes = np.zeros((rows + 2, columns + 2), np.int64), np.array([len(cells), 0, 0])
    drawn, draws = np.zeros_like(exact), 30_000
    for _ in range(draws):
        gibbs.draw_owners(field, blobs, weights, owners, sizes, random)
        drawn[tuple(owners[1:-1, 1:-1].flat)] += 1 / draws
    assert (exact > 0.002).sum() > 20  # or the test would be easy
    assert not drawn[exact == 0].any()
    assert np.abs(drawn - exact).sum() / 2 < 0.04
    assert sizes.tolist() == np.bincount(owners[1:-1, 1:-1].ravel(), minlength=3).tolist()


def between(boundaries, first, second):
    """Phi: the most among the pixels that touch the line between two patches' centres."""
    start, end = (2 * np.array(cell) + 1 for cell in (first, second))
    points = [start + (end - start) * share for share in (0.25, 0.75)]
    return max(
        boundaries[y, x]
        for y, x in np.ndindex(boundaries.shape)
        if any(np.abs(point - (y + 0.5, x + 0.5)).max() <= 0.5 for point in points)
    )


def test_eqs_6_and_7_have_the_moments_of_a_normal_and_a_wishart():
    random, size = np.random.default_rng(0), 9
    places = (random.normal(size=(size, 2)) @ [[3, 1], [0, 2]] + (20, 7)).astype(np.float32)
    sums = colours.moments(places, np.zeros(size, np.int64), 1)
    means, covariances = gibbs.draw_extents(sums.repeat(60_000, 0), random)
    spread = np.cov(places.T, bias=True) + gibbs.CELL * np.eye(2)
    assert means.mean(0) == pytest.approx(places.mean(0), abs=0.02)
    assert np.cov(means.T) == pytest.approx(spread / size, rel=0.05)
    assert covariances.mean(0) == pytest.approx(spread, rel=0.02)
    variances = (spread**2 + np.outer(spread.diagonal(), spread.diagonal())) / (size - 1)
    assert covariances.var(0) == pytest.approx(variances, rel=0.05)


def test_eq_8_draws_a_thing_by_the_product_of_its_words():
    random = np.random.default_rng(0)
    likelihoods = random.uniform(0.2, 0.6, (5, 4))  # five words, under four categories
    drawn = gibbs.draw_categories(np.tile(np.log(likelihoods).sum(0), (40_000, 1)), random)
    products = likelihoods.prod(0) * [0, 1, 1, 1]
    assert np.bincount(drawn) / len(drawn) == pytest.approx(products / products.sum(), abs=0.01)


def test_colour_components_are_drawn_from_their_posterior():
    random, draws = np.random.default_rng(2), 40_000
    mixtures, plain = random_mixtures(random, 2)
    rgb = np.tile(np.float32([95, 104, 99]), (draws, 1))
    chances = random.random(draws, np.float32)
    drawn = colours.draw_components(mixtures, rgb, np.ones(draws, np.int64), chances)
    exact = joint(rgb[0], plain[1])
    assert np.bincount(drawn) / draws == pytest.approx(exact / exact.sum(), abs=0.01)


def test_stochastic_em_finds_the_density_that_the_colours_came_from():
    random, count = np.random.default_rng(3), 6000
    normals = [
        (np.array([40, 60, 50]), np.array([[90, 50, 0], [50, 80, 10], [0, 10, 60]])),
        (np.array([200, 150, 90]), np.diag([100, 200, 50])),
    ]
    clouds = [
        random.multivariate_normal(*one, count * n // 4)
        for one, n in zip(normals, (1, 3), strict=True)
    ]
    rgb, owners = np.concatenate(clouds).astype(np.float32), np.zeros(count, np.int64)
    components = colours.by_brightness(rgb.astype(np.int64), owners, 1)
    for _ in range(30):
        mixtures = colours.mixtures(colours.moments(rgb, components, colours.COMPONENTS)[None])
        chances = random.random(count, np.float32)
        components = colours.draw_components(mixtures, rgb, owners, chances)
    truth = [(weight, *normal) for weight, normal in zip((0.25, 0.75), normals, strict=True)]
    running = np.empty(colours.COMPONENTS, np.float32)
    errors = [
        np.log(colours.density(mixtures, 0, *colour, running) / joint(colour, truth).sum())
        for colour in rgb[::20]
    ]
    assert np.abs(errors).mean() < 0.25
