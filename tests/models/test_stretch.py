import cv2
import numpy as np

from scenelabel.models.stretch import stretched


def test_a_box_is_that_part_of_the_whole_grid_enlarged():
    grid = np.random.default_rng(0).random((5, 7), np.float32)
    whole = cv2.resize(grid, (28, 10))
    assert np.allclose(stretched(grid, (0.75, 1.5, 7, 5), 25, 7), whole[3:, 3:], atol=1e-5)
