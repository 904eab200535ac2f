"""How a batch scales from one core to two, what start-up costs it, and what an hour of video takes.

python benchmarks/batch.py VIDEO [--copies 8]

VIDEO is a clip of some seconds. The short clips are copies of it, and the long video is those
copies end to end, so both have the same frames. Each run's time includes its start-up, and a
batch's figures are those of its median run. Linux only.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import av

SCRIPT = "import sys; from scenelabel.launch.cli import main; sys.exit(main())"
ROUNDS = 3  # a shared machine's speed drifts by a tenth, so the batches take turns


class Cost(NamedTuple):
    seconds: float
    cpu: float  # seconds, of all processes


def join(video: Path, copies: int, path: Path) -> float:
    """Write the copies' packets end to end. Gives the length in seconds."""
    with av.open(path, "w") as joined, av.open(video) as source:
        theirs = source.streams.video[0]
        ours, length = joined.add_stream_from_template(theirs), theirs.duration or 0
        for copy in range(copies):
            source.seek(0)
            for packet in source.demux(theirs):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + copy * length, packet.dts + copy * length
                    packet.stream = ours
                    joined.mux(packet)
        return float(copies * length * (theirs.time_base or 0))


def cost(cores: int, *commands: tuple[object, ...]) -> Cost:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    began, spent = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for words in commands:
        subprocess.run([sys.executable, "-c", SCRIPT, *map(str, words)], check=True, stdout=2)
    os.sched_setaffinity(0, allowed)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - spent
    return Cost(time.perf_counter() - began, cpu)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the batch command.")
    parser.add_argument("video", type=Path)
    parser.add_argument("--copies", type=int, default=8)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        long, clips = scratch / "long.mp4", [scratch / f"{n}.mp4" for n in range(arguments.copies)]
        hours = join(arguments.video, len(clips), long) / 3600
        for clip in clips:
            shutil.copyfile(arguments.video, clip)
        cost(2, ("label", long, "--frames", 2, "--out", scratch / "compiled"))
        runs = {(kind, cores): [] for kind in ("clips", "long") for cores in (1, 2)}
        for _ in range(ROUNDS):
            for (kind, cores), taken in runs.items():
                shutil.rmtree(out := scratch / f"{kind}-{cores}", ignore_errors=True)
                sources = clips if kind == "clips" else [long]
                taken.append(cost(cores, ("batch", *sources, "--out", out)))
        costs = {key: sorted(taken)[ROUNDS // 2] for key, taken in runs.items()}
        labels = [("label", clip, "--out", clip.with_suffix("")) for clip in clips]
        costs["label", 2] = cost(2, *labels)
        results = scratch / "long-1/long"
        frames = json.loads((results / "run.json").read_text())["frames"]
        sizes = {
            name: sum(file.stat().st_size for file in results.glob(name))
            for name in ("overlay.mp4", "masks/*", "objects.jsonl")
        }

    print(f"{arguments.video.name}, {len(clips)} times: {frames} frames")
    for (kind, cores), (seconds, cpu) in costs.items():
        print(
            f"  {kind:6}{cores} cores {frames / seconds:7.1f} fps {1000 * cpu / frames:6.1f} CPU ms"
        )
    for title, slow, fast in (
        ("two workers against one, clips", ("clips", 1), ("clips", 2)),
        ("two workers against one, one long video", ("long", 1), ("long", 2)),
        ("clips against one long video, one worker", ("long", 1), ("clips", 1)),
        ("batch against label for each clip", ("label", 2), ("clips", 2)),
    ):
        print(f"  {title}: {costs[slow].seconds / costs[fast].seconds:.2f} times the rate")
    gigabytes = ", ".join(f"{name} {size / hours / 1e9:.2f} GB" for name, size in sizes.items())
    print(f"  an hour of footage: {costs['long', 1].cpu / hours:.0f} CPU seconds, {gigabytes}")


if __name__ == "__main__":
    main()
