import numpy as np
import pytest

from scenelabel.stream.control import End, Parcel
from scenelabel.stream.messages import Frame
from scenelabel.stream.parcels import Join, select


def test_a_field_is_selected_under_its_own_name():
    frame = Frame(1.5, np.zeros((8, 16, 3), np.uint8), None, None)
    parts = select({"frame": frame, "other": 1, "unwanted": 2}, ["frame.time", "other"])
    assert parts == {"time": 1.5, "other": 1}


@pytest.mark.parametrize("seed", range(10))
def test_any_interleaving_of_senders_joins_in_order(seed):
    streams = {
        name: iter([*(Parcel(i, i, {name: i}, {name: 0}) for i in range(5)), End(name)])
        for name in "abc"
    }
    join = Join(3)
    turns = np.random.default_rng(seed).permutation(list("abc" * 6))
    *parcels, end = filter(None, (join.add(next(streams[name])) for name in turns))
    usage = dict.fromkeys("abc", 0)
    assert parcels == [Parcel(i, i, dict.fromkeys("abc", i), usage) for i in range(5)]
    assert isinstance(end, End)
