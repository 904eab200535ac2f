import numpy as np
import pytest

from scenelabel.stream.video.pixels import resize


@pytest.mark.parametrize("factor", [2, 3, 4, 6])
def test_whole_factors_give_the_area_mean(factor):
    image = np.random.default_rng(0).integers(0, 256, (8 * factor, 24 * factor), np.uint8)
    mean = image.reshape(8, factor, 24, factor).mean(axis=(1, 3))
    np.testing.assert_allclose(resize(image, (24, 8)), mean, atol=1)


@pytest.mark.parametrize("width", [30, 41, 59, 67, 93, 131, 250])
def test_no_thin_line_is_lost_or_moved(width):
    for column in range(width):
        image = np.zeros((16, width), np.uint8)
        image[:, column] = 255
        row = resize(image, (24, 8))[0]
        assert row.any()
        assert abs(row.argmax() + 0.5 - (column + 0.5) * 24 / width) < 1
