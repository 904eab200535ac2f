import shutil
from pathlib import Path

import pytest
from msgspec.structs import asdict

from scenelabel.launch.plan import make_plan
from scenelabel.launch.replay.rerun import plan_replay
from scenelabel.models.folder import BUNDLED, OWN_STAGES
from scenelabel.nodes.stages import Worker
from scenelabel.stream.errors import InputError
from scenelabel.stream.recording.reader import Recording

STORED = Path(__file__).parents[2] / "stream/recording/street-format-1.mcap"


@pytest.fixture
def recording():
    with Recording(STORED) as recording:
        yield recording


def rerun(recording, **options):
    return list(plan_replay(recording, **options).choices)[1:-1]


def test_the_first_change_decides_what_runs(recording):
    assert rerun(recording) == []
    assert rerun(recording, outputs=("confidence",)) == ["crf"]
    assert rerun(recording, first="segmenter") == ["segmenter", "crf"]
    settings = {"crf.potts": 1, "detector.threshold": 0.3}
    assert rerun(recording, settings=settings) == ["detector", "segmenter", "crf"]
    recording.header.upstream = False
    assert rerun(recording, settings=settings) == ["unary", "detector", "segmenter", "crf"]


def test_recorded_settings_stay_unless_their_model_goes(recording):
    recording.header.settings["crf"] |= {"potts": 2.5, "of_another_release": 1}
    choices = plan_replay(recording, settings={"segmenter.model": "grabcut"}).choices
    assert choices["segmenter"].settings == {} and choices["crf"].load()[1].potts == 2.5
    choices = plan_replay(recording, settings={"crf.fitted": "top-down"}).choices
    assert "potts" not in choices["crf"].settings


@pytest.mark.parametrize(
    "options",
    [
        {"first": "crf", "settings": {"detector.threshold": 0.3}},
        {"first": "unary", "settings": {"reader.height": 200}},
        {"first": "visualiser", "model": BUNDLED},
        {"first": "crf", "preset": "accurate"},
    ],
)
def test_a_change_that_would_have_no_effect_is_refused(recording, options):
    with pytest.raises(InputError, match="has no effect"):
        plan_replay(recording, **options)


@pytest.mark.parametrize(
    ("node", "table", "name"),
    [
        ("crf", {"ignore": "private.png"}, "crf.ignore"),
        ("detector", {"model": "coco", "file": "private.json"}, "detector.file"),
        ("segmenter", {"forest": "../private.npz"}, "segmenter.forest"),
        ("unary", {"model": "teacher"}, "unary.base"),  # its default is a download
    ],
)
def test_a_recording_cannot_choose_what_is_read(recording, node, table, name):
    recording.header.settings[node] = table
    assert rerun(recording) == []
    with pytest.raises(InputError, match=f"confirm it with --set {name}="):
        plan_replay(recording, first="unary")
    plan = plan_replay(recording, first="unary", settings={name: "mine"})
    assert plan.choices[node].settings[name.partition(".")[2]] == "mine"


def test_a_model_with_only_the_papers_forest_replays(recording, tmp_path):
    for name in ("manifest.json", "paper-forest.npz"):
        shutil.copy(BUNDLED / name, tmp_path)
    recording.header.settings["segmenter"] = {"forest": "paper-forest.npz"}
    assert "segmenter" in rerun(recording, model=tmp_path)


def test_a_recording_cannot_choose_the_model_or_the_outputs(recording):
    recording.header.settings["visualiser"] = {"out": "elsewhere"}
    recording.header.model, recording.header.fingerprint = {"folder": "theirs\x1b[2J"}, ""
    assert plan_replay(recording).choices["visualiser"].settings == {}
    with pytest.raises(InputError, match=r"model in theirs\?\[2J: give it with --model"):
        plan_replay(recording, first="crf")


def test_stages_follow_the_model_that_is_given(recording, tmp_path):
    def stages(**options):
        choices = plan_replay(recording, **options).choices
        return {node: choices[node].model for node in OWN_STAGES}

    usual = stages(model=BUNDLED)
    (tmp_path / "manifest.toml").write_text('format = 1\nfile = "a.onnx"\nclasses = ["a", "b"]')
    assert stages(model=tmp_path) == OWN_STAGES != usual
    assert stages(model=tmp_path, settings={"segmenter.model": "grabcut"})["segmenter"] == "grabcut"
    recording.header.settings |= {node: {"model": name} for node, name in OWN_STAGES.items()}
    assert stages(model=BUNDLED) == usual


def test_a_preset_with_the_recorded_fitted_weights_changes_nothing(recording):
    plan = make_plan("paper")
    for node, choice in plan.choices.items():
        recording.header.settings[node] = {"model": choice.model} | asdict(choice.load()[1])
    recording.header.settings["crf"] = Worker(plan.choices["crf"], plan.model).settings
    assert rerun(recording, preset="paper") == []
    recording.header.settings["crf"]["potts"] += 1
    assert rerun(recording, preset="paper") == ["crf"]
