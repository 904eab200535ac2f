import os
import subprocess
import sys

import pytest

from scenelabel.launch.cli import main


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("label", "SOURCE"),
        ("paint a.mp4", "invalid choice"),
        ("label a.mp4 --every 0", "above 0"),
        ("label a.mp4 --save masks,gif", "no output 'gif'"),
        ("label a.mp4 --set crf", "NODE.KEY=VALUE"),
        ("label a.mp4 --preset fast", "no preset fast"),
        ("label a.mp4 --model nowhere", "not a model"),
        ("label a.mp4 --out file/out", "file is not a folder"),
        ("bench --frames 3", "steady rate"),
        ("eval nowhere", "nowhere does not exist"),
    ],
)
def test_bad_usage_is_one_line(words, cause, tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(words.split()) == 2
    out, error = capsys.readouterr()
    assert not out
    assert cause in error and error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_version(capsys):
    with pytest.raises(SystemExit, match=r"^$"):
        main(["--version"])
    assert capsys.readouterr().out.startswith("scenelabel 0.")


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [("cli", "numpy zmq av"), ("label", "numba onnxruntime cv2 av torch")],
)
def test_the_launcher_stays_light(module, unwanted):
    code = f"import sys, scenelabel.launch.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert f"scenelabel.launch.{module}" in loaded
    assert not set(unwanted.split()) & set(loaded)
