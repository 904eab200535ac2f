from argparse import ArgumentParser

import pytest

from scenelabel.launch import options
from scenelabel.launch.plan import PRESETS, make_plan
from scenelabel.nodes.graph import GRAPH
from scenelabel.stream.errors import InputError


@pytest.mark.parametrize("preset", [path.stem for path in PRESETS.glob("*.toml")])
def test_bundled_presets_fill_every_node(preset):
    assert list(make_plan(preset).choices) == list(GRAPH)


def test_settings_override_a_file_as_notepad_saves_it(tmp_path):
    preset = tmp_path / "mine.toml"
    preset.write_bytes(b'\xef\xbb\xbf[unary]\r\nmodel = "teacher"\r\n[crf]\r\na = 1\r\nb = 2\r\n')
    choices = make_plan(preset, settings={"crf.b": 3, "crf.c.d": 4}).choices
    assert choices["unary"].model == "teacher"
    assert choices["crf"].model == "expansion"
    assert choices["crf"].settings == {"a": 1, "b": 3, "c": {"d": 4}}


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        ("[crf", {}, "not TOML"),
        ("format = 2", {}, "format 2"),
        ("weight = 2", {}, "under a node"),
        ("[cfr]", {}, "no node 'cfr'"),
        ("", {"weight": 1}, "node.key"),
        ("", {"unary.model": "oracle"}, "choose from network"),
        ("", {"visualiser.out": "elsewhere"}, "--out"),
        ("[crf]\na = 1", {"crf.a.b": 1}, "single value"),
    ],
)
def test_a_bad_plan_names_its_cause(tmp_path, text, settings, cause):
    preset = tmp_path / "bad.toml"
    preset.write_text(text)
    with pytest.raises(InputError, match=cause):
        make_plan(preset, settings=settings)


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(InputError, match=r"accurate, .*realtime"):
        make_plan("fast")


@pytest.mark.parametrize(("segmenter", "device"), [("hough", "cuda"), ("blobs", None)])
@pytest.mark.parametrize("by", ["--set", "--preset"])
def test_cuda_moves_the_segmenter_only_if_it_has_gpu_kernels(segmenter, device, by, tmp_path):
    (preset := tmp_path / "own.toml").write_text(f'format = 1\nsegmenter.model = "{segmenter}"')
    options.add_model_options(parser := ArgumentParser())
    words = ["--device", "cuda", by, f"segmenter.model={segmenter}" if by == "--set" else preset]
    choices = options.plan_from(parser.parse_args(map(str, words))).choices
    assert choices["unary"].load()[1].device == "cuda"
    assert getattr(choices["segmenter"].load()[1], "device", None) == device
