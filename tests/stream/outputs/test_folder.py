import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Picture
from scenelabel.stream.outputs.folder import Run, claim, write_run
from scenelabel.stream.outputs.masks import MaskWriter

LABELS = np.zeros((8, 8), np.uint8)


def write_mask(folder, name):
    MaskWriter(folder, [(1, 2, 3)]).write(Picture(0, 0, 1, name, 8, 8, None), LABELS)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("[!.]*")
        if path.is_file()
    }


@pytest.fixture
def earlier(tmp_path):
    """A folder that holds one run's results."""
    with claim(tmp_path / "a" / "out") as out:
        write_run(out, Run(version="1", settings={"out": out}, model={}, classes=[], frames=1))
        write_mask(out / "masks", "000007")
        write_mask(out / "confidence", "000007")
        (out / "overlay.mp4").write_text("video")
        (out / "objects.jsonl").write_text("{}\n")
    return out


def test_run_json(earlier):
    run = json.loads((earlier / "run.json").read_text())
    assert (run["format"], run["frames"], run["dropped"], run["complete"]) == (1, 1, 0, False)


def test_earlier_results_need_overwrite(earlier):
    before = contents(earlier)
    with pytest.raises(InputError, match="--overwrite"), claim(earlier):
        pass
    assert contents(earlier) == before


def test_overwrite_removes_our_files_only(earlier):
    (earlier / "notes.txt").write_text("mine")
    Image.fromarray(LABELS).save(earlier / "masks" / "000001.png")
    before = contents(earlier)
    with claim(earlier, overwrite=True):
        assert contents(earlier).keys() == {"notes.txt", "masks/000001.png"}
        with pytest.raises(InputError, match=r"000001\.png is not a result"):
            write_mask(earlier / "masks", "000001")
    assert contents(earlier).items() <= before.items()


@pytest.mark.parametrize("source", ["overlay.mp4", "masks", "masks/000007.png", "masks/../masks/"])
def test_the_source_is_never_overwritten(earlier, tmp_path, source):
    before = contents(earlier)
    (tmp_path / "link").symlink_to(earlier / source)
    for path in (earlier / source, tmp_path / "link"):
        with pytest.raises(InputError, match="would replace"), claim(earlier, True, path):
            pass
    assert contents(earlier) == before


def test_results_may_stand_beside_their_source(tmp_path):
    (tmp_path / "clip.mp4").write_text("mine")
    with claim(tmp_path, source=tmp_path / "clip.mp4"):
        assert contents(tmp_path) == {"clip.mp4": b"mine"}


def test_two_runs_cannot_share_a_folder_but_a_killed_one_frees_it(tmp_path):
    code = (
        "import sys; from scenelabel.stream.outputs.folder import claim\n"
        "with claim(sys.argv[1]): print('numpy' in sys.modules, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as other:
        assert other.stdout.readline() == "False\n"
        with pytest.raises(InputError, match="another run"), claim(tmp_path, overwrite=True):
            pass
        other.kill()
    with claim(tmp_path) as out:
        assert out == tmp_path


@pytest.mark.parametrize(("name", "cause"), [("file", "is a file"), ("file/out", "cannot write")])
def test_a_folder_that_cannot_be_made(tmp_path, name, cause):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match=cause), claim(tmp_path / name):
        pass
