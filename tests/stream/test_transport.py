import tempfile
from contextlib import closing

import numpy as np
import pytest

from scenelabel.stream.messages import Unary
from scenelabel.stream.private import private_folder
from scenelabel.stream.transport import Mailbox, ipc_addresses


@pytest.fixture
def folder(tmp_path, monkeypatch):
    temp = tmp_path / ("long" * 50)
    temp.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    folder = private_folder()
    yield folder
    for socket in folder.iterdir():
        socket.unlink()
    folder.rmdir()


def test_only_the_owner_can_enter_the_socket_folder(folder):
    assert folder.stat().st_mode & 0o777 == 0o700


def test_messages_sent_before_the_listener_exists_arrive_in_order(folder):
    addresses = ipc_addresses(folder, ["a", "b"])
    arrays = [np.arange(size, dtype=np.float32) for size in (0, 3, 1000, 1_000_000)]
    with closing(Mailbox("a", addresses)) as sender:
        for array in arrays:
            sender.send("b", Unary(array, None))
        with closing(Mailbox("b", addresses)) as listener:
            listener.wait_at_most(30)
            for array in arrays:
                costs = listener.receive().costs
                np.testing.assert_array_equal(costs, array, strict=True)
                # Otherwise Numba would compile each kernel a second time.
                assert costs.flags.writeable and costs.flags.aligned
            listener.wait_at_most(0.01)
            assert listener.receive() is None
