import numpy as np
import pytest
from pycocotools import mask as coco

from scenelabel.stream.outputs import rle
from scenelabel.stream.outputs.result import scale_map


def assert_as_pycocotools(instances, objects, width, height):
    full = scale_map(instances, width, height)
    masks = [np.asfortranarray(full == index + 1, np.uint8) for index in range(objects)]
    expected = [coco.encode(mask)["counts"].decode() for mask in masks]
    assert rle.encode(instances, objects, width, height) == expected


def test_random_maps_at_random_scales():
    random = np.random.default_rng(0)
    for _ in range(300):
        objects = int(random.integers(0, 5))
        instances = random.integers(0, objects + 1, random.integers(1, 12, 2), np.uint8)
        assert_as_pycocotools(instances, objects, *random.integers(1, 40, 2).tolist())


@pytest.mark.parametrize("value", [0, 1])
def test_empty_and_full_masks_of_the_largest_frame(value):
    assert_as_pycocotools(np.full((8, 16), value, np.uint8), 1, 8192, 8192)


def test_the_most_objects():
    assert_as_pycocotools(np.arange(256, dtype=np.uint8).reshape(8, 32), 255, 70, 21)
