import json
import shutil

import numpy as np
import pytest

from scenelabel.launch.api import Labeller
from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import BUNDLED, MANIFEST, Model
from scenelabel.nodes.unary import NetworkUnary
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Frame


@pytest.fixture
def folder(tmp_path):
    for name in (MANIFEST, "context.onnx", "detail.onnx"):
        shutil.copy(BUNDLED / name, tmp_path)
    return tmp_path


def ready(folder):
    stage = NetworkUnary(NetworkUnary.Settings(), Model.open(folder))
    stage.warm_up()
    return stage


@pytest.mark.parametrize(("size", "cells"), [((640, 360), (90, 160)), ((480, 360), (104, 138))])
def test_costs_name_the_true_class(size, cells):
    drawn = Street(2, *size).draw(0.5)
    costs = ready(BUNDLED).step(Frame(0, drawn.image, None, None)).costs
    assert costs.shape == (11, *cells)
    rows, columns = (
        ((np.arange(n) + 0.5) * side / n).astype(int)
        for n, side in zip(cells, size[::-1], strict=True)
    )
    assert np.mean(costs.argmin(0) == drawn.labels[rows][:, columns]) > 0.9


def test_a_manifest_saved_by_notepad_opens(folder):
    (folder / MANIFEST).write_text((BUNDLED / MANIFEST).read_text(), "utf-8-sig", newline="\r\n")
    assert Model.open(folder).manifest == Model.open().manifest


@pytest.mark.parametrize("changed", [0, 9])
def test_a_manifest_with_other_things_is_refused(folder, changed):
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["classes"][changed]["thing"] ^= True
    (folder / MANIFEST).write_text(json.dumps(manifest))
    shutil.copy(BUNDLED / "forest.npz", folder)
    with pytest.raises(InputError, match="does not fit"):
        Labeller(model=folder)


def test_the_wrong_graph_is_refused(folder):
    shutil.copy(folder / "detail.onnx", folder / "context.onnx")
    with pytest.raises(InputError, match="another network"):
        ready(folder)
