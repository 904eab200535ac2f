import os
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from scenelabel.stream.errors import InputError
from scenelabel.stream.video.source import Decoded, open_source


def only_image(path):
    [frame] = open_source(path)
    return frame.pixels.image


@pytest.mark.parametrize(("tag", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_exif_rotation(tmp_path, card, tag, turns):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(card()).save(tmp_path / "a.JPG", exif=exif, quality=100, subsampling=0)
    upright = np.rot90(card(), turns).astype(int)
    np.testing.assert_allclose(only_image(tmp_path / "a.JPG"), upright, atol=2)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_alpha_and_16_bits(tmp_path, card, suffix):
    bgr, path = card()[..., ::-1], tmp_path / f"a.{suffix}"
    for saved in (cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA), bgr * np.uint16(257)):
        cv2.imwrite(str(path), saved)
        np.testing.assert_array_equal(only_image(path), card())
    cv2.imwrite(str(path), card()[..., 0] * np.uint16(257))
    np.testing.assert_array_equal(only_image(path), card()[..., [0, 0, 0]])


def test_a_folder_in_natural_order_without_its_strays(tmp_path, card):
    for name, width in [("f10.png", 30), ("F2.bmp", 20), ("f1.jpg", 10)]:
        Image.fromarray(card(width, 16)).save(tmp_path / name)
    for name in ("notes.txt", "._f1.jpg", "Thumbs.db"):
        (tmp_path / name).write_text("stray")
    (tmp_path / "folder.png").mkdir()
    source = open_source(tmp_path, fps=10)
    found = [(f.number, f.name, f.time, f.pixels.size[0]) for f in source]
    assert found == [(0, "f1", 0, 10), (1, "F2", 0.1, 20), (2, "f10", 0.2, 30)]
    assert source.count == 3


def test_no_two_images_share_a_mask(tmp_path, card):
    for name in ("a.png", "a.jpg", "a.jpg.png", "B.png", "b.bmp", "c.png"):
        Image.fromarray(card()).save(tmp_path / name)
    names = [frame.name for frame in open_source(tmp_path)]
    assert names == ["a.jpg", "a.png", "a.jpg~2", "B.png", "b.bmp", "c"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_unicode(tmp_path, card):
    Image.fromarray(card()).save(tmp_path / os.fsdecode(b"stra\xdfe.png"))
    assert [frame.name for frame in open_source(tmp_path)] == ["stra\ufffde"]


def test_start_end_and_every(tmp_path, card):
    for number in range(10):
        Image.fromarray(card()).save(tmp_path / f"{number}.png")
    frames = list(open_source(tmp_path, start=0.3, end=0.8, every=2, fps=10))
    assert [(frame.number, frame.duration) for frame in frames] == [(3, 0.2), (5, 0.2), (7, 0.1)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": -1}, "start must"),
        ({"start": float("nan")}, "start must"),
        ({"start": 2, "end": 1}, "must come after"),
        ({"start": 5}, "no frames from 5 s on"),
        ({"every": 0}, "every must"),
        ({"fps": 0}, "fps must"),
    ],
)
def test_bad_options(tmp_path, card, options, cause):
    Image.fromarray(card()).save(tmp_path / "a.png")
    with pytest.raises(InputError, match=cause):
        open_source(tmp_path, **options)


def test_a_folder_without_images(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        open_source(tmp_path)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_off_image_is_named(tmp_path, footage, suffix):
    for name in "ab":
        Image.fromarray(footage(1)[0]).save(path := tmp_path / f"{name}.{suffix}")
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=f"b.{suffix}.*truncated"):
        list(open_source(tmp_path))


def test_an_animation_is_not_taken_for_its_first_frame(tmp_path, footage):
    first, second = map(Image.fromarray, footage(2))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    with pytest.raises(InputError, match="several images"):
        open_source(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("size", "cause"), [((9000, 9000), "limit"), ((10**5, 10**5), "limit"), ((900, 2), "8 times")]
)
def test_a_size_past_the_limit_is_refused_from_the_header(tmp_path, card, size, cause):
    Image.fromarray(card()).save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", *size)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        open_source(path)


@pytest.mark.parametrize(
    "array", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8)]
)
def test_bad_arrays(array):
    with pytest.raises(InputError, match="image"):
        Decoded.from_array(array, 0, 0)
