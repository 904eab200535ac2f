"""Nodes elsewhere: on loopback, and on a host that is a network namespace with its own clock."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
from itertools import pairwise

import psutil
import pytest

from scenelabel.launch.api import InputError, RunError, label_source
from scenelabel.launch.remote.keys import make_keys
from scenelabel.nodes.graph import GRAPH
from scenelabel.nodes.reader import Reader
from scenelabel.stream.packing import pack
from scenelabel.stream.video.source import open_source

HEIGHT = 176
SMALL = ("--set", f"reader.height={HEIGHT}")
CAPTURE = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3)) as tap:
    tap.setsockopt(socket.SOL_SOCKET, 33, 1 << 26)  # SO_RCVBUFFORCE: a slow tap loses nothing
    tap.bind(("wire", 0))
    with open(sys.argv[1], "wb", 0) as file:
        print(flush=True)
        while True:
            file.write(tap.recv(1 << 17))
"""

slow = pytest.mark.integration


@pytest.fixture
def loopback(spare_port):
    return lambda: f"tcp://127.0.0.1:{spare_port()}"


def tracks(lines):
    return {one["track"] for line in lines for one in line["objects"]}


def results_in(folder):
    files = [folder / "objects.jsonl", folder / "overlay.mp4", *folder.glob("masks/*")]
    return {file.name: file.read_bytes() for file in files}


@pytest.fixture
def preset(tmp_path):
    def preset(**addresses):
        tables = [f'[{node}]\naddress = "{address}"' for node, address in addresses.items()]
        make_keys(tmp_path / "keys")
        (tmp_path / "far.toml").write_text("\n".join(['keys = "keys"', *tables]))
        return tmp_path / "far.toml"

    return preset


@pytest.fixture
def serve(start, tmp_path):
    """Starts `scenelabel node` with no key but its own. At the end it must stop cleanly."""
    stations = []

    def serve(name, preset, *words, **options):
        home = tmp_path / f"host-{len(stations)}"
        (home / "keys").mkdir(parents=True)
        shutil.copy(preset.parent / f"keys/{name}.key", home / "keys")
        own = shutil.copy(preset, home)
        stations.append(start("node", name, "--preset", own, *words, cwd=home, **options))
        hear(stations[-1], "Listening")
        return stations[-1]

    yield serve
    for station in stations:
        station.terminate()
    for station in stations:
        said = station.communicate(timeout=60)[1]
        assert station.returncode == 0 and "Traceback" not in said, said


def hear(station, words):
    assert any(words in line for line in station.stderr)


class Hosts:
    """Two namespaces, joined to each other and to nothing else."""

    ADDRESS = "tcp://192.0.2.2:5601"

    def __init__(self):
        self.names = [f"scenelabel-{secrets.token_hex(4)}-{side}" for side in ("near", "far")]
        self.near, far = (["ip", "netns", "exec", name] for name in self.names)
        self.far = [*far, "unshare", "--time", "--monotonic", "100000"]

    def ip(self, side, words):
        subprocess.run(["ip", "-n", self.names[side], *words.split()], check=True)

    def join(self):
        self.ip(0, f"link add name wire type veth peer name wire netns {self.names[1]}")
        for side in (0, 1):
            self.ip(side, f"address add 192.0.2.{side + 1}/24 dev wire")
            self.ip(side, "link set wire up")

    def link(self, state):
        self.ip(1, f"link set wire {state}")


@pytest.fixture
def hosts():
    if not shutil.which("ip") or os.geteuid():
        pytest.skip("network namespaces need root and iproute2")
    hosts = Hosts()
    try:
        for name in hosts.names:
            if subprocess.run(["ip", "netns", "add", name]).returncode:
                pytest.skip("no network namespaces")
        hosts.join()
        yield hosts
    finally:
        for name in hosts.names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


def test_results_equal_local_ones(loopback, drive, preset, serve, watched, finish, tmp_path):
    """Messages pass to a station, from one, within one and between two."""
    board, desk = loopback(), loopback()
    far = preset(reader=board, segmenter=desk, crf=desk, visualiser=board)
    serve("reader", far, "--source", drive.parent, "--out", tmp_path / "board")
    serve("crf", far)
    words = ["--frames", 14, *SMALL]
    here = watched(drive, tmp_path / "here", *words)
    finish(here.launcher)
    there = watched(drive, "run", *words, "--preset", far, cwd=tmp_path)
    said, _ = finish(there.launcher)
    there.out = tmp_path / "board/run"

    assert tracks(here.lines) and results_in(there.out) == results_in(here.out)
    assert f"127.0.0.1:{there.out}/overlay.mp4" in said and not (tmp_path / "run").exists()
    records = [run.record | {"timings": None} for run in (here, there)]
    records[1]["settings"]["preset"] = "realtime"
    assert records[0] == records[1]


@slow
def test_a_station_serves_run_after_run_and_one_at_a_time(
    loopback, drive, preset, serve, watched, stalled, finish, tmp_path
):
    far = preset(**dict.fromkeys(GRAPH, loopback()))
    station = serve("crf", far, "--source", drive, "--out", tmp_path, env=stalled(60))
    run = watched(drive, tmp_path / "a", "--preset", far, *SMALL)
    run.wait_for_lines(1)
    nodes = psutil.Process(station.pid).children()
    assert len(nodes) == 6 and not run.nodes
    with pytest.raises(RunError, match="busy with another run"):
        next(label_source(drive, preset=far))
    run.launcher.kill()
    hear(station, "its launcher has gone")
    assert not any(node.is_running() for node in nodes)
    assert len(run.overlay_times) == len(run.lines) and not run.record["complete"]

    (complaint,) = finish(watched(drive, run.out, "--preset", far).launcher, 2)[1]
    assert "already holds results" in complaint
    with pytest.raises(InputError, match="no --source there offers"):
        next(label_source(far, preset=far))
    with pytest.raises(InputError, match=r"crf\.ignore can name a file"):
        next(label_source(drive, preset=far, settings={"crf.ignore": far}))

    results = label_source(drive, preset=far, settings={"reader.height": HEIGHT})
    assert next(results).labels.shape == (180, 320)
    next(node for node in psutil.Process(station.pid).children() if "crf" in node.cmdline()).kill()
    with pytest.raises(RunError, match=r"the crf node died: .* at tcp://"):
        list(results)


@slow
def test_a_file_run_ends_at_a_cut_and_resumes_and_nothing_crosses_in_clear(
    hosts, drive, preset, serve, watched, finish, stalled, tmp_path
):
    _, frame = Reader(Reader.Settings(height=HEIGHT), None).step(next(iter(open_source(drive))))
    sent, captured = pack(frame.image).data, tmp_path / "packets"
    far = preset(unary=hosts.ADDRESS, visualiser=hosts.ADDRESS)
    station = serve("unary", far, "--out", tmp_path, before=hosts.far)
    words = ["--preset", far, "--resume", *SMALL]
    capture = [*hosts.near, sys.executable, "-c", CAPTURE, captured]
    with subprocess.Popen(capture, stdout=subprocess.PIPE) as tap:
        try:
            tap.stdout.readline()
            run = watched(drive, tmp_path / "run", *words, before=hosts.near, env=stalled(60))
            run.wait_for_lines(30)
            run.wait_for(lambda: captured.stat().st_size > 20 * len(sent))
            hosts.link("down")
        finally:
            tap.kill()
    (complaint,) = finish(run.launcher, 1)[1][-1:]
    assert complaint.endswith(f"node at {hosts.ADDRESS} has been silent for 5 s")
    hear(station, "its launcher fell silent")
    first = run.lines
    assert len(run.overlay_times) == len(first) < 300 and not run.record["complete"]

    hosts.link("up")
    finish(watched(drive, run.out, *words, before=hosts.near).launcher)
    assert [line["frame"] for line in run.lines] == list(range(300))
    assert run.lines[: len(first)] == first and len(run.overlay_times) == 300
    assert (run.record["frames"], run.record["complete"]) == (300, True)

    packets = captured.read_bytes()
    assert b"CURVE" in packets
    for clear in (sent, frame.image.tobytes()):
        assert not any(clear[at : at + 32] in packets for at in range(0, len(sent) - 32, 2000))
    assert b"scenelabel" not in packets and b"Parcel" not in packets


@slow
@pytest.mark.parametrize("nodes", [["reader"], ["reader", "visualiser"]], ids="+".join)
def test_a_live_run_outlasts_a_cut(
    nodes, hosts, drive, preset, serve, watched, finish, endless, tmp_path
):
    far = preset(**dict.fromkeys(nodes, hosts.ADDRESS))
    offer = ["--source", drive, *(["--out", tmp_path] if "visualiser" in nodes else [])]
    station = serve("reader", far, *offer, before=hosts.far, env=endless())
    run = watched(drive, tmp_path / "run", "--live", "--preset", far, *SMALL, before=hosts.near)
    run.wait_for_lines(10)
    hosts.link("down")
    hear(station, "its launcher fell silent")
    assert not psutil.Process(station.pid).children()  # a camera would be free
    hear(run.launcher, "Reconnecting: the reader")
    count = len(run.lines)
    hosts.link("up")
    run.wait_for_lines(count + 10)
    os.killpg(run.launcher.pid, signal.SIGINT)
    assert finish(run.launcher)[1][-1] == "Reconnected."

    lines, record = run.lines, run.record
    assert record["complete"] and record["restarts"] == 1 and record["frames"] == len(lines)
    assert record["frames"] + record["dropped"] == lines[-1]["frame"] + 1
    assert run.overlay_times == pytest.approx([line["time"] for line in lines], abs=1e-4)
    gaps = [b["time"] - a["time"] for a, b in pairwise(lines)]
    seam = gaps.index(max(gaps)) + 1
    assert min(gaps) > 0 and 5 < max(gaps) < 1000
    assert max(tracks(lines[:seam])) < min(tracks(lines[seam:]))
    assert 0 < record["timings"]["latency_ms"]["p50"] < 1e6  # the clocks are 1e8 ms apart


@slow
def test_a_reader_elsewhere_draws_the_demos_street(
    loopback, preset, serve, start, finish, drive, tmp_path
):
    far = preset(**dict.fromkeys(["reader", "visualiser"], loopback()))
    serve("reader", far, "--source", drive, "--out", tmp_path / "far")
    said, _ = finish(start("demo", "--preset", far, "--save", "video", *SMALL, cwd=tmp_path))
    assert "120 frames" in said and f"Watch 127.0.0.1:{tmp_path}/far/scenelabel-demo/" in said
    words = ["--preset", far, "--json", "--end", 1, *SMALL]
    report = json.loads(finish(start("bench", *words))[0])
    assert report["size"] == [1280, 720] and report["nodes"]["reader link"]["cpu_ms"] > 0
