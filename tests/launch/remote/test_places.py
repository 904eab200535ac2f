import socket

import pytest

from scenelabel.launch.plan import make_plan
from scenelabel.launch.remote.places import Endpoint
from scenelabel.stream.errors import InputError

PRESET = """
keys = "secrets"
[reader]
address = "tcp://[fd00::2]:5601"
[unary]
address = "tcp://Desk:5601"
[crf]
address = "tcp://desk:5601/"
"""


def plan_of(tmp_path, text, settings=None):
    (tmp_path / "mine.toml").write_text(text)
    return make_plan(tmp_path / "mine.toml", settings=settings)


def test_nodes_that_share_an_address_share_a_place(tmp_path):
    plan = plan_of(tmp_path, PRESET)
    assert [str(place) for place in plan.places] == [
        "the reader node at tcp://[fd00::2]:5601",
        "the unary+crf node at tcp://desk:5601",
    ]
    assert {place.keys for place in plan.places} == {tmp_path / "secrets"}
    assert plan.choices == plan_of(tmp_path, "").choices


def test_settings_move_a_node_and_another_model_does_not(tmp_path):
    settings = {"reader.address": "", "crf.address": "tcp://b:1", "unary.model": "textons"}
    places = plan_of(tmp_path, PRESET, settings).places
    assert {place.nodes: place.endpoint for place in places} == {
        ("unary",): ("desk", 5601),
        ("crf",): ("b", 1),
    }


@pytest.mark.parametrize(
    "address",
    [
        *("desk:5601", "tcp://desk", "tcp://desk:0", "tcp://desk:65536", "ipc:///tmp/a:1", 5601),
        *("tcp://*:5601", "tcp://0.0.0.0:5601", "tcp://0:5601", "tcp://[::]:5601", "tcp://a;b:1"),
    ],
)
def test_a_bad_address_is_refused(tmp_path, address):
    with pytest.raises(InputError, match=r"crf\.address must"):
        plan_of(tmp_path, PRESET, {"crf.address": address})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[crf]\naddress = "tcp://127.0.0.1:5601"', "scenelabel keys DIR"),
        ('[crf]\naddress = "tcp://desk:5601"\nkeys = "secrets"', "at the top"),
        ("keys = true", "must name a folder"),
    ],
)
def test_an_address_needs_keys(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(tmp_path, text)


def test_an_unknown_host_is_named(monkeypatch):
    def look_up(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with pytest.raises(InputError, match="host of tcp://desk:1: Name or service not known"):
        Endpoint("desk", 1).resolved()
