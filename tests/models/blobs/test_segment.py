import cv2
import numpy as np
import pytest

from scenelabel.models.blobs import sampler, training
from scenelabel.models.blobs.kmeans import KMeans
from scenelabel.models.blobs.model import FILE, BlobModel, blank_model
from scenelabel.models.blobs.patches import HUE
from scenelabel.models.blobs.segment import FREE, View
from scenelabel.models.blobs.weak import first_model, mask, relearn
from scenelabel.models.datasets.instances import Boxed
from scenelabel.models.folder import Manifest, Model
from scenelabel.models.labelclass import LabelClass
from scenelabel.nodes.blobs import BlobSegmenter
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Detections, Frame

THINGS = [4, 1]


def scene(seed):
    """A reddish triangle of class 4 and a bluish cross of class 1, on grey noise."""
    random, labels = np.random.default_rng(seed), np.zeros((72, 120), np.uint8)
    x, y = random.integers(3, 20, 2)
    cv2.fillPoly(labels, [np.array([(x, y + 44), (x + 36, y + 44), (x + 18, y)])], 4)
    x, y = random.integers((62, 3), (78, 30))
    labels[y + 11 : y + 25, x : x + 38] = labels[y : y + 36, x + 12 : x + 26] = 1
    palette = np.array([(120, 120, 120), (50, 80, 190), (0, 0, 0), (0, 0, 0), (200, 70, 50)])
    image = random.normal(palette[labels] + random.normal(0, 6, 3), 8).clip(0, 255)
    boxes = [cv2.boundingRect((labels == thing).view(np.uint8)) for thing in THINGS]
    boxes = np.float32([(x, y, x + width, y + height) for x, y, width, height in boxes])
    return Boxed(image.astype(np.uint8), labels, boxes, np.uint8(THINGS))


def worst_iou(labels, truth):
    return min(
        ((labels == t) & (truth == t)).sum() / ((labels == t) | (truth == t)).sum() for t in THINGS
    )


@pytest.fixture(scope="module")
def model():
    return training.train(map(scene, range(5)), THINGS)


def stage(model, folder, classes=5, **settings):
    model.save(folder / FILE)
    names = [LabelClass(str(index), (0, 0, 0)) for index in range(classes)]
    segmenter = BlobSegmenter(
        BlobSegmenter.Settings(**settings), Model(folder, Manifest(1, names, {}))
    )
    segmenter.warm_up()
    return segmenter


def step(segmenter, image, boxes=(), classes=()):
    found = np.float32(boxes).reshape(-1, 4), np.uint8(classes), np.ones(len(classes), np.float32)
    image = image.view()
    image.flags.writeable = False  # as it comes off the wire
    return segmenter.step(Frame(0, image, None, None), Detections(*found))


def painted(figures, shape):
    labels, masks = np.zeros(shape, np.uint8), figures.masks
    for (x1, y1, x2, y2), thing in zip(figures.windows, figures.detections.classes, strict=True):
        mask, masks = np.split(masks, [(y2 - y1) * (x2 - x1)])
        labels[y1:y2, x1:x2][mask.reshape(y2 - y1, x2 - x1) > 127] = thing
    assert not masks.size
    return labels


@pytest.mark.parametrize("settings", [{}, {"hold": False}, {"start": "patches"}], ids=str)
def test_the_stage_finds_each_figure_and_remembers_nothing(model, tmp_path, settings):
    segmenter, (image, truth, *found) = stage(model, tmp_path, **settings), scene(10)
    found = [] if "start" in settings else found
    figures = step(segmenter, image, *found)
    assert set(figures.detections.classes) == set(THINGS)
    assert worst_iou(painted(figures, truth.shape), truth) > 0.85  # a filled box has under 0.6
    step(segmenter, scene(11).image, *found)
    assert np.array_equal(step(segmenter, image, *found).masks, figures.masks)


def test_free_blobs_mend_a_wrong_class_and_drop_a_false_box(model, tmp_path):
    image, truth, boxes, _ = scene(10)
    boxes = [*(boxes + 3), (100, 0, 118, 3)]
    figures = step(stage(model, tmp_path, hold=False), image, boxes, [1, 4, 4])
    for x1, y1, x2, y2 in figures.windows:  # a tip may be a blob of its own
        assert truth[y1:y2, x1:x2].astype(bool).mean() > 0.25
    assert worst_iou(painted(figures, truth.shape), truth) > 0.85


def test_the_dirichlet_process_gives_birth_to_blobs(model, monkeypatch):
    monkeypatch.setattr(sampler, "SWEEPS", 80)
    image, truth, *_ = scene(10)
    field, nothing = View(image).field(model), np.zeros((36, 60), np.int64)
    start = np.empty((0, 4)), np.empty(0, np.int64), nothing, np.arange(nothing.size)
    posterior = sampler.Chain(field, *start, spares=80).run(FREE._replace(alpha=100), hold=False)
    last = posterior._replace(owners=posterior.owners[-3:], categories=posterior.categories[-3:])
    assert worst_iou(np.array([0, *THINGS])[last.labels(truth.shape)], truth) > 0.8


@pytest.mark.parametrize("settings", [{}, {"hold": False}, {"start": "patches"}], ids=str)
@pytest.mark.parametrize("things", [[], [1, 3]], ids=["no things", "an unseen thing"])
def test_odd_models_boxes_and_frames(tmp_path, things, settings):
    segmenter = stage(training.train([scene(0)], things), tmp_path, **settings)
    boxes = [(0, 0, 900, 900), (3, 3, 3, 3), (2.2, 1.1, 2.4, 7), (0, 0, 900, 900), (-9, -9, -1, -1)]
    for image in (scene(1).image, np.zeros((1, 1, 3), np.uint8), np.zeros((400, 8, 3), np.uint8)):
        for found in ([], [boxes, [1, 3, 2, 1, 1]]):
            figures = step(segmenter, image, *found)
            painted(figures, image.shape[:2])
            assert settings or len(figures.windows) == (5 if found else 0)


@pytest.mark.parametrize("masks", [0, 1])
def test_boxes_become_masks_and_then_a_model(masks, monkeypatch):
    monkeypatch.setattr("scenelabel.models.blobs.patches.HEIGHT", 96)  # reduces the large frame
    scenes = [scene(seed) for seed in range(5)]
    boxed = [(one.image, one.boxes, one.classes) for one in scenes]
    boxed.append((scenes[0].image, np.empty((0, 4)), []))
    boxed.append((scenes[0].image.repeat(6, 0).repeat(6, 1), 6 * scenes[0].boxes, THINGS))
    first = first_model(masked := [scene(9)][:masks], boxed, THINGS)
    model, labels = relearn(first, masked, boxed), [mask(first, *frame) for frame in boxed]
    for found, truth in zip(
        [*labels[:5], labels[6][3::6, 3::6]], [*scenes, scenes[0]], strict=True
    ):
        assert set(np.unique(found)) == {*THINGS, 255}
        assert worst_iou(found, truth.labels) > 0.8
    assert (labels[5] == 255).all()
    view = View(scene(10).image)
    found = view.search(view.field(model)).labels((72, 120))
    assert worst_iou(np.array([0, *THINGS])[found], scene(10).labels) > 0.8


def test_training_is_repeatable_and_needs_a_frame(model):
    again = training.train(map(scene, range(5)), THINGS)
    assert np.array_equal(again.counts, model.counts)
    assert np.array_equal(again.outlines.counts, model.outlines.counts)
    with pytest.raises(InputError, match="at least one frame"):
        training.train([], THINGS)
    with pytest.raises(InputError, match="at least one frame"):
        first_model([], [], THINGS)


def test_a_k_means_model_is_stored_and_its_words_tell_the_classes(tmp_path):
    random, (image, truth, *_) = np.random.default_rng(0), scene(10)
    patches = training.sample_example(scene(0), THINGS, 2000, random)
    vocabulary = KMeans.fit(patches.descriptors, random, [(slice(0, 128), 20), (HUE, 10)])
    model = training.count(vocabulary, patches, THINGS, blank_model(THINGS).outlines)
    model.save(tmp_path / FILE)
    said = View(image).field(BlobModel.load(tmp_path / FILE)).evidence.argmax(2)
    for category, thing in enumerate(THINGS, 1):
        assert (said[truth[1::2, 1::2] == thing] == category).mean() > 0.8
    assert (said[truth[1::2, 1::2] == 0] == 0).mean() > 0.6


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("format", lambda array: array + 1),
        ("components", lambda array: array + 300),
        ("splits", lambda array: array[::-1]),
        ("splits", np.ones_like),
        ("leaves", np.zeros_like),
        ("counts", lambda array: array[1:]),
        ("outline.counts", lambda array: array[:, 1:]),
        ("outline.components", lambda array: array + 400),
        ("outline.splits", np.ones_like),
        ("things", lambda array: array[1:]),
    ],
)
def test_a_damaged_file_is_refused(model, tmp_path, name, change):
    model.save(tmp_path / FILE)
    arrays = dict(np.load(tmp_path / FILE))
    np.savez(tmp_path / FILE, **arrays | {name: change(arrays[name])})
    with pytest.raises(InputError, match="not a usable blob model"):
        BlobModel.load(tmp_path / FILE)


def test_a_file_for_other_classes_is_refused(model, tmp_path):
    with pytest.raises(InputError, match="a class that its model lacks"):
        stage(model, tmp_path, classes=3)
