from types import SimpleNamespace

import msgpack
import numpy as np
import pytest

from scenelabel.launch.remote import link as module
from scenelabel.launch.remote.bridge import load, unload
from scenelabel.launch.remote.link import PIECE_BYTES, Link
from scenelabel.launch.remote.protocol import Beat, Find, Open
from scenelabel.stream.messages import Unary


def pieces_of(message):
    pieces = []
    Link(pieces.append).send(message)
    return pieces


def test_a_large_message_crosses_in_small_pieces():
    costs = np.random.default_rng(0).integers(0, 256, (3, 300, 400), np.uint8)
    pieces, link = pieces_of(load(Unary(costs, None))), Link(print)
    assert len(pieces) == 3 and max(map(len, pieces)) == PIECE_BYTES + 1
    *nothing, carry = map(link.take, pieces)
    assert nothing == [None, None]
    np.testing.assert_array_equal(unload(carry).costs, costs, strict=True)


def test_a_name_need_not_be_unicode():
    assert Link(print).take(*pieces_of(Find("caf\udce9.mp4"))) == Find("caf\udce9.mp4")


def test_an_endless_message_is_refused(monkeypatch):
    monkeypatch.setattr(module, "MOST_BYTES", 2 * PIECE_BYTES)
    link = Link(print)
    with pytest.raises(ValueError, match="is over"):
        list(map(link.take, pieces_of(Find("a" * 3 * PIECE_BYTES))))


@pytest.mark.parametrize(
    "piece",
    [
        b"",
        b"\0\xc1",
        b"\0" + msgpack.packb({"type": "Shell"}),
        *pieces_of(Open("", "", {}, {}, None, {"crf": ("frame.__class__",)}, 2, 1)),
        *pieces_of(Open("", "", {}, {}, None, {}, 10**6, 1)),
    ],
)
def test_what_is_no_message_is_refused(piece):
    with pytest.raises(ValueError):
        Link(print).take(piece)


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_the_other_clock_is_followed_through_queues_and_drift(monkeypatch, drift):
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr(module, "time", clock)
    link, random = Link(print), np.random.default_rng(0)
    for beat in range(2400):
        sent, delay = beat / 4, 0.002 + random.choice([0, 0.05, 0.2])
        ahead = 5000 + drift * sent
        clock.monotonic = lambda now=sent + ahead + delay: now
        link.take(*pieces_of(Beat(sent, {})))
        assert beat < 20 or 0.0019 < link.ahead - ahead < 0.004
