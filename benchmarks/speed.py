"""Time the whole pipeline through each interface, against a bare SegFormer-B0 in the same run.

python benchmarks/speed.py VIDEO... [--rounds 3] [--frames 720] [--preset NAME] [--device cuda]
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from itertools import islice, pairwise
from pathlib import Path
from statistics import median

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import torch
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from scenelabel.launch.api import Labeller, label_source
from scenelabel.nodes.cores import CORES
from scenelabel.stream.video.source import open_source

PEER_SECONDS = 2
WARM_FRAMES = 24


def segformer(device: str, scratch: Path) -> Callable[[], object]:
    """One 640x360 frame, random weights: ONNX Runtime on all cores, or torch on a GPU."""
    network = SegformerForSemanticSegmentation(SegformerConfig.from_dict({"num_labels": 11})).eval()
    image = torch.randn(1, 3, 360, 640)
    if device == "cuda":
        network = torch.nn.Module.cuda(network).half().requires_grad_(False)
        image = image.cuda().half()
        return lambda: (network(image), torch.cuda.synchronize())
    path = scratch / "segformer.onnx"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (image,), path, input_names=["image"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, {"image": image.numpy()})


def peer_rate(step: Callable[[], object]) -> float:
    step()  # the first call sets up
    times = [time.perf_counter()]
    while times[-1] < times[0] + PEER_SECONDS:
        step()
        times.append(time.perf_counter())
    time.sleep(0.5)  # its threads spin for a while
    return 1 / median(after - before for before, after in pairwise(times))


def rates(video: Path, arguments: argparse.Namespace, scratch: Path) -> dict[str, float]:
    """Steady frames a second, decoding included except for `push`, which is given arrays."""
    script = "import sys; from scenelabel.launch.cli import main; sys.exit(main())"
    options = ["--preset", arguments.preset, "--device", arguments.device]

    def command(*words: object) -> bytes:
        return subprocess.check_output([sys.executable, "-c", script, *map(str, words), *options])

    headless = json.loads(command("bench", video, "--frames", arguments.frames, "--json"))
    command("label", video, "--out", scratch / "out", "--overwrite")
    written = json.loads((scratch / "out" / "run.json").read_text())["timings"]

    devices = {"unary.device": arguments.device, "segmenter.device": arguments.device}
    choices = {"preset": arguments.preset, "settings": devices}
    yielded = [time.perf_counter() for _ in label_source(video, **choices)]
    labeller, pushes = Labeller(**choices), []
    for decoded in islice(open_source(video), 5 * WARM_FRAMES):
        image = decoded.pixels.rgb(*decoded.pixels.shown)
        began = time.perf_counter()
        labeller.push(image, decoded.time)
        pushes.append(time.perf_counter() - began)
    steady = yielded[WARM_FRAMES:-WARM_FRAMES]
    return {
        "bench": headless["fps"],
        "label": written["fps"],
        "label_source": (len(steady) - 1) / (steady[-1] - steady[0]),
        "push": len(pushes[WARM_FRAMES:]) / sum(pushes[WARM_FRAMES:]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the pipeline against SegFormer-B0.")
    parser.add_argument("videos", type=Path, nargs="+", help="each of 100 frames or more")
    parser.add_argument("--rounds", type=int, default=3, help="the median of so many is shown")
    parser.add_argument("--frames", type=int, default=720, help="for bench, which loops a video")
    parser.add_argument("--preset", default="realtime")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        peer = segformer(arguments.device, Path(scratch))
        for video in arguments.videos:
            rounds = defaultdict(list)
            for _ in range(arguments.rounds):
                rounds["SegFormer-B0"].append(peer_rate(peer))
                for name, rate in rates(video, arguments, Path(scratch)).items():
                    rounds[name].append(rate)
            print(f"{video.name}, {CORES} cores")
            for name, values in rounds.items():
                ratio = median(values) / median(rounds["SegFormer-B0"])
                print(f"  {name:14}{median(values):7.1f} fps {ratio:6.1f} times", flush=True)


if __name__ == "__main__":
    main()
