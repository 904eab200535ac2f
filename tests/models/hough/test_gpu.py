"""The CUDA kernels against the CPU's: on a GPU if there is one, and else in Numba's simulator.

Numba chooses between the two when it is imported, so each check is a process of its own.
"""

import os
import subprocess
import sys

import numpy as np


def compare(folder, real):
    from scenelabel.models.hough.forest import Forest
    from scenelabel.models.hough.gpu import GpuVoter
    from scenelabel.models.hough.tables import Tables
    from scenelabel.models.hough.votes import CpuVoter

    forests = list(Forest.load(f"{folder}/forest.npz").classes.values())
    with np.load(f"{folder}/frame.npz") as frame:
        image, boxes = frame["image"], frame["boxes"]
    runs = [(2, 8, 0), (2, 8, 3)] + ([(3, 4, len(boxes)), (3, 1, len(boxes))] if real else [])
    for trees, stride, count in runs:
        tables, slots = Tables.of(forests, trees), [(box + 1) % 3 for box in range(count)]
        expected = CpuVoter(tables, stride).masks(image, boxes[:count], slots)
        voter = GpuVoter(tables, stride)
        for _ in range(2 if real else 1):  # nothing may be left over from the frame before
            np.testing.assert_array_equal(voter.masks(image, boxes[:count], slots), expected)
        assert not count or (expected != tables.means[slots]).any()
    print("identical on", "a GPU" if real else "the simulator")


def run(*arguments, simulate):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulate))}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_cuda_masks_are_identical_to_the_cpu_masks(forest, streets, tmp_path):
    from scenelabel.models.hough.windows import pixel_boxes

    boxes = np.concatenate([street.boxes for street in streets]) + np.array([2, -1, 3, 0])
    boxes = pixel_boxes(boxes, *streets[0].labels.shape)
    forest.save(tmp_path / "forest.npz")
    np.savez(tmp_path / "frame.npz", image=streets[0].image, boxes=boxes)
    probe = run("-c", "from numba import cuda; print(cuda.is_available())", simulate=False)
    real = probe.stdout.strip() == "True"
    result = run(__file__, tmp_path, str(int(real)), simulate=not real)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
    assert "identical" in result.stdout


if __name__ == "__main__":
    compare(sys.argv[1], sys.argv[2] == "1")
