import asyncio
import io
import json
import socket
import subprocess
import sys
import zlib
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest
from PIL import Image

from scenelabel.nodes.viewer import packets
from scenelabel.nodes.viewer.server import PAGE, Stats, Viewer
from scenelabel.stream.errors import InputError

TOKEN = "a-token-of-our-own"


class Client:
    """A page's side of the WebSocket. It reads nothing between calls."""

    def __init__(self, run, socket):
        self.run, self.socket = run, socket

    def send(self, type, **fields):
        self.run(self.socket.send_json({"type": type, **fields}))

    def receive(self, patience=20):
        data = self.run(self.socket.receive(patience)).data
        return json.loads(data) if isinstance(data, str) else data

    def frame(self, *views):
        if views:
            self.send("want", views=views)
        packet = io.BytesIO(self.receive())
        frame = json.loads(packet.read(int.from_bytes(packet.read(4), "little")))
        frame["image"] = np.asarray(Image.open(io.BytesIO(packet.read(frame["jpeg"]))))
        maps = io.BytesIO(zlib.decompress(packet.read()))
        for layer in filter(None, frame["views"].values()):
            for name, shape in layer["maps"].items():
                layer[name] = np.frombuffer(maps.read(np.prod(shape)), np.uint8).reshape(shape)
        return frame


@pytest.fixture
def connect():
    async def new_session():
        return aiohttp.ClientSession()

    def connect(viewer, **headers):
        async def handshake():
            return await session.ws_connect(f"{viewer.url}frames", headers=headers)

        client = Client(runner.run, runner.run(handshake()))
        client.greeting = client.receive()
        return client

    with asyncio.Runner() as runner:
        session = runner.run(new_session())
        yield connect
        runner.run(session.close())


@pytest.fixture
def viewer(classes):
    with Viewer(classes, title="a \udcff drive") as viewer:
        yield viewer


def get(viewer, path=None, **headers):
    url = urlsplit(viewer.url)
    connection = HTTPConnection("127.0.0.1", url.port, timeout=20)
    connection.request("GET", path or url.path, headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def test_every_view_arrives_exactly(viewer, connect, parts):
    shown, client = parts(5, name="bad \udcff name"), connect(viewer)
    viewer.show(shown, Stats(1, 1.25, {}, 3))
    frame = client.frame("unary", "boxes", "masks", "final")
    unary, boxes, masks, final = (frame["views"][view] for view in packets.VIEWS)
    assert client.greeting["classes"][2] == {"name": "car", "colour": [200, 0, 0], "thing": True}
    assert (frame["number"], frame["time"], frame["width"], frame["height"]) == (5, 0.5, 192, 128)
    assert frame["rates"] == {"latency": 250, "skipped": 3}
    np.testing.assert_allclose(frame["image"], shown["image"], atol=1)
    assert unary["labels"][:, 0].tolist() == [0, 0, 1, 1]
    assert [found["score"] for found in boxes["boxes"]] == [0.75, 0.5]
    places = [0, 44, 52], [0, 36, 50]  # outside, in both masks, in the fainter one
    assert masks["labels"][places].tolist() == [255, 2, 1]
    assert masks["strength"][places].tolist() == [0, 204, 102]
    assert final["boxes"] == [{"box": [16, 32, 40, 48], "label": 2, "score": 0.75, "track": 7}]
    np.testing.assert_array_equal(final["labels"], shown["scene"].labels)
    np.testing.assert_array_equal(final["instances"], shown["scene"].instances)


def test_views_that_were_not_recorded_are_null(viewer, connect, parts):
    viewer.show({name: parts()[name] for name in ("picture", "image", "scene")})
    views = connect(viewer).frame(*packets.VIEWS)["views"]
    assert [view for view, layer in views.items() if layer] == ["final"]
    assert len(views) == 4


def test_only_the_newest_frame_is_encoded_and_only_when_asked_for(
    viewer, connect, parts, monkeypatch
):
    encoded, fromarray = [], Image.fromarray
    monkeypatch.setattr(Image, "fromarray", lambda image: encoded.append(1) or fromarray(image))
    first, second = connect(viewer), connect(viewer)
    for number in range(50):
        viewer.show(parts(number))
    assert first.frame("final")["number"] == first.frame("unary")["number"] == 49
    assert second.frame("final")["number"] == 49
    viewer.show(parts(50))
    with pytest.raises(TimeoutError):
        first.receive(patience=0.2)
    assert len(encoded) == 1


def test_a_tab_that_stops_reading_holds_up_neither_others_nor_the_end(classes, connect, parts):
    noise = np.random.default_rng(0).integers(0, 256, (2048, 2048), np.uint8)
    heavy = parts()
    heavy["scene"] = replace(heavy["scene"], labels=noise, instances=noise)
    with Viewer(classes) as viewer:
        stuck, other = connect(viewer), connect(viewer)
        stuck.socket._conn.transport.pause_reading()
        for number in range(3):
            viewer.show(heavy | {"picture": parts(number)["picture"]})
            stuck.send("want", views=["final"])
            assert other.frame("boxes")["number"] == number
        viewer.show(parts(3))
        assert other.frame("final")["number"] == 3


@pytest.mark.parametrize(
    ("error", "how"), [(None, "finished"), (KeyboardInterrupt, "stopped"), (OSError, "failed")]
)
def test_the_end_brings_the_last_frame_in_every_view(classes, connect, parts, error, how):
    with suppress(KeyboardInterrupt, OSError), Viewer(classes) as viewer:
        client = connect(viewer)
        viewer.show(parts(9))
        if error:
            raise error
    assert client.frame()["views"].keys() == set(packets.VIEWS)
    assert client.receive() == {"ended": how}


def test_a_page_drives_the_replay(classes, connect, controls):
    with Viewer(classes, controls=controls) as viewer:
        client = connect(viewer)
        client.send("seek", seconds=1e9)
        client.send("step", frames=-1)
        client.send("speed", speed=4)
        client.send("want", views=["final"])
        assert client.receive() == {
            "transport": {"start": 2, "end": 62, "paused": True, "speed": 4}
        }
        client.run(client.socket.close())
    assert controls.moves == [("seek", 62), ("step", -1)]


@pytest.mark.parametrize(
    "command",
    ["", "[]", '{"type":"want","views":["x"]}', '{"type":"speed","speed":0}', " " * 2000],
    ids=lambda command: command[:20],
)
def test_a_bad_command_closes_its_socket_quietly(viewer, connect, command, caplog):
    client = connect(viewer)
    client.run(client.socket.send_str(command))
    assert client.receive() in (1003, 1009)
    assert get(viewer).status == 200
    assert not caplog.records


def test_bad_http_is_refused_quietly(viewer, caplog):
    with socket.create_connection(("127.0.0.1", urlsplit(viewer.url).port), 20) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nno colon\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    assert not caplog.records


def test_the_page_is_whole_and_cannot_be_embedded(viewer):
    root = urlsplit(viewer.url).path
    assert viewer.url.startswith("http://127.0.0.1:")
    assert get(viewer, root[:-1]).getheader("Location") == root[1:]
    for path in PAGE.iterdir():
        response = get(viewer, root + path.name)
        assert response.body.decode() == path.read_text("utf-8")
        assert response.getheader("Cross-Origin-Resource-Policy") == "same-origin"
        assert response.getheader("Access-Control-Allow-Origin") is None
        assert "frame-ancestors 'none'" in response.getheader("Content-Security-Policy")
    assert get(viewer, root + "../server.py").status == 404


def test_each_run_has_a_secret_and_nothing_is_served_without_it(viewer, classes):
    with Viewer(classes) as other:
        for path in ("/", "/frames", "/main.js", "/%C3%A9/", "/%ff/", urlsplit(other.url).path):
            assert get(viewer, path).status == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
    ],
)
def test_another_site_is_refused_even_with_the_secret(viewer, connect, headers):
    assert get(viewer, **headers).status == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        connect(viewer, **headers)


def test_a_tunnel_is_let_in(viewer):
    assert get(viewer, Host="localhost:9000", Origin="http://localhost:9000").status == 200


def test_a_chosen_port_and_token_can_be_used_again_at_once(classes):
    with Viewer(classes, token=TOKEN) as first:
        assert get(first, Connection="close").status == 200
    with Viewer(classes, str(urlsplit(first.url).port), TOKEN) as second:
        assert second.url == first.url
        assert get(second, f"/{TOKEN}/").status == 200


def test_a_port_in_use_is_one_line(viewer, classes):
    port = urlsplit(viewer.url).port
    with pytest.raises(InputError) as refusal, Viewer(classes, f"127.0.0.1:{port}"):
        pass
    assert str(refusal.value).endswith(f"127.0.0.1 port {port}: address already in use")


@pytest.mark.parametrize(
    ("address", "token", "cause"),
    [
        ("0.0.0.0:0", None, "needs a token"),
        ("[::]", None, "needs a token"),
        (None, "short", "16 to 256"),
        (None, f"{TOKEN}/", "16 to 256"),
        ("70000", None, "HOST:PORT"),
        ("localhost:http", None, "HOST:PORT"),
        ("http://localhost:8000/", None, "HOST:PORT"),
    ],
)
def test_a_bad_address_or_token_is_refused(classes, address, token, cause):
    with pytest.raises(InputError, match=cause), Viewer(classes, address, token):
        pass


def test_it_loads_nothing_heavy_and_only_on_request():
    script = (
        "import sys, scenelabel.launch.cli, scenelabel.launch.label\n"
        "assert 'aiohttp' not in sys.modules\n"
        "import scenelabel.nodes.viewer.server\n"
        "assert not {'numba', 'cv2', 'onnxruntime'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
