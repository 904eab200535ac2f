import numpy as np

from scenelabel.launch.pipeline.routes import routes_from
from scenelabel.stream.messages import Frame, Picture
from scenelabel.stream.parcels import pick, select

LISTENERS = {
    "launcher": ("written", "picture.time"),
    "unary": ("frame",),
    "detector": ("frame.image.shape", "frame.time", "unary.centres"),
    "crf": ("frame", "unary"),
}


def test_listeners_behind_one_gateway_share_one_copy_of_no_more_than_they_want():
    gateways = dict.fromkeys(["launcher", "unary", "detector"], "gate")
    assert routes_from("reader", LISTENERS, gateways) == {
        "gate": {"picture.time": "picture.time", "frame": "frame"},
        "crf": {"frame": "frame"},
    }
    assert routes_from("unary", LISTENERS, gateways)["gate"] == {"unary.centres": "unary.centres"}


def test_parts_of_the_same_name_come_through_a_gateway_as_they_would_have_directly():
    frame = Frame(2.0, np.zeros((8, 16, 3), np.uint8), None, None)
    messages = {"picture": Picture(0, 1.0, 0.1, "a", 16, 8, None), "frame": frame}
    gateways = dict.fromkeys(["launcher", "detector"], "gate")
    carried = pick(messages, routes_from("reader", LISTENERS, gateways)["gate"])
    beyond = routes_from("reader", LISTENERS, {})
    assert pick(carried, beyond["launcher"]) == select(messages, ["picture.time"]) == {"time": 1.0}
    assert pick(carried, beyond["detector"]) == {"shape": (8, 16, 3), "time": 2.0}
