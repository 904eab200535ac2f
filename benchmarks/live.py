"""Follow a 720p30 RTSP stream with `--save objects`, and judge its delay and skipping.

python benchmarks/live.py VIDEO [--seconds 600] [--preset NAME]

It needs mediamtx and ffmpeg on the PATH. The video is encoded once as a camera would, then looped
to a server on loopback. Both programs share the cores with the pipeline.
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template

import numpy as np

from scenelabel.launch.pipeline.supervisor import Pipeline
from scenelabel.launch.plan import make_plan
from scenelabel.nodes.cores import CORES
from scenelabel.nodes.job import Clip

RATE = 30
MOST_MS, MOST_SKIPPED, MOST_GROWTH_MS = 150, 0.10, 1000 / RATE
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error"]
CAMERA = f"-an -s 1280x720 -r {RATE} -pix_fmt yuv420p -c:v libx264 -bf 0 -g {RATE} -b:v 4M"
SERVER = Template(Path(__file__).with_name("mediamtx.yml").read_text())


@contextmanager
def served(video: Path, scratch: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"rtsp://me:benchmark@127.0.0.1:{port}/camera"
    clip, log = scratch / "camera.mp4", scratch / "log"
    subprocess.run([*FFMPEG, "-t", "60", "-i", video, *CAMERA.split(), clip], check=True)
    (scratch / "mediamtx.yml").write_text(SERVER.substitute(port=port, password="benchmark"))
    play = [*FFMPEG, "-re", "-stream_loop", "-1", "-i", str(clip), "-c", "copy", "-f", "rtsp"]
    with ExitStack() as stack, log.open("w") as file:
        for command, sign in [
            (["mediamtx"], "listener"),
            ([*play, "-rtsp_transport", "tcp", url], "is publishing"),
        ]:
            child = stack.enter_context(subprocess.Popen(command, cwd=scratch, stdout=file))
            stack.callback(child.kill)
            while sign not in log.read_text():
                if child.poll() is not None:
                    sys.exit(f"{command[0]} ended:\n{log.read_text()}")
                time.sleep(0.05)
        yield url


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--preset", default="realtime")
    arguments = parser.parse_args()
    marks = []
    with tempfile.TemporaryDirectory() as scratch, served(arguments.video, Path(scratch)) as url:
        plan = make_plan(arguments.preset).saving(Path(scratch), ("objects",))
        with Pipeline(plan, Clip(url, duration=arguments.seconds)) as pipeline:
            for parts in pipeline:
                mark = pipeline.timings.latest
                marks.append((parts["time"], mark.admitted, mark.finished))
    stamped, arrived, finished = np.array(marks).T
    latency = 1000 * (finished - arrived)
    # Against the stream's own clock, which also shows any wait before a frame's arrival.
    delay = 1000 * (finished - stamped)
    delay -= np.median(delay[: len(delay) // 10 + 1])

    print(f"{len(marks)} frames labelled on {CORES} cores, with {pipeline.restarts} restarts\n")
    print("from (s)  p50 (ms)  p99 (ms)  growth (ms)")
    for part in np.array_split(np.arange(len(marks)), min(10, len(marks))):
        p50, p99 = np.percentile(latency[part], [50, 99])
        growth = float(np.median(delay[part]))
        print(f"{stamped[part[0]]:8.0f}  {p50:8.1f}  {p99:8.1f}  {growth:11.1f}")
    skipped = pipeline.dropped / (pipeline.dropped + len(marks))
    results = [
        ("99th percentile from arrival, ms", np.percentile(latency, 99), MOST_MS),
        ("Skipped, %", 100 * skipped, 100 * MOST_SKIPPED),
        ("Growth in delay, ms", np.median(delay[-(len(delay) // 10 + 1) :]), MOST_GROWTH_MS),
    ]
    print(f"\nMedian from arrival, ms: {np.median(latency):.1f}")
    for name, value, most in results:
        print(f"{name}: {value:.1f} ({'within' if value <= most else 'OVER'} {most:.0f})")
    sys.exit(any(value > most for _, value, most in results))


if __name__ == "__main__":
    main()
