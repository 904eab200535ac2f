"""Time the CRF solver against gco on the same Potts problems.

python benchmarks/solver.py VIDEO_OR_FOLDER [--frames 10] [--every 10] [--model DIR] [--json]
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
import json
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from scenelabel.models.crf.energy import Energy
from scenelabel.models.crf.evidence import costs_at, gather_evidence
from scenelabel.models.crf.expansion import CYCLES, minimise
from scenelabel.models.crf.labelling import Weights, build_energy
from scenelabel.models.folder import BUNDLED, Model
from scenelabel.nodes.reader import Reader
from scenelabel.nodes.unary import NetworkUnary
from scenelabel.stream.errors import InputError
from scenelabel.stream.video.source import open_source

POTTS_ONLY = Weights(segments=0, objects=0)


def network_problems(
    source: Path, frames: int = 10, every: int = 10, model_folder: Path = BUNDLED
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Working images, each with the network's costs."""
    model = Model.open(model_folder)
    reader = Reader(Reader.Settings(motion=False), model)
    network = NetworkUnary(NetworkUnary.Settings(threads=1), model)
    for decoded in islice(open_source(source, every=every), frames):
        _, frame = reader.step(decoded)
        yield frame.image, network.step(frame).costs


def compare(
    problems: Iterable[tuple[np.ndarray, np.ndarray]], cycles: int = CYCLES
) -> dict[str, float]:
    """CPU time a problem for both solvers, and our energy over gco's, in total and at worst.

    Each solves each problem once. Our time includes upsampling the costs; gco is handed them at
    full size, and only its expansion is timed.
    """
    cv2.setNumThreads(1)
    rows = []
    for image, costs in problems:
        energy = build_energy(image, costs, POTTS_ONLY)
        if not rows:
            minimise(energy, cycles)  # loads the kernels
        began = time.thread_time()
        labels = minimise(energy._replace(evidence=gather_evidence(costs, image.shape[:2])), cycles)
        seconds = time.thread_time() - began
        peer_labels, peer_seconds = solve_with_gco(energy)
        rows.append((seconds, peer_seconds, energy.of(labels), energy.of(peer_labels)))
    seconds, peer_seconds, energies, peer_energies = np.array(rows).T
    return {
        "problems": len(rows),
        "solver_ms": float(1000 * seconds.mean()),
        "gco_ms": float(1000 * peer_seconds.mean()),
        "speed_up": float(peer_seconds.sum() / seconds.sum()),
        "energy_ratio": float((energies.sum() + 1) / (peer_energies.sum() + 1)),
        "worst_energy_ratio": float(((energies + 1) / (peer_energies + 1)).max()),
    }


def solve_with_gco(energy: Energy) -> tuple[np.ndarray, float]:
    """gco's labels for the unary and Potts terms, and the CPU seconds it took to converge."""
    from gco.pygco import GCO

    _, height, width = energy.edges.shape
    pixels = np.arange(height * width)
    unary = costs_at(energy.evidence, pixels)
    grid = pixels.reshape(height, width)
    solver = GCO()
    solver.create_general_graph(len(pixels), len(unary))
    solver.set_data_cost(np.ascontiguousarray(unary.T))
    solver.set_all_neighbors(
        np.append(grid[:, :-1], grid[:-1]),
        np.append(grid[:, 1:], grid[1:]),
        np.append(energy.edges[0, :, :-1], energy.edges[1, :-1]),
    )
    solver.set_smooth_cost(1 - np.eye(len(unary), dtype=np.int32))
    began = time.thread_time()
    solver.expansion(-1)
    seconds = time.thread_time() - began
    labels = np.array(solver.get_labels(), np.uint8).reshape(height, width)
    solver.destroy_graph()
    return labels, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the CRF solver against gco.")
    parser.add_argument("source", type=Path, help="a video, an image or a folder of images")
    parser.add_argument("--frames", type=int, default=10, help="the most problems to solve")
    parser.add_argument("--every", type=int, default=10, help="take one frame in so many")
    parser.add_argument("--cycles", type=int, default=CYCLES, help="as the setting crf.cycles")
    parser.add_argument("--model", type=Path, default=BUNDLED)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if min(arguments.frames, arguments.every, arguments.cycles) < 1:
        parser.error("--frames, --every and --cycles must be at least 1")
    try:
        figures = compare(
            network_problems(arguments.source, arguments.frames, arguments.every, arguments.model),
            arguments.cycles,
        )
    except InputError as error:
        parser.error(str(error))
    if arguments.json:
        json.dump(figures, sys.stdout, indent=2)
    else:
        print("\n".join(f"{name:20}{value:.6g}" for name, value in figures.items()))


if __name__ == "__main__":
    main()
