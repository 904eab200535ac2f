import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av
import psutil
import pytest

SMALL = ("--set", "reader.height=128")
SHARES = 6  # of the ten seconds of `drive`
# A share stays under way, with signs of life, for as long as the output folder has its `hold` file.
WORKER = """
import os, pathlib, signal, time
from scenelabel.launch.batch import cuts, shares

def label(task, setup, model, chain, beat, label=shares.label):
    out = pathlib.Path(task.out).parents[2]

    def midway(frames):
        beat(frames)
        if frames and task.run == "hang":
            os.kill(os.getpid(), signal.SIGSTOP)
        while frames and (out / f"hold-{task.lot.share}").exists():
            (out / f"{os.getpid()}.held").touch()
            beat(0)
            time.sleep(0.02)

    return label(task, setup, model, chain, midway)

cuts.SHORTEST, shares.label = 50, label
"""
# A second attempt here hangs. No other limit is within reach of a slow machine.
COMMAND = """
from msgspec.structs import replace
from scenelabel.launch.batch import cluster, local, pool

def submit(self, ticket, task, patience, submit=local.LocalPool.submit):
    if patience == pool.PATIENCE[1]:
        task, patience = replace(task, run="hang"), 1
    submit(self, ticket, task, patience)

local.LocalPool.submit, pool.PATIENCE, cluster.JOIN_SECONDS = submit, (270, 271, 272), 270
"""


def content(folder):
    files = [*folder.glob("masks/*"), folder / "objects.jsonl", folder / "overlay.mp4"]
    return {file.name: file.read_bytes() for file in files}


def wait_for(process, condition):
    deadline = time.monotonic() + 280
    while not (found := condition()):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def held(out):
    return [int(path.stem) for path in out.glob("*.held")]


def test_a_batch_writes_what_label_writes_and_reports_a_bad_file(start, finish, drive, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    words = "--every", 25, *SMALL
    batch = start("batch", drive, "bad.mp4", "--out", "out", "--workers", 1, *words, cwd=tmp_path)
    finish(start("label", drive, "--out", tmp_path / "one", *words))
    out, errors = finish(batch, status=2)
    assert out.startswith("Labelled 1 video, 12 frames")
    assert [line for line in errors if not line.endswith(" left")] == [
        f"scenelabel: {tmp_path}/bad.mp4 has no index: it is cut off, or not a video",
        "scenelabel: 1 of 2 sources failed",
    ]
    folders = tmp_path / "out/drive", tmp_path / "one"
    assert content(folders[0]) == content(folders[1])
    runs = [json.loads((one / "run.json").read_text()) | {"timings": None} for one in folders]
    assert runs[0] == runs[1]


@pytest.mark.parametrize("address", ["local", "ray://head:10001", "head"])
def test_what_is_no_address_starts_no_cluster(address):
    from scenelabel.launch.batch.cluster import _knock
    from scenelabel.stream.errors import InputError

    with pytest.raises(InputError, match="takes the head node's HOST:PORT"):
        _knock(address)


@pytest.fixture(scope="module")
def sharing(customised):
    return customised(
        f"if 'batch.child' in node or 'default_worker' in str(sys.orig_argv): exec({WORKER!r})\n"
        f"elif 'batch' in sys.orig_argv: exec({COMMAND!r})\n"
    )


@pytest.fixture(scope="module")
def unbroken(start, finish, drive, sharing, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    finish(start("batch", drive, "--out", out, "--workers", 1, *SMALL, env=sharing))
    assert json.loads((out / "drive/run.json").read_text())["timings"]["shares"] == SHARES
    return out / "drive"


@pytest.mark.integration
def test_kills_and_hangs_change_no_byte(start, finish, drive, sharing, unbroken, tmp_path):
    def batch():
        """And the worker that has its fourth share, which cannot end."""
        for path in tmp_path.glob("*.held"):
            path.unlink()
        batch = start("batch", drive, "--out", tmp_path, "--workers", 2, *SMALL, env=sharing)
        return batch, wait_for(batch, lambda: held(tmp_path))[0]

    def records():
        return set(tmp_path.glob("drive/.scenelabel-shares/*.json"))

    (tmp_path / "hold-3").touch()
    interrupted, _ = batch()
    finished = wait_for(interrupted, records)
    os.killpg(interrupted.pid, signal.SIGINT)
    assert "Repeat the command" in finish(interrupted, status=130)[0]
    assert finished <= records()

    killed, _ = batch()
    killed.kill()
    finish(killed, status=-signal.SIGKILL)  # its workers hold the same pipe, so they have ended

    last, worker = batch()
    os.kill(worker, signal.SIGKILL)
    (tmp_path / "hold-3").unlink()
    out, errors = finish(last)
    assert f"Trying {drive} again, because its worker hung." in errors
    assert f"Trying {drive} again, because its worker died (Killed)." in errors
    assert 0 < int(out.split()[3]) < 300  # frames
    assert content(tmp_path / "drive") == content(unbroken)


@pytest.mark.integration
def test_a_joined_overlay_plays_in_a_browser(page, unbroken):
    page.goto((unbroken / "overlay.mp4").as_uri())
    played = page.evaluate(
        """() => new Promise((resolve, reject) => {
            const video = document.querySelector("video");
            video.onended = () => resolve(video.currentTime);
            video.onerror = () => reject(video.error.message);
            video.muted = true, video.playbackRate = 8, video.play();
        })"""
    )
    assert played == pytest.approx(10, abs=0.01)
    with av.open(unbroken / "overlay.mp4") as video:
        assert [round(30 * frame.time, 3) for frame in video.decode()] == list(range(300))


class Cluster:
    """Ray's daemons listen everywhere, so they get a network that has nothing but loopback."""

    address = "127.0.0.1:6379"

    def __init__(self, environment, scratch):
        self.environment = environment | {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": os.urandom(32).hex(),
            "RAY_TMPDIR": scratch,
            "RAY_memory_monitor_refresh_ms": "0",  # others may fill this machine's memory
        }
        script = "ip link set lo up && echo && exec cat"
        user = ["--map-root-user"] if os.geteuid() else []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = subprocess.Popen(["unshare", *user, "--net", "sh", "-c", script], **pipes)
        self.started = [holder]
        assert holder.stdout.readline(), "these tests need a network namespace"
        user = ["--user", "--preserve-credentials"] if user else []
        self.inside = ["nsenter", f"--target={holder.pid}", *user, "--net"]

    def add_node(self, *words):
        ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"]
        sizes = ["--num-cpus=1", "--object-store-memory=80000000", "--node-ip-address=127.0.0.1"]
        node = subprocess.Popen(
            [*self.inside, *ray, *sizes, *words],
            env=self.environment | {"PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
        )
        self.started.append(node)
        assert any(b"will now block" in line for line in node.stdout)
        return node

    def kill(self, node):
        if node.poll() is None:
            for process in [node, *psutil.Process(node.pid).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        node.wait()


@pytest.fixture(scope="module")
def cluster(sharing):
    with tempfile.TemporaryDirectory() as scratch:  # a short path, for sockets
        cluster = Cluster(sharing, scratch)
        try:
            checks = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
            system = f"--system-config={json.dumps(checks)}"
            cluster.add_node("--head", "--include-dashboard=false", system)
            yield cluster
        finally:
            for node in cluster.started:
                cluster.kill(node)


@pytest.fixture
def on_ray(start, cluster, drive):
    def on_ray(out, address=cluster.address, before=(), path=None, **changes):
        words = "batch", drive, "--out", out, "--ray", address, *SMALL
        environment = cluster.environment | changes
        if path:
            environment["PYTHONPATH"] += f"{os.pathsep}{path}"
        return start(*words, before=[*cluster.inside, *before], env=environment)

    return on_ray


@pytest.mark.integration
def test_ray_loses_a_node_midway_and_no_byte(on_ray, finish, cluster, unbroken, tmp_path):
    node = cluster.add_node(f"--address={cluster.address}")
    holds = [tmp_path / f"hold-{share}" for share in range(SHARES)]
    for hold in holds:
        hold.touch()
    batch = on_ray(tmp_path)
    wait_for(batch, lambda: len(held(tmp_path)) == 2)  # one on each node
    cluster.kill(node)
    for hold in holds:
        hold.unlink()
    _, errors = finish(batch)
    assert any("again, because its worker was lost" in line for line in errors)
    assert content(tmp_path / "drive") == content(unbroken)


@pytest.mark.integration
def test_ray_tells_in_a_line_why_it_cannot_work(on_ray, finish, tmp_path):
    def refusal(batch):
        errors = finish(batch, status=2)[1]  # among which Ray may have warnings
        assert not any("Traceback" in line for line in errors)
        [line] = [line for line in errors if line.startswith("scenelabel")]
        return line

    line = refusal(on_ray(tmp_path / "out", "127.0.0.1:1"))
    assert line == "scenelabel: no Ray cluster answers at 127.0.0.1:1: Connection refused"

    line = refusal(on_ray(tmp_path / "out", RAY_AUTH_TOKEN="another"))
    assert line.startswith("scenelabel: cannot join a Ray cluster at 127.0.0.1:6379: ")

    (tmp_path / "scenelabel-99.dist-info").mkdir()
    (tmp_path / "scenelabel-99.dist-info/METADATA").write_text("Name: scenelabel\nVersion: 99\n")
    line = refusal(on_ray(tmp_path / "out", path=tmp_path))
    assert line.endswith("install 99 on every node")

    (tmp_path / "ray.py").write_text("raise ModuleNotFoundError(name='ray')")
    line = refusal(on_ray(tmp_path / "out", path=tmp_path))
    assert line.endswith("install scenelabel's ray extra")
    assert not (tmp_path / "out").exists()

    private = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', tmp_path
    line = refusal(on_ray(tmp_path / "out", before=private))
    assert line.endswith("every worker needs the output folder at the same path")
