import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = ["launch", "models", "nodes", "stream"]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A clean copy: a stale build folder or egg-info would hide a file that is left out."""
    tree = tmp_path_factory.mktemp("tree")
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package, tree / package, ignore=shutil.ignore_patterns("__py*", ".*")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tree)
    return tree


@pytest.fixture(scope="module")
def wheel(tree):
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tree, check=True, capture_output=True)
    return next(tree.glob("dist/*.whl"))


def test_the_wheel_holds_every_module_and_data_file(tree, wheel):
    expected = {
        f"scenelabel/{path.relative_to(tree).as_posix()}"
        for package in PACKAGES
        for path in (tree / package).rglob("*")
        if path.is_file()
    }
    assert "scenelabel/launch/presets/realtime.toml" in expected
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.integration
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_demo(way, wheel, tmp_path):
    requirement = wheel if way == "wheel" else f"git+{ROOT.as_uri()}"
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    run("uv", "venv", "--python", sys.executable, "env")
    run("uv", "pip", "install", "--python", "env", requirement)
    done = run(tmp_path / "env/bin/scenelabel", "demo")
    assert "synthetic" in done.stdout
    assert "Compiling" in done.stderr
    assert json.loads((tmp_path / "scenelabel-demo/run.json").read_text())["complete"]
    assert "Compiling" not in run(tmp_path / "env/bin/scenelabel", "demo").stderr


@pytest.mark.integration
def test_a_read_only_install_with_no_home_runs_and_caches(wheel, street, tmp_path):
    """In a mount namespace of its own, since permissions would not stop root."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("no user namespaces")
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    script = 'mount --bind -o ro site site && exec "$@"'
    code = (
        "import sys; from scenelabel.launch import cli; "
        "assert '/site/' in cli.__file__; sys.exit(cli.main())"
    )
    with tempfile.TemporaryDirectory(dir="/tmp") as temp:
        env = {"PATH": os.environ["PATH"], "HOME": str(site), "TMPDIR": temp, "PYTHONPATH": site}
        for out in ("first", "second"):
            command = [sys.executable, "-c", code, "label", street / "test", "--out", out]
            done = subprocess.run(
                ["unshare", "-rm", "sh", "-c", script, "sh", *command],
                cwd=tmp_path,
                env=env,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            assert ("Compiling" in done.stderr) == (out == "first")
        assert list(Path(temp).glob("scenelabel-*/kernels/*/*.nbc"))
    assert not list(site.rglob("*.nbc"))
