import numpy as np

from scenelabel.stream.messages import Detections, Scene
from scenelabel.stream.outputs.result import TrackedObject, scale_map, scale_objects


def test_a_pixel_takes_the_value_under_its_centre():
    values = np.arange(8 * 16, dtype=np.uint8).reshape(8, 16)
    for width, height in [(37, 21), (11, 5), (48, 24)]:
        rows = (2 * np.arange(height) + 1) * 8 // (2 * height)
        columns = (2 * np.arange(width) + 1) * 16 // (2 * width)
        same = scale_map(values, width, height) == values[rows][:, columns]
        # A centre that lies on an edge may take either side.
        on_edge = np.add.outer(
            (2 * np.arange(height) + 1) * 8 % (2 * height) == 0,
            (2 * np.arange(width) + 1) * 16 % (2 * width) == 0,
        )
        assert (same | on_edge).all()


def test_boxes_and_masks_scale_together():
    instances = np.zeros((8, 16), np.uint8)
    instances[2:5, 4:10] = 1
    found = Detections(np.float32([[4, 2, 10, 5]]), np.uint8([1]), np.float32([0.9]))
    scene = Scene(instances, instances, found, np.int64([7]), None)
    expected = TrackedObject(7, "car", 0.9, (8, 6, 20, 15))
    assert scale_objects(scene, 32, 24, ["road", "car"]) == [expected]
    mask = scale_map(instances, 32, 24)
    assert mask[6:15, 8:20].all()
    assert mask.sum() == 9 * 12
