"""The networks and their training. Imports are late, since the default tests run without torch."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.api import label_image
from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.street import Street
from scenelabel.models.folder import Model, thing_ids
from scenelabel.models.network.centres import decode
from scenelabel.models.network.layout import BASE
from scenelabel.stream.messages import Frame

pytestmark = pytest.mark.integration
THINGS = thing_ids(CLASSES)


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


def test_boxes_stay_on_their_objects_through_augmentation():
    import torch

    from scenelabel.models.network.training.batches import draw
    from scenelabel.models.network.training.examples import Example, Pool

    labels = np.zeros((90, 120), np.uint8)
    labels[20:45, 25:55], labels[80:] = THINGS[1], 3
    boxes = np.float32([[25, 20, 55, 45]])
    example = Example(np.dstack([labels] * 3), labels, boxes, np.uint8([THINGS[1]]))
    torch.manual_seed(0)
    batch = draw(Pool([(1, [example])], len(CLASSES), THINGS, torch.device("cpu")), 12)
    filled = [
        float(target[THINGS[kind], y1:y2, x1:x2].mean())
        for target, found, kinds in zip(batch.targets, batch.boxes, batch.kinds, strict=True)
        for (x1, y1, x2, y2), kind in zip(found.int().tolist(), kinds, strict=True)
        if min(x2 - x1, y2 - y1) > 8
    ]
    assert len(filled) > 8 and np.median(filled) > 0.9


def test_maps_that_minimise_the_loss_decode_to_the_true_boxes():
    import torch

    from scenelabel.models.network.layers import Outputs
    from scenelabel.models.network.training.batches import Batch
    from scenelabel.models.network.training.losses import total

    boxes = torch.tensor([[[10.0, 20, 60, 50], [70, 8, 82, 44], [0, 0, 0, 0]]])
    targets = torch.zeros(1, 3, 64, 96)
    targets[:, 0] = 1
    batch = Batch(torch.empty(0), targets, boxes, torch.tensor([[1, 0, 0]]))
    maps, logits = torch.zeros(1, 6, 8, 12, requires_grad=True), torch.zeros(1, 3, 8, 12)
    optimiser = torch.optim.Adam([maps])
    for rate in np.linspace(0.1, 0, 300):
        optimiser.param_groups[0]["lr"] = float(rate)
        optimiser.zero_grad()
        outputs = Outputs([logits, logits], maps[:, :2], maps[:, 2:])
        total(outputs, batch, torch.tensor([1, 2])).backward()
        optimiser.step()
    found, kinds, _ = decode(maps[0].detach().numpy(), 64, 96, 0.7)
    np.testing.assert_allclose(found[np.argsort(-kinds)], boxes[0, :2], atol=1)


def test_train_makes_a_model_that_labels_and_a_rerun_keeps_it(tmp_path):
    dataset, clips, out = tmp_path / "streets", tmp_path / "clips", tmp_path / "model"
    for folder in (dataset / "train", dataset / "trainannot", clips):
        folder.mkdir(parents=True)
    video = cv2.VideoWriter(str(clips / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 160))
    for number in range(2):
        drawn = Street(number, 160, 160).draw(0)
        Image.fromarray(drawn.image).save(dataset / "train" / f"{number}.png")
        Image.fromarray(drawn.labels).save(dataset / "trainannot" / f"{number}.png")
        video.write(drawn.image)
    video.release()
    script = "import sys; from scenelabel.launch.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "train", dataset, "--clips", clips, "--out", out]
    first, again = (
        subprocess.run([*command, "--time", "0.01"], capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.returncode == 0, first.stderr
    assert first.stdout.count("made") == again.stdout.count("already") == 4
    manifest = (out / "manifest.json").read_text()
    assert "1 frames of clips, model-labelled" in json.loads(manifest)["parts"]["student"]["data"]
    assert str(tmp_path) not in manifest
    assert label_image(drawn.image, model=out).labels.shape == (160, 160)
