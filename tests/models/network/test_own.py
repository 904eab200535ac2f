"""Tiny graphs that name each pixel's brightest channel, in every form that users' graphs take."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from scenelabel.launch.api import Labeller
from scenelabel.launch.plan import make_plan
from scenelabel.models.folder import OWN_STAGES, Model
from scenelabel.models.network.intake import Intake
from scenelabel.models.network.own import OwnNetwork
from scenelabel.models.network.sessions import open_session
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import NAT

FLOAT, HALF, BYTE = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.UINT8
FREE = ("n", 3, "h", "w")
IDS = np.random.default_rng(0).integers(0, 3, (4, 6)).repeat(16, 0).repeat(16, 1)
IMAGE = np.eye(3, dtype=np.uint8)[IDS] * 255
CONSTANTS = {
    "four": np.float32(4),
    "zero": np.array([0]),
    "one": np.array([1]),
    "two": np.array([2]),
    "void": np.array(253),
    "sides": np.array([1, 3, 64, 96]),
    "gains": np.eye(3, dtype=np.float32).reshape(3, 3, 1, 1) * 8,
}
STEPS = {
    "float": ("Cast", [], {"to": FLOAT}),
    "half": ("Cast", [], {"to": HALF}),
    "signed": ("Cast", [], {"to": TensorProto.INT8}),
    "batch": ("Unsqueeze", ["zero"], {}),
    "planar": ("Transpose", [], {"perm": [0, 3, 1, 2]}),
    "packed": ("Transpose", [], {"perm": [0, 2, 3, 1]}),
    "logits": ("Conv", ["gains"], {}),
    "centre": ("Sub", ["four"], {}),
    "pool": ("AveragePool", [], {"kernel_shape": [8, 8], "strides": [8, 8]}),
    "softmax": ("Softmax", [], {"axis": 1}),
    "sigmoid": ("Sigmoid", [], {}),
    "argmax": ("ArgMax", [], {"axis": 1, "keepdims": 0}),
    "green": ("Slice", ["one", "two", "one"], {}),
    "whole": ("GlobalAveragePool", [], {}),
    "fixed": ("Reshape", ["sides"], {}),
    "log": ("Log", [], {}),
    "void": ("Add", ["void"], {}),
}


@pytest.fixture
def model(tmp_path):
    """A folder whose graph is a chain of STEPS. A step marked * is an output, as is the last."""

    def model(steps, lines="range = 1", shape=FREE, kind=FLOAT, classes="rgb", external=False):
        nodes, last, outputs = [], "image", []
        for step in f"{steps}*".split():
            operator, constants, attributes = STEPS[name := step.rstrip("*")]
            nodes.append(helper.make_node(operator, [last, *constants], [name], **attributes))
            outputs += [helper.make_empty_tensor_value_info(name)] * step.endswith("*")
            last = name
        used = {name for node in nodes for name in node.input[1:]}
        for node in nodes:
            node.input[1:] = [f"constant {name}" for name in node.input[1:]]
        weights = [numpy_helper.from_array(CONSTANTS[name], f"constant {name}") for name in used]
        image = helper.make_tensor_value_info("image", kind, shape)
        graph = helper.make_graph(nodes, "net", [image], outputs, weights)
        network = helper.make_model(
            graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]
        )
        onnx.save(
            network,
            tmp_path / "net.onnx",
            save_as_external_data=external,
            location="net.onnx.data",
            size_threshold=0,
        )
        text = f'format = 1\nfile = "net.onnx"\nclasses = {list(classes)}\n{lines}'
        (tmp_path / "manifest.toml").write_text(text)
        return Model.open(tmp_path)

    return model


def costs(model):
    return OwnNetwork(model.file("net.onnx"), model.card, 1).costs(IMAGE)


@pytest.mark.parametrize(
    ("steps", "options", "stride"),
    [
        ("logits centre", {}, 1),
        ("logits centre", {"shape": ("n", "c", "h", "w"), "external": True}, 1),
        ("logits centre", {"shape": (1, 3, 32, 48)}, 2),
        ("logits centre", {"lines": 'range = 1\nsize = "24x16"'}, 4),
        ("logits centre pool", {}, 8),
        ("batch logits centre", {"shape": (3, "h", "w")}, 1),
        ("planar logits centre packed", {"shape": (1, "h", "w", 3)}, 1),
        ("planar logits centre", {"shape": (None, 64, 96, 3)}, 1),
        ("float logits softmax half", {"kind": HALF}, 1),
        ("logits softmax log", {}, 1),
        ("logits softmax packed", {}, 1),
        ("logits centre* argmax", {}, 1),
        ("logits centre* pool* whole", {"lines": 'range = 1\noutput = "pool"'}, 8),
    ],
)
def test_scores_of_any_form_become_the_same_costs(model, steps, options, stride):
    ids = IDS[::stride, ::stride]
    expected = np.stack([8 * NAT * (ids != label) for label in range(3)])
    assert np.array_equal(costs(model(steps, **options)), expected)


@pytest.mark.parametrize(
    ("steps", "options"),
    [
        ("argmax", {}),
        ("argmax signed", {}),
        ("logits* argmax", {"lines": 'range = 1\nvalues = "labels"'}),
        ("argmax float", {"lines": 'range = 1\nvalues = "labels"'}),
        ("float planar argmax", {"lines": "", "kind": BYTE, "shape": (1, 64, 96, 3)}),
        ("logits centre sigmoid", {"lines": 'range = 1\nvalues = "probabilities"'}),
    ],
)
def test_label_maps_and_sigmoids_name_the_class(model, steps, options):
    assert np.array_equal(costs(model(steps, **options)) == 0, np.arange(3)[:, None, None] == IDS)


@pytest.mark.parametrize(("last", "lines"), [("", ""), (" sigmoid", 'values = "probabilities"')])
def test_one_plane_tells_two_classes_apart(model, last, lines):
    found = costs(model("logits centre green" + last, f"range = 1\n{lines}", classes="ab"))
    assert np.array_equal(found, 4 * NAT * np.stack([IDS == 1, IDS != 1]))


def test_a_plane_of_bytes_is_not_taken_for_probabilities(model):
    lines = 'range = 255\nvalues = "probabilities"'
    with pytest.raises(InputError, match="a probability must be a float"):
        costs(model("green", lines, kind=BYTE, classes="ab"))


def test_a_void_id_favours_no_class(model):
    found = costs(model("argmax void", classes=map(str, range(255))))
    assert not found[:, IDS == 2].any() and (found[:, IDS == 1].argmin(0) == 254).all()


@pytest.mark.parametrize("kind", [FLOAT, HALF])
def test_pixels_are_normalised_in_the_network_s_own_order(model, kind):
    lines = 'range = 1\nchannels = "BGR"\nmean = [0.1, 0.2, 0.3]\nstd = [0.5, 0.25, 1]'
    opened = model("float", lines, kind=kind)
    image = np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)
    fed = Intake(open_session(opened.file("net.onnx"), 1), opened.card).feed(image)["image"]
    expected = (image[..., ::-1] / 255 - [0.1, 0.2, 0.3]) / [0.5, 0.25, 1]
    assert np.allclose(fed[0].transpose(1, 2, 0), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("steps", "options", "cause"),
    [
        ("logits", {"classes": "abcd"}, "gives 3 scores a pixel, but manifest.toml lists 4"),
        ("logits packed", {"classes": "ab"}, "gives 3 scores a pixel"),
        ("logits* argmax", {"classes": "abcd"}, r"logits \[1, 3, 192, 256\], argmax"),
        ("argmax", {"classes": "ab"}, "gives the class id 2, but manifest.toml lists 2"),
        ("argmax float", {}, 'add values = "labels"'),
        ("logits* pool", {}, 'as in output = "logits"'),
        ("logits", {"lines": 'range = 1\noutput = "out"'}, "no output 'out', only logits"),
        ("whole", {}, r"no map of classes, only whole \[1, 3, 1, 1\]"),
        ("sigmoid", {}, "say which with values"),
        ("softmax", {"lines": 'range = 1\nvalues = "logits"'}, "gives probabilities, but"),
        ("centre", {"lines": 'range = 1\nvalues = "probabilities"'}, "gives logits, but"),
        ("centre log", {}, "NaN"),
        ("logits", {"lines": ""}, "range = 1 or 255"),
        ("float", {"kind": BYTE}, "takes bytes as they are"),
        ("float", {"kind": TensorProto.INT64}, "float32, float16 or uint8"),
        ("float", {"shape": (1, 1, 64, 96)}, "one colour image"),
        ("float", {"shape": (8, 3, 64, 96)}, "one colour image"),
        ("float", {"shape": (1, 3)}, "one colour image"),
        ("float", {"shape": (1, 3, 9000, 9000)}, "sides must be from"),
        ("fixed", {}, "fails at 256x192, and may need a size"),
        ("float", {"shape": (1, 3, 64, 96), "lines": 'range = 1\nsize = "64x96"'}, "takes 96x64"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused_in_one_line(model, steps, options, cause):
    with pytest.raises(InputError, match=cause) as caught:
        costs(model(steps, **options))
    assert "\n" not in str(caught.value) and ".cc:" not in str(caught.value)


def test_missing_external_data_is_named(model):
    opened = model("logits", external=True)
    (opened.folder / "net.onnx.data").unlink()
    with pytest.raises(InputError, match=r"net\.onnx\.data"):
        costs(opened)


def test_the_plan_suits_the_network(model, tmp_path):
    def height(opened, **options):
        return make_plan(model=opened.folder, **options).choices["reader"].load()[1].height

    assert height(model("logits", shape=(1, 3, 224, 224))) == height(model("logits")) == 360
    assert height(model("logits", 'range = 1\nsize = "4096x2048"')) == 1080
    large = model("logits", shape=(1, 3, 512, 1024))
    assert (height(large), height(large, settings={"reader.height": 240})) == (512, 240)
    (tmp_path / "p.toml").write_text('[unary]\nthreads = 2\n[detector]\nmodel = "coco"')
    choices = make_plan(tmp_path / "p.toml", tmp_path).choices
    assert {node: choices[node].model for node in OWN_STAGES} == OWN_STAGES | {"detector": "coco"}
    assert choices["unary"].settings == {"threads": 2}
    with pytest.raises(InputError, match=r"net\.onnx runs on .* CPU build: drop --device cuda"):
        make_plan(model=tmp_path, settings={"unary.device": "cuda"})


@pytest.mark.parametrize("steps", ["logits centre", "logits centre pool", "argmax"])
def test_a_moving_thing_is_labelled_boxed_and_tracked(model, steps):
    folder = model(steps, 'range = 1\nthings = ["b"]').folder
    labeller = Labeller(model=folder / "net.onnx", settings={"reader.height": 128})
    ground = np.random.default_rng(0).integers(0, 60, (16, 24, 3), np.uint8)
    for step in range(3):
        image, left = ground.repeat(8, 0).repeat(8, 1), 32 + 8 * step
        truth = np.zeros((128, 192), np.uint8)
        truth[:32], truth[64:96, left : left + 48] = 1, 2
        result = labeller.push(image + 180 * np.eye(3, dtype=np.uint8)[truth], step / 30)
        (thing,) = result.objects
        assert np.mean(result.labels == truth) > 0.98
        assert (thing.track, thing.name) == (1, "b")
        assert thing.box == pytest.approx((left, 64, left + 48, 96), abs=2)
        assert np.mean(thing.mask == (truth == 2)) > 0.98
