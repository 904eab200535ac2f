import subprocess
import sys

import cv2
import numpy as np

from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import Model
from scenelabel.nodes.unary import TextonUnary
from scenelabel.stream.messages import Frame


def test_the_working_height_barely_changes_the_labels():
    stage, image = TextonUnary(TextonUnary.Settings(), Model.open()), Street().draw(0).image
    stage.warm_up()
    found = []
    for size in ((424, 240), (640, 360)):
        scaled = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        unary = stage.step(Frame(0, scaled, None, None))
        assert unary.centres is None
        found.append(unary.costs.argmin(axis=0)[:, :141])
    assert len(np.unique(found[0])) > 3
    assert (found[0] == found[1]).mean() > 0.85


def test_neither_training_nor_the_stage_loads_a_network_runtime():
    script = """
import sys
import scenelabel.models.textons.training
from scenelabel.models.folder import Model
from scenelabel.nodes.unary import TextonUnary
TextonUnary(TextonUnary.Settings(), Model.open())
assert not {"torch", "onnxruntime"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
