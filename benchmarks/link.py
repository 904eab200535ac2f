"""A live reader on another host, over a link of limited rate: what crosses, and how late it is.

The hosts are two network namespaces on this machine's cores, so it needs root and iproute2.
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from scenelabel.launch.remote.keys import make_keys

BOARD, PORT, DELAY = "192.0.2.2", 5601, 0.002  # seconds each way
PRESET = f'keys = "keys"\n[reader]\naddress = "tcp://127.0.0.1:{PORT}"\n'
COMMAND = str(Path(sys.executable).with_name("scenelabel"))


async def relay() -> None:
    """Adds the delay, as not every kernel has netem."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        later = asyncio.get_running_loop().call_later
        with suppress(OSError):
            while data := await reader.read(1 << 17):
                later(DELAY, writer.write, data)
        later(DELAY, writer.close)

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(BOARD, PORT)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    await (await asyncio.start_server(join, "127.0.0.1", PORT)).serve_forever()


def ip(words: str) -> str:
    return subprocess.check_output(["ip", *words.split()], text=True)


def make_hosts(stack: ExitStack, mbit: int) -> tuple[str, str]:
    desk, board = hosts = f"scenelabel-{os.getpid()}-desk", f"scenelabel-{os.getpid()}-board"
    for host in hosts:
        ip(f"netns add {host}")
        stack.callback(ip, f"netns delete {host}")
    ip(f"-n {desk} link add name wire type veth peer name wire netns {board}")
    ip(f"-n {desk} link set lo up")
    for number, host in enumerate(hosts, 1):
        ip(f"-n {host} address add 192.0.2.{number}/24 dev wire")
        ip(f"-n {host} link set wire up")
        ip(f"netns exec {host} tc qdisc add dev wire root tbf rate {mbit}mbit burst 32k limit 1m")
    return hosts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=os.path.abspath)
    parser.add_argument("--mbit", type=int, default=100)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        make_keys(folder / "keys")
        (folder / "board.toml").write_text(PRESET)
        desk, board = make_hosts(stack, arguments.mbit)

        def start(host: str, *words: str) -> subprocess.Popen[str]:
            command, pipe = ["ip", "netns", "exec", host, *words], subprocess.PIPE
            child = subprocess.Popen(command, cwd=folder, text=True, stdout=pipe, stderr=pipe)
            stack.enter_context(child)
            stack.callback(child.terminate)
            return child

        def received() -> int:
            return int(ip(f"netns exec {desk} cat /sys/class/net/wire/statistics/rx_bytes"))

        start(desk, sys.executable, str(Path(__file__).absolute()), "relay")
        words = f"node reader --preset board.toml --listen tcp://{BOARD}:{PORT} --source".split()
        station = start(board, COMMAND, *words, arguments.video)
        assert station.stderr and "Listening" in station.stderr.readline()
        print("| Saved | kB a frame | Frames a second | Skipped | Median ms | 99% ms |")
        print("|---|---|---|---|---|---|")
        for save in ("objects", "objects,recording", "objects,video"):
            before = received()
            words = f"label --live --preset board.toml --overwrite --out out --save {save}".split()
            launcher = start(desk, COMMAND, *words, arguments.video)
            if (complaint := launcher.communicate()[1]) and launcher.returncode:
                sys.exit(complaint)
            run = json.loads((folder / "out/run.json").read_text())
            frames, dropped, timings = run["frames"], run["dropped"], run["timings"]
            print(
                f"| {save} | {(received() - before) / frames / 1e3:.0f} | {timings['fps']:.1f} "
                f"| {dropped / (frames + dropped):.0%} | {timings['latency_ms']['p50']:g} "
                f"| {timings['latency_ms']['p99']:g} |"
            )


if __name__ == "__main__":
    asyncio.run(relay()) if sys.argv[1:] == ["relay"] else main()
