import cv2
import numpy as np
import pytest
from PIL import Image

from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import Model
from scenelabel.nodes.reader import Reader
from scenelabel.stream.video.pixels import Rgb
from scenelabel.stream.video.source import Decoded, open_source


def reader(**settings):
    return Reader(Reader.Settings(**settings), Model.open())


def street(width, height, time=0.0):
    return Decoded.from_array(Street(0, width, height).draw(time).image, 0, time)


@pytest.mark.parametrize(
    ("size", "working"),
    [
        ((1280, 720), (640, 360)),
        ((720, 1280), (360, 640)),
        ((1242, 375), (1192, 360)),
        ((4, 3), (480, 360)),
    ],
)
def test_the_shorter_side_is_the_working_height(size, working):
    picture, frame = reader().step(street(*size))
    assert (picture.width, picture.height, picture.yuv) == (*size, None)
    assert frame.image.shape == (*working[::-1], 3)
    assert frame.image.flags.c_contiguous


def test_wide_pixels_are_squared_for_the_models_only():
    pixels = Rgb(np.zeros((360, 480, 3), np.uint8), pixel_aspect=4 / 3)
    picture, frame = reader().step(Decoded(0, 0, 1, "a", pixels))
    assert (picture.width, frame.image.shape[1]) == (480, 640)


def test_an_image_at_working_size_is_untouched():
    decoded = street(480, 360)
    np.testing.assert_array_equal(reader().step(decoded)[1].image, decoded.pixels.image)


def test_a_file_and_an_array_give_the_same_frame(tmp_path):
    decoded = street(501, 283)
    Image.fromarray(decoded.pixels.image).save(tmp_path / "a.png")
    [from_file] = open_source(tmp_path / "a.png")
    np.testing.assert_array_equal(
        reader().step(from_file)[1].image, reader().step(decoded)[1].image
    )


def test_pictures_hold_the_source_at_even_size():
    decoded = street(321, 181)
    picture, _ = reader(pictures=True).step(decoded)
    shown = cv2.cvtColor(picture.yuv, cv2.COLOR_YUV2RGB_I420)
    assert shown.shape == (182, 322, 3)
    assert cv2.absdiff(shown[:181, :321], decoded.pixels.image).mean() < 5


@pytest.mark.parametrize("motion", [True, False])
def test_motion_starts_with_the_second_frame(motion):
    stage = reader(motion=motion)
    stage.warm_up()
    first, second = (stage.step(street(640, 360, time))[1] for time in (0, 0.03))
    assert first.flow is first.trust is None
    assert (second.flow is not None) == (second.trust is not None) == motion
