from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from scenelabel.models.textons import linear
from scenelabel.models.textons.model import TextonBoost
from scenelabel.models.textons.training import train
from scenelabel.models.textons.views import Variations
from scenelabel.stream.errors import InputError


def example(seed, width=96):
    """Stripes that differ only in direction, a rare red square, and a void rim."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:240, :width]
    labels = np.uint8((y > random.integers(80, 160)) ^ (seed % 2))
    image = np.dstack([np.uint8(120 + 60 * np.sin(np.where(labels, x, y)))] * 3)
    top, left = random.integers(10, 70, 2)
    square = np.s_[3 * top : 3 * top + 18, left : left + 18]
    image[square], labels[square] = (220, 30, 30), 2
    labels[:4] = 255
    return SimpleNamespace(image=image, labels=labels)


def quick(examples, classes=4, seed=0, rounds=(4, 4), views=2):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linear, "STEPS", 40)
        return train(examples, classes, seed, rounds, views)


@pytest.fixture(scope="module")
def model():
    return quick([example(seed) for seed in (0, 1, 3, 2, 4, 5)])


@pytest.mark.parametrize("zoom", [1, 1.5, 3])
def test_an_unseen_image_is_labelled_at_any_size(model, zoom):
    unseen = example(9, width=132)
    costs = model.costs(cv2.resize(unseen.image, None, fx=zoom, fy=zoom))
    assert (costs.shape, costs.dtype) == ((4, 80, 44), np.uint8)
    assert not costs.min(axis=0).any()
    for label in range(3):
        assert (costs.argmin(axis=0)[unseen.labels[1::3, 1::3] == label] == label).mean() > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (8, 4000), (900, 8)])
def test_odd_shapes_get_a_bounded_grid(model, shape):
    scores = model.scores(np.zeros((*shape, 3), np.uint8))
    assert scores.shape[2] <= 400
    assert np.isfinite(scores).all()


def test_the_seed_decides_the_model_even_of_one_image():
    one = example(0)
    first, same, other = (quick([one], seed=seed).scores(one.image) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, same)
    assert not np.array_equal(first, other)


def test_views_keep_labels_on_their_pixels_and_paste_only_from_allowed_images():
    plain = np.full((240, 96, 3), 120, np.uint8), np.zeros((240, 96), np.uint8)
    variations = Variations([plain, (example(0).image, example(0).labels)], 3)
    random, pasted = np.random.default_rng(0), 0
    for _ in range(10):
        assert 2 not in variations.view(0, np.array([True, False]), random)[1]
        image, labels = variations.view(0, np.array([True, True]), random)
        if (labels == 2).sum() > 100:
            pasted += 1
            assert (image[labels == 2, 0] > 1.2 * image[labels == 2, 1]).mean() > 0.9
    assert pasted


def test_a_saved_model_gives_the_same_scores(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, image = TextonBoost.load(tmp_path / "model", 4), example(7).image
    np.testing.assert_array_equal(loaded.scores(image), model.scores(image))
    with pytest.raises(InputError, match="4 classes, not 5"):
        TextonBoost.load(tmp_path / "model", 5)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("format", lambda a: a + 1, "format"),
        ("hog", lambda a: a[1:], "hog is float32"),
        ("prior", lambda a: a * np.nan, "prior is not finite"),
        ("weights", lambda a: a[:0], "no stage"),
        ("0.filters", lambda a: a * 2, "filters is out of range"),
        ("1.tests", lambda a: a + 5000, "tests is out of range"),
        ("1.votes", lambda a: a[1:], "votes is int8"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, name, change, cause):
    path = tmp_path / "model.npz"
    model.save(path)
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {name: change(arrays[name])})
    with pytest.raises(InputError, match=cause):
        TextonBoost.load(path, 4)


def test_a_cut_file_is_refused(model, tmp_path):
    path = tmp_path / "model.npz"
    model.save(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a usable TextonBoost model"):
        TextonBoost.load(path, 4)


def test_bad_examples_are_refused():
    good = example(0)
    for labels, cause in [
        (good.labels[1:], "image has uint8"),
        (np.full_like(good.labels, 255), "no labelled pixel"),
        (np.full_like(good.labels, 4), "only 4 classes"),
    ]:
        with pytest.raises(InputError, match=cause):
            quick([SimpleNamespace(image=good.image, labels=labels)])
