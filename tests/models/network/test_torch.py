"""The networks and their training. Imports are late, since the default tests run without torch."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.api import label_image
from scenelabel.launch.cli import main
from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import BUNDLED, Model
from scenelabel.models.labelclass import thing_ids
from scenelabel.models.network.centres import decode
from scenelabel.models.network.layout import BASE
from scenelabel.stream.messages import Frame

pytestmark = pytest.mark.integration
THINGS = thing_ids(CLASSES)


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    """`--time 0.01` is let through. Every part then does its least, whatever the machine's load."""
    monkeypatch.setattr("scenelabel.launch.train.budget.Budget.refuse_short", lambda *_: None)
    monkeypatch.setattr("scenelabel.models.network.training.pool.READING", np.inf)


def test_the_backbone_starts_as_transformers_own():
    import torch
    from transformers import Dinov2Model

    from scenelabel.models.network.dinov2 import WIDTH, Dinov2

    image = torch.randn(1, 3, 70, 98, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        theirs = Dinov2Model.from_pretrained(BASE)(image, output_hidden_states=True).hidden_states
        ours = Dinov2(BASE)(image)[0, -WIDTH:].flatten(1).T
    expected = torch.nn.functional.layer_norm(theirs[-1][0, 1:], (WIDTH,))
    torch.testing.assert_close(ours, expected, atol=1e-3, rtol=0)


def test_the_bundled_graphs_agree_with_the_bundled_student():
    from scenelabel.models.network.eager import TorchNetwork
    from scenelabel.models.network.realtime import OnnxNetwork
    from scenelabel.models.network.student import Student

    model, frame = Model.open(), Frame(0, Street(3, 600, 360).draw(1).image, None, None)
    exact = TorchNetwork(Student(len(CLASSES), len(THINGS)), model.file("student.npz"), "cpu", 1)
    costs, centres = exact.step(frame)
    quick_costs, quick_centres = OnnxNetwork(model, 1, 0, 0).step(frame)
    assert np.mean(costs.argmin(0) == quick_costs.argmin(0)) > 0.97
    assert (
        abs(len(decode(centres, 360, 600, 0.6)[0]) - len(decode(quick_centres, 360, 600, 0.6)[0]))
        <= 2
    )


def test_the_accurate_preset_labels_a_street():
    drawn = Street(3, 480, 360).draw(1)
    result = label_image(drawn.image, preset="accurate")
    assert np.mean(result.labels == drawn.labels) > 0.9
    assert any(found.name == "car" for found in result.objects)


def test_known_classes_keep_their_rows():
    import torch

    from scenelabel.models.network.layers import load_weights
    from scenelabel.models.network.student import Student
    from scenelabel.models.network.training.adapting import inherit

    old, new = Student(len(CLASSES), len(THINGS)).eval(), Student(4, 2).eval()
    load_weights(old, Model.open().file("student.npz"))
    inherit(new, old, {0: 3, 3: 9}, {1: 1})
    pixels = torch.tensor(Street(3, 96, 64).draw(1).image).permute(2, 0, 1)[None].float()
    before, after = old(pixels), new(pixels)
    torch.testing.assert_close(after.logits[0][:, [0, 3]], before.logits[0][:, [3, 9]])
    torch.testing.assert_close(after.scores[:, 1], before.scores[:, 1])


def test_outside_boxes_only_the_boxed_classes_are_ruled_out():
    import torch

    from scenelabel.models.network.layers import Outputs
    from scenelabel.models.network.training.batches import Batch
    from scenelabel.models.network.training.examples import targets_of
    from scenelabel.models.network.training.losses import Task, total

    def slopes(partial):
        targets = torch.tensor(targets_of(np.full((16, 24), 255, np.uint8), partial))[None]
        batch = Batch(torch.empty(0), targets, torch.zeros(1, 1, 4), torch.zeros(1, 1).long())
        logits = torch.zeros(1, 4, 1, 1, requires_grad=True)
        scores = torch.zeros(1, 2, 2, 3, requires_grad=True)
        task = Task(torch.tensor([2, 3]), torch.tensor([False, False, False, True]))
        total(Outputs([logits, logits], scores, torch.zeros(1, 4, 2, 3)), batch, task).backward()
        return logits.grad.flatten().tolist(), scores.grad.sum((0, 2, 3)).tolist()

    (*others, boxed), (unboxed_thing, boxed_thing) = slopes(partial=True)
    assert boxed > 0 and others == pytest.approx([-boxed / 3] * 3)
    assert boxed_thing > 0 == unboxed_thing
    assert slopes(partial=False)[0] == [0] * 4


def test_maps_that_minimise_the_loss_decode_to_the_true_boxes():
    import torch

    from scenelabel.models.network.layers import Outputs
    from scenelabel.models.network.training.batches import Batch
    from scenelabel.models.network.training.losses import Task, total

    boxes = torch.tensor([[[10.0, 20, 60, 50], [70, 8, 82, 44], [0, 0, 0, 0]]])
    targets = torch.tensor([0, 0, 255, 0], dtype=torch.uint8).expand(1, 64, 96, 4)
    task = Task(torch.tensor([1, 2]), torch.zeros(3, dtype=torch.bool))
    batch = Batch(torch.empty(0), targets, boxes, torch.tensor([[1, 0, 0]]))
    maps, logits = torch.zeros(1, 6, 8, 12, requires_grad=True), torch.zeros(1, 3, 8, 12)
    optimiser = torch.optim.Adam([maps])
    for rate in np.linspace(0.1, 0, 300):
        optimiser.param_groups[0]["lr"] = float(rate)
        optimiser.zero_grad()
        outputs = Outputs([logits, logits], maps[:, :2], maps[:, 2:])
        total(outputs, batch, task).backward()
        optimiser.step()
    found, kinds, _ = decode(maps[0].detach().numpy(), 64, 96, 0.7)
    np.testing.assert_allclose(found[np.argsort(-kinds)], boxes[0, :2], atol=1)


def test_training_makes_its_tensors_on_the_device_of_its_input(monkeypatch):
    """With no GPU at hand, the default device is made another: a tensor made there would fail."""
    import torch

    from scenelabel.models.deadline import NEVER
    from scenelabel.models.network.student import Student
    from scenelabel.models.network.teacher import Teacher
    from scenelabel.models.network.training import adapting, dreams, fitting, losses, teaching
    from scenelabel.models.network.training.batches import stacked
    from scenelabel.models.network.training.crops import Crop
    from scenelabel.models.network.training.examples import targets_of

    drawn = Street(3, 64, 48).draw(1)
    crop = Crop(drawn.image, targets_of(drawn.labels, True), drawn.boxes, drawn.classes)
    batch = stacked([crop, crop], THINGS, torch.device("cpu"))
    task = losses.Task(torch.tensor(THINGS), torch.arange(len(CLASSES)) == THINGS[0])
    shape = len(CLASSES), len(THINGS)
    student = Student(*shape)
    monkeypatch.setattr(dreams, "STEPS", 1)
    for network in (student, Teacher(*shape, BASE)):
        with torch.device("meta"):
            adapting.fit_new_rows(network, iter([batch]), [0], NEVER)
            learner = fitting.Learner(network.train(), task, fitting.Rates(1e-3, 1e-3, 1))
            assert learner.step(batch, 0).isfinite()
            dreams.undisputed(network.eval(), {8: 8}, iter([batch]), NEVER)
            rehearsal = dreams.Rehearsal(network, {8: 8}, {0: 0}, [10], iter([batch]), NEVER)
            assert rehearsal.loss(network.train()).isfinite()
    with torch.device("meta"):
        assert np.isfinite(teaching.mean_logits(student.eval(), drawn.image, False)).all()


@pytest.mark.parametrize(
    ("was", "now", "held"), [(8, 8, [3, 8]), (8, 255, [3, 8]), (8, 12, [3]), (3, 8, [])]
)
def test_a_class_is_not_held_where_the_frames_give_it_another_meaning(was, now, held):
    import torch

    from scenelabel.models.deadline import NEVER
    from scenelabel.models.network.layers import load_weights
    from scenelabel.models.network.student import Student
    from scenelabel.models.network.training.batches import stacked
    from scenelabel.models.network.training.crops import Crop
    from scenelabel.models.network.training.dreams import undisputed
    from scenelabel.models.network.training.examples import NO_BOXES, targets_of

    load_weights(old := Student(len(CLASSES), len(THINGS)).eval(), Model.open().file("student.npz"))
    drawn = Street(3, 480, 360).draw(1)
    targets = targets_of(np.where(drawn.labels == was, now, drawn.labels), False)
    batch = stacked([Crop(drawn.image, targets, *NO_BOXES)], [1], torch.device("cpu"))
    assert list(undisputed(old, {3: 3, 8: 8}, iter([batch]), NEVER)) == held


def test_a_missing_base_is_refused_before_anything_is_written(tmp_path, capsys):
    streets(tmp_path / "streets")
    words = "train", tmp_path / "streets", "--preset", "accurate", "--out", tmp_path / "model"
    assert main([*map(str, words), "--base", str(tmp_path)]) == 2
    assert "DINOv2" in capsys.readouterr().err and not (tmp_path / "model").exists()


def streets(root):
    """Drawn streets in which only the sky, the road and cars have classes of their own."""
    for folder in ("images", "masks"):
        (root / folder).mkdir(parents=True)
    rows = "id,name,r,g,b", "0,rest,9,9,9", "1,car,0,0,255", "2,road,99,0,99", "3,sky,0,99,199"
    (root / "classes.csv").write_text("\n".join(rows))
    ids = np.uint8([3, 0, 0, 2, 0, 0, 0, 0, 1, 0, 0])
    for number in range(2):
        drawn = Street(number, 160, 160).draw(0)
        Image.fromarray(drawn.image).save(root / f"images/{number}.png")
        Image.fromarray(ids[drawn.labels]).save(root / f"masks/{number}.png")
    return drawn.image


def test_from_scratch_takes_any_classes_and_clips(tmp_path, monkeypatch):
    monkeypatch.setattr("scenelabel.models.recipes.scratch.CROP", (96, 64))
    monkeypatch.setattr("scenelabel.models.network.training.proposals.SIDE", 160)
    monkeypatch.setattr("scenelabel.models.network.training.examples.WORKING_SIDE", 96)
    image, clips, out = streets(tmp_path / "streets"), tmp_path / "clips", tmp_path / "model"
    clips.mkdir()
    video = cv2.VideoWriter(str(clips / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 160))
    video.write(image)
    video.release()
    words = "train", tmp_path / "streets", "--from-scratch", "--clips", clips, "--out", out
    assert main([*map(str, words), "--things", "car", "--time", "0.01"]) == 0
    manifest = (out / "manifest.json").read_text()
    assert "1 frames of clips, model-labelled" in json.loads(manifest)["parts"]["student"]["data"]
    assert str(tmp_path) not in manifest
    assert label_image(image, model=out).labels.shape == (160, 160)


def test_a_models_own_class_that_no_frame_shows_is_not_forgotten(tmp_path, monkeypatch):
    """Its cars are renamed, and the new frames are of such streets with the cars painted out."""
    from scenelabel.models.network.training.fitting import Learner

    start = shutil.copytree(
        BUNDLED, tmp_path / "start", ignore=shutil.ignore_patterns("t*", "*.onnx")
    )
    manifest = start / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"car"', '"wagon"'))
    for folder in ("images", "masks"):
        (tmp_path / "data" / folder).mkdir(parents=True)
    (tmp_path / "data/classes.csv").write_text("name,thing\nrest,no\nwagon,yes\nroad,no")
    for number in range(2):
        drawn = Street(number, 480, 360).draw(0)
        drawn.image[cv2.dilate((drawn.labels == 8).view(np.uint8), np.ones((15, 15))) > 0] = 90
        Image.fromarray(drawn.image).save(tmp_path / f"data/images/{number}.png")
        Image.fromarray(np.uint8(2) * (drawn.labels == 3)).save(
            tmp_path / f"data/masks/{number}.png"
        )

    def steps(learner, crops, *_):
        for number in range(40):
            Learner.step(learner, next(crops), number / 40)

    monkeypatch.setattr("scenelabel.models.recipes.tuning.fit", steps)
    monkeypatch.setattr("scenelabel.models.recipes.tuning.CROP", (160, 128))
    words = "train", tmp_path / "data", "--from", start, "--out", tmp_path / "model"
    assert main([*map(str, words), "--time", "0.01"]) == 0
    drawn = Street(3, 480, 360).draw(1)
    found, cars = label_image(drawn.image, model=tmp_path / "model").labels == 1, drawn.labels == 8
    assert np.sum(found & cars) > 0.4 * np.sum(found | cars)  # unrehearsed, it finds none


def test_the_accurate_preset_is_tuned(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("scenelabel.models.recipes.tuning.CROP", (160, 160))
    streets(tmp_path / "streets")
    words = "train", tmp_path / "streets", "--preset", "accurate", "--out", tmp_path / "model"
    assert main([*map(str, words), "--things", "car", "--time", "0.01"]) == 0
    printed, told = capsys.readouterr()
    assert float(printed.split("Global accuracy ")[1].split("%")[0]) > 85
    assert "teacher stopped at step 1: it needs more --time" in told
