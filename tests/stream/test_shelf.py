import os

import numpy as np
import pytest

from scenelabel.stream import shelf
from scenelabel.stream.codec import decode, encode
from scenelabel.stream.control import Parcel


@pytest.fixture
def shelves(monkeypatch):
    """Two writers with two small slots each, and a reader."""
    monkeypatch.setattr(shelf, "SLOT_BYTES", 4096)
    memory = shelf.create(4)
    yield [shelf.Shelf(memory, slots) for slots in (range(2), range(2, 4), range(0))]
    os.close(memory)


def parcel(index, **arrays):
    return Parcel(index, 0.0, arrays, {})


def test_frames_in_flight_do_not_collide_and_kept_arrays_outlive_their_slot(shelves):
    *writers, reader = shelves
    random, sent, received = np.random.default_rng(0), [], []
    for first in range(0, 6, 2):
        wires = []
        for index in (first, first + 1):
            for writer in writers:
                odd, wide = random.integers(0, 9, 7, np.uint8), random.random((5, 6))[:, ::2]
                sent.append(parcel(index, odd=odd, wide=wide, empty=np.zeros((0, 4))))
                wires.append(encode(sent[-1], writer))
        assert all(len(wire) == 1 for wire in wires)
        received += [decode(wire, reader) for wire in wires]
    for got, expected in zip(received, sent, strict=True):
        for name, array in expected.parts.items():
            np.testing.assert_array_equal(got.parts[name], array, strict=True)
            assert got.parts[name].flags.writeable


def test_an_array_is_written_once_for_all_listeners(shelves):
    message = parcel(0, image=np.ones(3000, np.uint8))
    assert [len(encode(message, shelves[0])) for _ in range(3)] == [1, 1, 1]


def test_what_does_not_fit_follows_the_header(shelves):
    arrays = {name: np.full(3000, fill, np.uint8) for fill, name in enumerate("abc")}
    wire = encode(parcel(0, **arrays), shelves[0])
    assert len(wire) == 3
    np.testing.assert_equal(decode(wire, shelves[2]).parts, arrays)
