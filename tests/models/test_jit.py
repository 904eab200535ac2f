import os
import subprocess
import sys

MODULES = {
    "far/limits.py": "STEP = 1",
    "far/steps.py": "from .limits import STEP\n@kernel\ndef step(x): return x + STEP",
    "top.py": "from .far import (\n    steps,\n)\n@kernel\ndef twice(x): return 2 * steps.step(x)",
    "other.py": "UNUSED = 1",
}
USE = "from made.top import twice; print(twice(1), twice(0.25), len(twice.stats.cache_misses))"


def test_a_kernel_is_compiled_again_only_when_what_it_imports_changes(tmp_path):
    def write(name, text):
        (path := tmp_path / "made" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"from scenelabel.models.jit import kernel\n{text}\n")

    def use():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", USE]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    for name, text in MODULES.items():
        write(name, text)
    assert use() == ["4", "2.5", "2"]
    write("other.py", "UNUSED = 2")
    os.truncate(next(tmp_path.glob("cache/*/top.*.nbc")), 100)
    assert use() == ["4", "2.5", "1"]  # only the damaged one
    write("far/limits.py", "STEP = 5")
    assert use() == ["12", "10.5", "2"]
