import numpy as np
import pytest

from scenelabel.models import archive
from scenelabel.models.hough.forest import Forest
from scenelabel.models.hough.windows import CORNERS
from scenelabel.stream.errors import InputError


@pytest.fixture
def path(forest, tmp_path):
    forest.save(tmp_path / "forest.npz")
    return tmp_path / "forest.npz"


def test_a_saved_forest_loads_unchanged(forest, path):
    np.testing.assert_equal(Forest.load(path).classes, forest.classes)


def changed(index, value):
    def change(array):
        array[index] = value
        return array

    return change


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("format", lambda array: array + 1, "format"),
        ("classes", changed(0, 3), "3.sizes"),
        ("8.tests", changed((0, 5), 32), "tests is out of range"),
        ("8.tests", changed((4, 5), 16), "tests is out of range"),
        ("8.children", changed(-1, 1), "children is out of range"),
        ("8.children", changed(0, 65535), "children is out of range"),
        ("8.counts", changed(0, 1), "counts does not match"),
        ("8.counts", changed(0, 9), "counts is out of range"),
        ("8.sources", changed(7, 65535), "sources is out of range"),
        ("8.corners", changed((1, 0), CORNERS), "corners is out of range"),
        ("8.sizes", changed((0, 0), 0), "none of them empty"),
        ("8.sizes", changed((0, 1), 2**32 - 1), "sources is uint16"),
        ("8.sizes", lambda array: array[:0], "1 to 64 trees"),
        ("9.figures", lambda array: array[:1], "sources is out of range"),
        ("9.figures", lambda array: array[:, 1:], "figures is uint8"),
        ("9.mean", lambda array: array / 255, "mean is float64"),
        ("9.shares", lambda array: array.astype(object), "allow_pickle"),
    ],
)
def test_a_wrong_array_is_refused(path, name, change, cause):
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {name: change(arrays[name])})
    with pytest.raises(InputError, match=cause):
        Forest.load(path)


def test_a_damaged_file_is_refused_or_unharmed(forest, path):
    whole = path.read_bytes()
    random = np.random.default_rng(0)
    files = [b"", b"not a forest", whole[: len(whole) // 2]]
    for at in [*random.integers(len(whole), size=30), *-random.integers(1, 2000, size=60)]:
        files.append(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at:][1:])
    refused = 0
    for damaged in files:
        path.write_bytes(damaged)
        try:
            np.testing.assert_equal(Forest.load(path).classes, forest.classes)
        except InputError:
            refused += 1
    assert refused > 30


def test_a_file_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        Forest.load(path)
