import cv2
import numpy as np
import pytest

from scenelabel.models.blobs.boundaries import boundary_map
from scenelabel.models.blobs.patches import CELLS, COLOUR, FLAT, HUE, HUES, Patches
from scenelabel.models.blobs.posterior import BLUR, Posterior
from scenelabel.stream.errors import InputError


@pytest.mark.parametrize("scale", range(len(CELLS)))
def test_sift_agrees_with_a_vote_from_each_pixel(scale):
    noise = np.random.default_rng(0).integers(256, size=(18, 23, 3), dtype=np.uint8)
    patches = Patches(cv2.resize(noise, (92, 72), interpolation=cv2.INTER_CUBIC))
    light, side, (row, column) = patches.lab[..., 0].astype(float), CELLS[scale], (17, 24)
    down, across = (2 * slope for slope in np.gradient(light))
    turns = np.arctan2(down, across) / (2 * np.pi) * 8
    y, x = np.indices(light.shape) // 2
    votes = np.zeros((4, 4, 8))
    for i, j, k in np.ndindex(votes.shape):
        offsets = (
            (y - row) / side - (i - 1.5),
            (x - column) / side - (j - 1.5),
            (turns - k + 4) % 8 - 4,
        )
        shares = np.prod([np.maximum(1 - np.abs(offset), 0) for offset in offsets], 0)
        votes[i, j, k] = (shares * np.hypot(down, across)).sum() / (2 * side) ** 2
    expected = 512 * np.sqrt(votes.ravel() / (votes.sum() + FLAT))
    (found,) = patches.describe(np.array([row * patches.shape[1] + column]))
    assert found[128 * scale :][:128] == pytest.approx(expected, abs=1.5)


def test_hue_follows_the_colour_wheel_and_grey_has_none():
    def described(colour):
        return Patches(np.full((10, 14, 3), colour, np.uint8)).describe(np.array([17]))[0]

    red, green, blue = (described(200 * one)[HUE].argmax() for one in np.eye(3, dtype=int))
    assert [(green - red) % HUES, (blue - red) % HUES] == pytest.approx([16 / 3, 32 / 3], abs=1)
    assert described((250, 150, 150))[HUE].argmax() == red  # white light changes no hue
    grey = described((119, 119, 119))
    assert not grey[: HUE.stop].any()
    assert grey[COLOUR] == pytest.approx([128, 128, 128], abs=1)


@pytest.mark.parametrize("cue", ["brightness", "colour", "texture"])
def test_each_cue_alone_makes_a_boundary(cue):
    image = np.full((40, 64, 3), 119, np.uint8)
    if cue == "texture":  # equal stripes that turn, so only their direction changes
        y, x = np.indices((40, 64))
        image[:] = (119 + 20 * np.sin(np.where(x < 32, y, x) * np.pi / 2 + np.pi / 4))[..., None]
    else:
        image[:, 32:] = (170, 170, 170) if cue == "brightness" else (0, 140, 0)
    profile = boundary_map(Patches(image))[10:30, 8:56].mean(0)
    assert 8 + profile.argmax() == pytest.approx(31.5, abs=2)
    assert profile.max() > 0.1 + np.median(profile)


def test_a_tall_image_is_reduced_and_a_wrong_one_refused():
    patches = Patches(np.zeros((1080, 30, 3), np.uint8))
    assert patches.shape == (180, 5)
    assert patches.on_grid(np.array([[6, 60, 99, 540]]))[0] == pytest.approx([1, 10, 5, 90])
    with pytest.raises(InputError, match=r"\(H, W, 3\) uint8"):
        Patches(np.zeros((8, 8), np.uint8))


@pytest.mark.parametrize("size", [(18, 26), (45, 67)])
def test_a_pixel_is_a_weighted_mean_of_the_patches_near_it(size):
    random = np.random.default_rng(0)
    owners = random.integers(4, size=(5, 9, 13), dtype=np.int32)
    categories = np.c_[np.zeros(5, int), random.integers(1, 3, (5, 3))]

    def weights(pixels, cells):
        places = np.clip((np.arange(pixels) + 0.5) * cells / pixels - 0.5, 0, cells - 1)
        tents = np.maximum(1 - np.abs(places[:, None] - np.arange(cells)), 0)
        bell, blur = np.exp(-((np.arange(-2, 3) / BLUR) ** 2) / 2), np.zeros((cells, cells))
        for cell, step in np.ndindex(cells, 5):
            blur[cell, np.clip(cell + step - 2, 0, cells - 1)] += bell[step] / bell.sum()
        return tents @ blur

    def pixels(draws):
        return weights(size[0], 9) @ draws.mean(0) @ weights(size[1], 13).T

    posterior = Posterior(owners, categories)
    figure = posterior.figure(2, np.array([11, 0, 26, 9]), size)
    assert figure == pytest.approx(255 * pixels(owners == 2)[:9, 11:26], abs=2.5)
    drawn = np.stack([own[b] for own, b in zip(categories, owners, strict=True)])
    chances = np.stack([pixels(drawn == category) for category in range(3)])
    chosen = np.take_along_axis(chances, posterior.labels(size)[None], 0)[0]
    assert (chosen > chances.max(0) - 0.01).all()
