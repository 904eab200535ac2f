import numpy as np
import pytest

from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.street import Street


@pytest.mark.parametrize("size", [(320, 180), (121, 203)])
def test_boxes_labels_and_instances_agree(size):
    drawn = Street(1, *size).draw(2.5)
    assert drawn.image.shape == (*size[::-1], 3)
    things = [index for index, label in enumerate(CLASSES) if label.thing]
    np.testing.assert_array_equal(drawn.instances > 0, np.isin(drawn.labels, things))
    assert drawn.instances.max() == len(drawn.boxes) == len(set(drawn.tracks))
    for index, (box, label) in enumerate(zip(drawn.boxes, drawn.classes, strict=True)):
        rows, columns = np.nonzero(drawn.instances == index + 1)
        assert list(box) == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert (drawn.labels[rows, columns] == label).all()


def test_every_class_is_drawn():
    assert set(np.unique(Street(0, 640, 360).draw(0).labels)) == set(range(len(CLASSES)))


def test_only_seed_and_time_decide_the_picture():
    street = Street(2, 160, 96)
    earlier, image = street.draw(0).image, street.draw(1).image
    np.testing.assert_array_equal(image, Street(2, 160, 96).draw(1).image)
    assert (image != earlier).any()
    assert (image != Street(4, 160, 96).draw(1).image).any()


def test_a_track_follows_one_object():
    street = Street(0, 320, 180)
    before, after = street.draw(1), street.draw(1.02)
    tracks, old, new = np.intersect1d(before.tracks, after.tracks, return_indices=True)
    assert len(tracks) >= 8
    np.testing.assert_array_equal(before.classes[old], after.classes[new])
    assert np.median(np.abs(before.boxes[old] - after.boxes[new])) <= 1
