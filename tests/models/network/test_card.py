import pytest

from scenelabel.models.folder import Model
from scenelabel.stream.errors import InputError

GOOD = """format = 1
file = "net.onnx"
classes = ["road", "Car", "straße"]
range = 1
mean = [0.485, 0.456, 0.406]
std = 0.25
size = "1024x512"
[colours]
road = "#804080"
"straße" = [1, 2, 3]
"""


def opened(folder, text, **how):
    (folder / "manifest.toml").write_text(text, **{"encoding": "utf-8"} | how)
    return Model.open(folder)


def test_classes_get_colours_and_the_usual_things(tmp_path):
    model = opened(tmp_path, GOOD)
    assert [one.colour for one in model.classes[::2]] == [(128, 64, 128), (1, 2, 3)]
    assert (model.things, model.card.shape) == ([1], (1024, 512))
    assert opened(tmp_path, 'things = ["road"]\n' + GOOD).things == [0]
    assert opened(tmp_path, "things = []\n" + GOOD).things == []
    many = f'format = 1\nfile = "a"\nclasses = {list(map(str, range(255)))}'
    assert len({one.colour for one in opened(tmp_path, many).classes}) == 255


def test_a_manifest_saved_by_notepad_is_the_same(tmp_path):
    assert opened(tmp_path, GOOD) == opened(tmp_path, GOOD, encoding="utf-8-sig", newline="\r\n")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ("format = 1", "", "has no format"),
        ("[colours]", "[colors]", "unknown key 'colors': did you mean 'colours'"),
        ("range = 1", "scale = 1", "unknown key 'scale': choose from"),
        ("range = 1", "range = 0.00392", "1 or 255"),
        ("range = 1", "range = 255", "goes with range = 1"),
        ("0.485", "123.7", "goes with range = 255"),
        ("0.485, ", "", "mean: Expected array of length 3"),
        ("0.25", "0", "std above 0"),
        ("0.25", "nan", "finite"),
        ("0.25", "0,25", "line 6"),
        ("1024x512", "1024", "size is like"),
        ("1024x512", "99999x512", "size is like"),
        ("range = 1", 'things = ["car"]', "unknown thing 'car': did you mean 'Car'"),
        ("range = 1", 'channels = "GBR"', "unknown channels"),
        ('"Car"', '"road"', "two classes are named 'road'"),
        ('"Car"', '" "', "class 1 has no name"),
        ("road = ", "mean = ", r"unknown class under \[colours\] 'mean'"),
        ("[1, 2, 3]", "[1, 2, 300]", "the colour of 'straße'"),
        ('"Car"', '"Car\\n"', "has a control character"),
        ("#804080", "purple", "the colour of 'road'"),
        ("net.onnx", "../net.onnx", "in the same folder"),
        ('file = "net.onnx"', "", "missing required field file"),
    ],
)
def test_a_slip_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=rf"manifest\.toml: .*{cause}"):
        opened(tmp_path, GOOD.replace(old, new))


def test_a_network_is_opened_only_with_its_own_manifest(tmp_path):
    for name in ("net.onnx", "other.onnx"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=r"other\.onnx needs a manifest\.toml"):
        Model.open(tmp_path / "other.onnx")
    model = opened(tmp_path, GOOD)
    assert Model.open(tmp_path / "net.onnx") == Model.open(tmp_path / "manifest.toml") == model
    with pytest.raises(InputError, match=r"other\.onnx names it"):
        Model.open(tmp_path / "other.onnx")
    (tmp_path / "manifest.json").touch()
    with pytest.raises(InputError, match="holds both"):
        Model.open(tmp_path)


def test_well_known_classes_get_the_bundled_colours_once(tmp_path):
    names = '["Person", "vegetation", "truck", "car", "rider", "cyclist"]'
    ours = opened(tmp_path, f'format = 1\nfile = "net.onnx"\nclasses = {names}').classes
    usual = {one.colour: one.name for one in Model.open().classes}
    expected = ["pedestrian", "tree", None, "car", None, "bicyclist"]
    assert [usual.get(one.colour) for one in ours] == expected
