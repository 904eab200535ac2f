import json
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.cli import _parser
from scenelabel.launch.evaluation import command
from scenelabel.launch.plan import make_plan
from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.dataset import Item
from scenelabel.models.datasets.metrics import Confusion
from scenelabel.models.datasets.street import Street
from scenelabel.stream.errors import InputError


@pytest.fixture
def evaluated(tmp_path, monkeypatch, capsys):
    """Runs the command on splits of one frame each, with all-sky labels for a pipeline."""
    monkeypatch.chdir(tmp_path)

    def sky(plan, dataset, items, fps, observe):
        confusion = Confusion([label.name for label in plan.model.classes])
        for item in items:
            truth = dataset.labels(item)
            confusion.add(truth, truth * 0), observe(item, truth, truth * 0)
        return len(items), confusion.scores()

    def evaluated(*words, **ids):
        for split, label in ids.items():
            for folder, mode in [(split, "RGB"), (f"{split}annot", "L")][: 1 + (label is not None)]:
                Path("set", folder).mkdir(parents=True, exist_ok=True)
                Image.new(mode, (16, 8), label).save(f"set/{folder}/{split}.png")
        command.run(_parser("eval").parse_args(["eval", str(tmp_path / "set"), *words]))
        return capsys.readouterr()

    monkeypatch.setattr(command, "evaluate", sky)
    return evaluated


@pytest.mark.parametrize(
    ("ids", "scored"),
    [
        ({"train": 1, "val": 2, "test": 3}, ["road"]),
        ({"train": 1, "val": 2, "test": None}, ["pole"]),
        ({"train": 1}, ["building"]),
    ],
)
def test_the_default_split_is_the_first_with_labels(evaluated, ids, scored):
    assert list(json.loads(evaluated("--json", "--no-report", **ids).out)["iou"]) == scored
    assert not list(Path().glob("*.html"))


def test_json_stays_alone_and_the_report_holds_no_path(evaluated, tmp_path):
    out, error = evaluated("--json", "--ignore", str(tmp_path / "bonnet.png"), val=0)
    assert list(json.loads(out)) == ["frames", "miou", "global", "mean_recall", "iou", "recall"]
    assert error.endswith("Report: set-val-report.html\n")
    page = Path("set-val-report.html").read_text("utf-8")
    assert "bonnet.png" in page and tmp_path.name not in page


def test_scores_outlive_a_report_that_cannot_be_written(evaluated, capsys, monkeypatch):
    Path("file").write_text("mine")
    with pytest.raises(InputError, match="is not a report"):
        evaluated("--report", "file", val=0)
    with pytest.raises(InputError, match="cannot write"):
        evaluated("--report", "file/report.html")
    assert "Global accuracy 100.0%" in capsys.readouterr().out
    monkeypatch.setattr(command.reportfile, "new_path", lambda _: Path("file/report.html"))
    out, error = evaluated()
    assert "Global accuracy 100.0%" in out and "No report: cannot write" in error


def test_items_anywhere_meet_their_own_truth_and_a_damaged_one_is_named(tmp_path):
    class Drawn(dict):
        labels, classes = dict.__getitem__, CLASSES
        counted_as = MappingProxyType({0: 1})  # the truth has the sky among its buildings

    dataset, seen = Drawn(), []
    for seed, name in enumerate(["b/10.png", "b/9.jpg", "a/deep/10.png", "a/deep/11.png"]):
        drawn, path = Street(seed, 320 + 16 * seed, 180).draw(0.5), tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(drawn.image).save(path)
        dataset[Item(name, path, path)] = np.maximum(drawn.labels, 1)
    path.write_bytes(path.read_bytes()[:999])
    items = [Item("boxes only", tmp_path / "absent.png", None), *dataset]

    def observe(item, truth, labels):
        seen.append((item.name, labels.min() == 1 and np.mean(truth == labels) > 0.8))

    with pytest.raises(InputError, match=f"cannot read {path}"):
        command.evaluate(make_plan(), dataset, items, observe=observe)
    assert seen == [("b/9.jpg", True), ("b/10.png", True), ("a/deep/10.png", True)]
