import tempfile
import threading
import time

import numpy as np
import pytest

from scenelabel.stream.broadcast import Broadcast, listen
from scenelabel.stream.errors import InputError
from scenelabel.stream.private import user_folder


@pytest.fixture(autouse=True)
def own_temp(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        monkeypatch.setattr(tempfile, "tempdir", temp)
        yield


def test_a_subscriber_that_stops_reading_misses_frames_and_holds_nothing_up():
    heard, block = threading.Event(), np.arange(1 << 16)

    def publish():
        with Broadcast("front") as broadcast:
            while not heard.wait(0.01):
                broadcast.send({"number": -1, "block": block})
            for number in range(500):
                broadcast.send({"number": number, "block": block})
                time.sleep(0)

    publisher = threading.Thread(target=publish, daemon=True)
    publisher.start()
    results = listen("front", 60)
    next(results)
    heard.set()
    publisher.join(60)
    assert not publisher.is_alive()
    rest = list(results)
    assert 0 < len(rest) < 100
    assert all(np.array_equal(parts["block"], block) for parts in rest)


def test_a_name_has_one_run():
    with Broadcast("front"), pytest.raises(InputError, match="another run"), Broadcast("front"):
        pass
    with pytest.raises(InputError, match="no run publishes"):
        next(listen("front", 0.05))
    with pytest.raises(InputError, match="letters"):
        Broadcast("../front")


def test_a_folder_that_others_can_enter_is_refused():
    user_folder().chmod(0o755)
    with pytest.raises(PermissionError, match="not private"):
        Broadcast("front")
