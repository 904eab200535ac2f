import numpy as np
import pytest

from scenelabel.launch.api import InputError, Labeller
from scenelabel.nodes.crf import Crf


def test_a_labeller_closes_its_stages_once_and_then_takes_no_frame(monkeypatch):
    closed, image = [], np.zeros((32, 48, 3), np.uint8)
    monkeypatch.setattr(Crf, "close", lambda stage: closed.append(stage), raising=False)
    with Labeller(settings={"reader.height": 32}) as labeller:
        labeller.push(image, 0)
        assert not closed
    labeller.close()
    assert len(closed) == 1
    with pytest.raises(InputError, match="closed"):
        labeller.push(image, 1)
