import inspect

import pytest

from scenelabel.nodes.graph import GRAPH, LAUNCHER, PUBLISHERS
from scenelabel.nodes.stages import Choice
from scenelabel.stream.errors import InputError
from scenelabel.stream.parcels import topic


@pytest.mark.parametrize(
    ("node", "model"), [(node, model) for node in GRAPH for model in GRAPH[node].models]
)
def test_each_stage_takes_what_it_listens_to_from_earlier_nodes(node, model):
    choice = Choice(node, model, {})
    kind, _ = choice.load()
    _, *parameters = inspect.signature(kind.step).parameters
    assert set(parameters) == {path.split(".")[-1] for path in choice.listens}
    order = [LAUNCHER, *GRAPH]
    assert all(order.index(PUBLISHERS[topic(path)]) < order.index(node) for path in choice.listens)


def test_settings_given_as_text_are_converted():
    _, settings = Choice("reader", "video", {"height": "240", "motion": "false"}).load()
    assert (settings.height, settings.motion) == (240, False)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"hieght": 1}, "no setting reader.hieght: choose from model, height"),
        ({"height": "tall"}, "bad setting reader.height: Expected int"),
        ({"height": "1"}, "bad setting reader.height: Expected int >= "),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Choice("reader", "video", settings).load()
