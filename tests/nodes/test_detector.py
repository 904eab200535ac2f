import json

import cv2
import numpy as np
import pytest

from scenelabel.models.boxes import overlaps
from scenelabel.models.datasets.instances import Boxed
from scenelabel.models.folder import Model
from scenelabel.models.hog import training as hog
from scenelabel.models.hough import mining as hough
from scenelabel.nodes.detector import CocoDetector, HogDetector, HoughDetector
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Frame, Picture

SIGN = 6  # not a thing in the manifest
KINDS = {"hog.npz": (hog, HogDetector), "hough-detector.npz": (hough, HoughDetector)}
UNSURE = np.zeros((11, 6, 4), np.uint8)


def scene(seed):
    """A ringed disc among blots."""
    random = np.random.default_rng(seed)
    image = cv2.resize(random.integers(0, 256, (24, 12, 3), np.uint8), (120, 240))
    labels = np.zeros((240, 120), np.uint8)
    centre, radius = random.integers([30, 110], [90, 130]).tolist(), int(random.integers(18, 24))
    cv2.circle(labels, centre, radius, SIGN, -1)
    cv2.circle(image, centre, radius, (200, 0, 0), -1)
    cv2.circle(image, centre, radius * 2 // 3, (255, 255, 255), -1)
    return Boxed.of(image, labels, [SIGN])


@pytest.fixture(scope="module", params=KINDS)
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / request.param
    KINDS[path.name][0].train(map(scene, range(18)), [SIGN, 9]).save(path)
    return path


def stage(path, **settings):
    kind = KINDS[path.name][1]
    return kind(kind.Settings(**settings), Model(path.parent, Model.open().manifest))


@pytest.mark.parametrize("zoom", [1, 1.5])
def test_the_best_box_is_the_object_at_any_working_size(path, zoom):
    detector = stage(path)
    for image, _, truth, _ in map(scene, range(100, 104)):
        frame = Frame(0, cv2.resize(image, None, fx=zoom, fy=zoom), None, None)
        found = detector.step(frame, UNSURE)
        assert overlaps(found.boxes, np.float32(truth * zoom))[0, 0] > 0.6
        assert found.classes[0] == SIGN and 0.5 < found.scores[0] <= 1
        assert (found.scores[1:] < 0.5).all()


def test_the_unary_raises_or_lowers_a_score(path):
    image, labels, _, _ = scene(100)
    agreeing = np.uint8(255) * (labels != np.arange(11)[:, None, None])
    high, unsure, low = (
        stage(path, threshold=1e-4).step(Frame(0, image, None, None), costs).scores[0]
        for costs in (agreeing, UNSURE, np.roll(agreeing, 1, 0))
    )
    assert high > unsure > low


@pytest.mark.parametrize("shape", [(32, 256), (256, 32)])
def test_boxes_stay_inside_a_frame_of_any_shape(path, shape):
    detector = stage(path, threshold=1e-9)
    detector.warm_up()
    image = cv2.resize(scene(100).image, shape[::-1])
    found = detector.step(Frame(0, image, None, None), UNSURE)
    assert (found.boxes >= 0).all() and (found.boxes[:, 2:] <= shape[::-1]).all()
    assert (np.diff(found.scores) <= 0).all()


def test_the_seed_decides_the_detector(path):
    again = KINDS[path.name][0].train(map(scene, range(18)), [SIGN, 9])
    with np.load(path) as saved:
        for name, array in again.search.arrays().items():
            assert np.array_equal(saved[name], array)


def test_a_damaged_file_is_refused(path, tmp_path):
    with np.load(path) as saved:
        arrays = dict(saved)
    for name, array in arrays.items():
        broken = array * np.nan if array.dtype.kind == "f" else array[..., None]
        np.savez(tmp_path / path.name, **arrays | {name: broken})
        with pytest.raises(InputError, match="is not a usable"):
            stage(tmp_path / path.name)


def test_too_few_frames_are_refused_and_a_class_with_no_object_is_left_out():
    with pytest.raises(InputError, match="at least 6 frames"):
        hog.train(map(scene, range(2)), [SIGN])
    assert not hog.train(map(scene, range(6)), [9]).places


def test_a_class_too_thin_for_a_forest_is_not_detected():
    image, labels = scene(0).image, np.zeros((240, 120), np.uint8)
    labels[100:160, 20:23] = SIGN
    poles = [Boxed(image, labels, np.float32([[20, 100, 23, 160]]), np.uint8([SIGN]))] * 6
    assert not len(hough.train(poles, [SIGN]).detect(image, UNSURE, 1e-9).boxes)


def test_coco_boxes_reach_their_own_frame(tmp_path):
    file = tmp_path / "boxes.json"
    file.write_text(json.dumps([{"image_id": 3, "category_id": 1, "bbox": [8, 4, 8, 4]}]))
    detector = CocoDetector(CocoDetector.Settings(str(file)), Model.open())
    frame = Frame(0, np.zeros((8, 16, 3), np.uint8), None, None)
    assert not len(detector.step(Picture(2, 0, 1, "000002", 32, 16, None), frame).boxes)
    with pytest.raises(InputError, match="matches no frame"):
        detector.close()
    found = detector.step(Picture(3, 0, 1, "000003", 32, 16, None), frame)
    assert (found.boxes.tolist(), found.classes.tolist()) == ([[4, 2, 8, 4]], [9])
    detector.close()
    with pytest.raises(InputError, match=r"set detector\.file"):
        CocoDetector(CocoDetector.Settings(), Model.open())
