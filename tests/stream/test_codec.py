import dataclasses

import msgpack
import numpy as np
import pytest

from scenelabel.stream.codec import VERSION, MessageError, decode, encode
from scenelabel.stream.control import End, Failure, Parcel
from scenelabel.stream.messages import Detections, Figures, Frame, Picture, Scene, Unary

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (8, 16, 3), np.uint8)
BOXES = Detections(RANDOM.random((2, 4), np.float32), np.uint8([1, 2]), np.float32([0.9, 0.5]))
NO_BOXES = Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.uint8), np.zeros(0, np.float32))
MESSAGES = [
    Picture(3, 0.1, 1 / 30, "улица \udcff", 16, 8, None),
    Frame(0.5, IMAGE, RANDOM.random((2, 4, 2), np.float32), IMAGE[:2, :4, 0]),
    Unary(IMAGE, None),
    Figures(NO_BOXES, np.zeros((0, 4), np.int32), np.zeros(0, np.uint8)),
    Scene(IMAGE[..., 0], IMAGE[..., 1], BOXES, np.int64([7, 2**40]), None),
    Parcel(1, 2.0, {"detections": BOXES, "written": None}, {"crf": [0.5, 100]}),
    End("crf"),
    Failure("crf", "cause", True, "trace"),
]


def wire(message):
    return [bytes(part) for part in encode(message)]


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(got, expected, strict=True)
    elif dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_same(getattr(got, field.name), getattr(expected, field.name))
    elif isinstance(expected, dict):
        assert got.keys() == expected.keys()
        for key in expected:
            assert_same(got[key], expected[key])
    else:
        assert got == expected


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: type(message).__name__)
def test_round_trip(message):
    assert_same(decode(wire(message)), message)


def test_arrays_are_not_copied_either_way():
    assert np.shares_memory(decode(encode(Unary(IMAGE, None))).costs, IMAGE)


def test_a_misaligned_buffer_gives_an_aligned_array():
    header, buffer = wire(Unary(BOXES.boxes, None))
    costs = decode([header, np.frombuffer(b"x" + buffer, np.uint8)[1:]]).costs
    assert costs.flags.aligned
    assert_same(costs, BOXES.boxes)


@pytest.mark.parametrize("value", [object(), np.array([None])])
def test_what_would_need_pickle_cannot_be_sent(value):
    with pytest.raises(TypeError, match="cannot send"):
        encode(Unary(value, None))


def unary(dtype="|u1", shape=(2,), place=None, **changes):
    costs = {"$": "array", "dtype": dtype, "shape": shape, "place": place}
    return msgpack.packb([VERSION, {"$": "Unary", "costs": costs, "centres": None} | changes])


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ([], "no header"),
        ([b"hello"], "no header"),
        ([msgpack.packb([VERSION + 1, {"$": "New"}])], f"format version {VERSION + 1}"),
        ([msgpack.packb([VERSION, 5])], "bare int"),
        ([msgpack.packb([VERSION, {"$": "Popen"}])], "unknown type"),
        ([unary()[:-3], b"ab"], "incomplete"),
        ([unary()], "without its bytes"),
        ([unary(place=[0, 2])], "without its bytes"),
        ([unary(), b"ab", b"c"], "more buffers"),
        ([unary(), b"abc"], "size 3"),
        ([unary(shape=(2**40, 2**40)), b"ab"], "malformed"),
        ([unary(shape=(-1, -2)), b"ab"], "cannot have shape"),
        ([unary(dtype="|O"), b"ab"], "cannot have dtype"),
        ([unary(extra=1), b"ab"], "has the fields"),
        ([unary(centres="text"), b"ab"], "centres cannot be str"),
    ],
)
def test_a_malformed_message_is_refused_with_its_cause(parts, cause):
    with pytest.raises(MessageError, match=cause):
        decode(parts)


def test_damaged_headers_raise_nothing_else():
    random, refused = np.random.default_rng(1), 0
    for message in MESSAGES:
        header, *buffers = wire(message)
        for _ in range(500):
            damaged = np.frombuffer(header, np.uint8).copy()
            damaged[random.integers(len(header), size=2)] = random.integers(256, size=2)
            try:
                decode([damaged, *buffers])
            except MessageError:
                refused += 1
    assert refused > 3000
