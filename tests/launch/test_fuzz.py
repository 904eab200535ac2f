"""Damaged files of ours are read, or refused in one line. Nothing else is raised."""

import os
import random
import shutil

import msgspec
import pytest

from scenelabel.launch.plan import PRESETS, make_plan
from scenelabel.models.folder import BUNDLED, Model
from scenelabel.nodes.stages import Worker
from scenelabel.stream.errors import InputError
from scenelabel.stream.outputs.folder import Run
from scenelabel.stream.outputs.resume import read_run, refuse_changes

PIECES = [
    b"",
    b"\xff",
    b"\0",
    b'"',
    b"[",
    b"{}",
    b"[]",
    b"=",
    b".",
    b"-1",
    b"1e999",
    b"null",
    b"\n",
]
RUN = Run(version="1", settings={"crf": {"hold": 0.4}}, model={}, classes=[], frames=3)


def damaged(data, generator):
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(data))
        piece = generator.choice([*PIECES, generator.randbytes(2)])
        data = data[:start] + piece + data[start + generator.randrange(8) :]
    return data


@pytest.mark.parametrize(
    ("name", "good", "read"),
    [
        ("manifest.json", (BUNDLED / "manifest.json").read_bytes(), Model.open),
        ("p.toml", (PRESETS / "realtime.toml").read_bytes(), lambda at: make_plan(at / "p.toml")),
        ("run.json", msgspec.json.encode(RUN), lambda at: refuse_changes(at, read_run(at), RUN)),
    ],
    ids=["manifest", "preset", "run"],
)
def test_a_damaged_file_raises_only_input_errors(name, good, read, tmp_path):
    generator, refused = random.Random(0), 0
    for _ in range(600):
        (tmp_path / name).write_bytes(damaged(good, generator))
        try:
            read(tmp_path)
        except InputError as error:
            refused += 1
            assert str(tmp_path) in str(error) or "choose from" in str(error)
    assert refused > 200


@pytest.mark.parametrize("size", [0, 1000])
@pytest.mark.parametrize(("name", "node"), [("detail.onnx", "unary"), ("forest.npz", "segmenter")])
def test_a_cut_off_model_file_is_named(name, node, size, tmp_path):
    for path in BUNDLED.iterdir():
        (shutil.copy if path.name == name else os.symlink)(path, tmp_path / path.name)
    os.truncate(tmp_path / name, size)
    plan = make_plan(model=tmp_path)
    with pytest.raises(InputError, match=name):
        Worker(plan.choices[node], plan.model).warm_up()
