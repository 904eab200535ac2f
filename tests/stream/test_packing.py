import cv2
import numpy as np
import pytest

from scenelabel.stream.packing import MOST_ROWS, Packed, pack, unpack

SHAPES = [
    (),
    (0,),
    (7,),
    (0, 4),
    (1, 1),
    (5, 9),
    (5, 9, 3),
    (1, 1, 3),
    (3, 5, 9),
    (MOST_ROWS + 1, 1),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64, bool])
def test_no_byte_is_lost_and_the_array_is_left_alone(shape, dtype):
    array = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    before = array.tobytes()
    restored = unpack(pack(array), array.nbytes)
    assert restored.tobytes() == before == array.tobytes()
    assert restored.flags.writeable


def test_a_smooth_image_packs_better_than_its_bytes():
    shades = np.random.default_rng(0).integers(0, 200, (6, 40, 1), np.uint8)
    image = cv2.resize(shades + np.array([0, 20, 50], np.uint8), (160, 96))
    assert len(pack(image).data) < len(pack(image.ravel()).data) / 2


@pytest.mark.parametrize(
    "packed",
    [
        pack(np.zeros(101, np.uint8)),
        Packed(None, b"not zstd"),
        Packed(None, pack(np.arange(100, dtype=np.uint8)).data[:-4]),
        Packed((5, 5, 3), pack(np.zeros(50, np.uint8)).data),
        Packed((5, 5, 2), pack(np.zeros(50, np.uint8)).data),
    ],
)
def test_damage_and_excess_are_refused(packed):
    with pytest.raises(ValueError):
        unpack(packed, 100)
