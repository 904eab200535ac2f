"""The README's picture: labels and tracks at two moments of a video, with none of its pixels.

python benchmarks/picture.py VIDEO FRAME FRAME docs/labels.png
"""

# The checker cannot follow the mapping from these folders to the installed package.
# pyright: reportMissingImports=false

import argparse
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scenelabel.launch.pipeline.supervisor import Pipeline
from scenelabel.launch.plan import make_plan
from scenelabel.nodes.job import Clip
from scenelabel.stream.outputs.painter import Painter
from scenelabel.stream.outputs.result import scale_map

SIZE = 960, 540
DIMMED = 0.45  # so that the boxes stand out from their objects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("frames", type=int, nargs=2)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    plan = make_plan()
    names, colours = zip(*((one.name, one.colour) for one in plan.model.classes), strict=True)
    painter, panels = Painter(*SIZE, list(names), list(colours)), []
    clip = Clip(arguments.video, frames=max(arguments.frames) + 1)
    with Pipeline(plan, clip, ("picture.number", "scene")) as pipeline:
        for parts in pipeline:
            if parts["number"] in arguments.frames:
                flat = (DIMMED * np.array(colours)).astype(np.uint8)
                flat = flat[scale_map(parts["scene"].labels, *SIZE)]
                canvas = painter.paint(cv2.cvtColor(flat, cv2.COLOR_RGB2YUV_I420), parts["scene"])
                panels.append(cv2.cvtColor(canvas, cv2.COLOR_YUV2RGB_I420))
    gap = np.full((SIZE[1], 8, 3), 255, np.uint8)
    Image.fromarray(np.hstack([panels[0], gap, panels[1]])).save(arguments.out, optimize=True)


if __name__ == "__main__":
    main()
