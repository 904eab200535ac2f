"""Who can reach a station, on loopback. The stations here run on threads and start no node."""

import socket
import sys
import threading
import tomllib
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import zmq

from scenelabel.launch.errors import RunError
from scenelabel.launch.plan import make_plan
from scenelabel.launch.remote import line, station
from scenelabel.launch.remote.folder import FarFolder
from scenelabel.launch.remote.keys import Keys, make_keys
from scenelabel.launch.remote.line import dial, run_errand
from scenelabel.launch.remote.link import PIECE_BYTES
from scenelabel.launch.remote.node import listening
from scenelabel.launch.remote.offer import Offer
from scenelabel.launch.remote.places import Endpoint, LinkError, Place
from scenelabel.launch.remote.protocol import GREETING, Close, Find
from scenelabel.launch.remote.proxy import Proxy
from scenelabel.stream.errors import InputError
from scenelabel.stream.outputs.folder import Run
from scenelabel.stream.outputs.resume import read_run


@pytest.fixture
def place(tmp_path, spare_port):
    make_keys(tmp_path / "keys")
    return Place(Endpoint("127.0.0.1", spare_port()), ("reader",), tmp_path / "keys")


@contextmanager
def serving(place, out=None):
    offer, stop = Offer(make_plan(), place, [__file__], out), threading.Event()
    with listening(place.endpoint, Keys.read(place.keys, place.nodes[-1])) as port:
        served = station.Station(port, offer)

        def serve():
            while not stop.is_set():
                served.turn()

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def find(place, patience=0):
    return run_errand(place, Find(__file__), patience).path


def test_the_launcher_may_start_first(place):
    found = []
    thread = threading.Thread(target=lambda: found.append(find(place, 60)))
    thread.start()
    thread.join(0.1)
    with serving(place):
        thread.join()
    assert found == [__file__]


def test_nobody_there(place):
    with pytest.raises(LinkError, match=f"cannot reach the reader node at {place.endpoint}"):
        find(place)


def test_a_station_may_have_the_key_of_any_of_its_nodes_and_of_no_other(place):
    with serving(place := replace(place, nodes=("reader", "crf"))):
        assert find(place) == __file__
        with pytest.raises(InputError, match="is the crf node, not the unary node"):
            find(replace(place, nodes=("unary",)))


def test_keys_of_another_set(place, tmp_path):
    make_keys(tmp_path / "other")
    with serving(place), pytest.raises(InputError, match="has no key that matches"):
        find(replace(place, keys=tmp_path / "other"))


def test_a_station_checks_its_clients_key(place, capsys):
    path = place.keys / "launcher.key"
    text, unary = path.read_text(), tomllib.loads((place.keys / "unary.key").read_text())
    with serving(place):
        path.write_text(text.replace(tomllib.loads(text)["secret"], unary["secret"]))
        with pytest.raises(InputError, match="does not accept the key"):
            find(place)
        path.write_text(text)
        assert find(place) == __file__
    assert "does not know its key" in capsys.readouterr().err


def test_a_client_without_keys_gets_no_answer(place):
    with serving(place), zmq.Context() as context, context.socket(zmq.DEALER) as plain:
        plain.setsockopt(zmq.LINGER, 0)
        ends = zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_SUCCEEDED
        with plain.get_monitor_socket(ends) as events:
            plain.connect(str(place.endpoint))
            plain.send(GREETING)
            assert int.from_bytes(events.recv()[:2], "little") == zmq.EVENT_DISCONNECTED
            plain.disable_monitor()
        assert not plain.poll(0)


def test_a_server_without_keys_is_told_nothing(place):
    with zmq.Context() as context, context.socket(zmq.ROUTER) as plain:
        plain.bind(str(place.endpoint))
        with pytest.raises(InputError, match="has no key that matches"):
            find(place)
        assert not plain.poll(0)


def test_a_port_that_another_program_holds(place, monkeypatch):
    monkeypatch.setattr(line, "HANDSHAKE_SECONDS", 0.1)
    with socket.create_server(place.endpoint):
        with pytest.raises(LinkError, match="does not answer"):
            find(place)
        with pytest.raises(InputError, match=r"cannot listen .* in use"), serving(place):
            pass


@pytest.mark.parametrize("theirs", ["0.0.1 (wire format 1.1)", "0.1.0 (wire format 9.1)"])
def test_another_version(place, monkeypatch, theirs):
    monkeypatch.setattr(station, "GREETING", f"scenelabel {theirs}".encode())
    with serving(place), pytest.raises(InputError) as caught:
        find(place)
    assert f"has version {theirs}, and this host has {GREETING.decode()[11:]}" in str(caught.value)


def test_a_confused_launcher_ends_only_its_own_connection(place):
    with serving(place), closing(dial(place, 0)) as other, closing(dial(place, 0)) as confused:
        with pytest.raises(RunError, match="out of turn"):
            confused.ask(Close())
        assert other.ask(Find(__file__)).path == __file__


def test_an_oversized_piece_ends_the_connection(place):
    with serving(place), closing(dial(place, 0)) as greedy:
        greedy.socket.send(b"\1" * 2 * PIECE_BYTES)
        with pytest.raises(LinkError, match="has gone"):
            greedy.ask(Find(__file__))


def test_a_runs_last_record_outlasts_a_short_outage(place, tmp_path):
    with ExitStack() as later, FarFolder(Path(), place) as folder:
        folder.write(Run(version="", settings={}, model={}, classes=[], complete=True))
        assert isinstance(folder._last[1].exception(), LinkError)
        later.enter_context(serving(place, tmp_path))
    assert read_run(tmp_path).complete


def test_a_script_that_ends_amid_a_run_does_not_wait_for_a_frozen_thread(place, monkeypatch):
    thawed = threading.Event()
    monkeypatch.setattr(Proxy, "_run", lambda _: thawed.wait(60))
    monkeypatch.setattr(sys, "is_finalizing", lambda: True)
    proxy = Proxy(place, None, None, again=False)
    with proxy.ending():
        pass
    assert proxy._thread.is_alive()
    thawed.set()
