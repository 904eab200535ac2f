import numpy as np
import pytest
from PIL import Image

from scenelabel.models.crf.fitted import FILE, save_fitted
from scenelabel.models.crf.labelling import Weights
from scenelabel.models.crf.objects import NO_FIGURES
from scenelabel.models.folder import Manifest, Model
from scenelabel.models.labelclass import LabelClass
from scenelabel.nodes.crf import Crf
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import UNLABELLED, Detections, Figures, Frame, Unary


def messages(height=32, width=48):
    """Class 1 everywhere, with an object at the top and one at the bottom, all read-only."""
    costs = np.full((2, height // 4, width // 4), 40, np.uint8)
    costs[1] = 0
    windows = np.int32([[0, 0, 8, 8], [8, height - 8, 16, height]])
    image, masks = np.zeros((height, width, 3), np.uint8), np.full(128, 255, np.uint8)
    detections = Detections(np.float32(windows), np.uint8([1, 1]), np.float32([0.9, 0.8]))
    for array in costs, windows, image, masks:
        array.flags.writeable = False
    return Frame(0, image, None, None), Unary(costs, None), Figures(detections, windows, masks)


def stage(**settings):
    return Crf(Crf.Settings(**settings), Model.open())


def test_a_scene_has_labels_objects_and_confidence_on_request():
    crf = stage(confidence=True)
    crf.warm_up()
    scene = crf.step(*messages())
    assert (scene.labels == 1).all() and scene.labels.shape == (32, 48)
    assert np.bincount(scene.instances.ravel())[1:].tolist() == [64, 64]
    assert len(set(scene.tracks)) == 2 and scene.tracks.dtype == np.int64
    assert (scene.confidence == round(255 / (1 + np.exp(-40 / 16)))).all()
    assert stage().step(*messages()).confidence is None


BOTTOM = np.tile(np.arange(100)[:, None] >= 75, (1, 70))


def painted(ground, paint, dtype=np.uint8):
    return Image.fromarray(np.array([ground, paint], dtype)[BOTTOM.astype(int)])


def with_palette():
    image = painted(1, 0)
    image.putpalette([128, 0, 0, 0, 0, 0])
    return image


MASKS = {
    "ones.png": lambda: painted(0, 1),
    "bits.png": lambda: Image.fromarray(BOTTOM),
    "deep.png": lambda: painted(0, 256, np.uint16),
    "palette.png": with_palette,
    "blue.bmp": lambda: painted((0, 0, 0), (0, 0, 1)),
    "lossy.jpg": lambda: painted((0, 0, 0), (255, 0, 0)),
    "opaque.png": lambda: painted((0, 0, 0, 255), (255, 255, 255, 255)),
    "clear_white.png": lambda: painted((255, 255, 255, 0), (255, 0, 0, 100)),
    "black_paint.png": lambda: painted((0, 0), (0, 255)),
}


@pytest.mark.parametrize("name", MASKS)
def test_an_ignored_region_is_unlabelled_and_holds_no_object(tmp_path, name):
    MASKS[name]().save(tmp_path / name)
    crf = stage(ignore=str(tmp_path / name), confidence=True)
    for height, width in (32, 48), (40, 24):
        scene = crf.step(*messages(height, width))
        edge = height * 3 // 4
        assert (scene.labels[:edge] == 1).all() and (scene.labels[edge:] == UNLABELLED).all()
        assert not scene.instances[edge:].any() and not scene.confidence[edge:].any()
        assert scene.objects.boxes.tolist() == [[0, 0, 8, 8]]


def test_a_black_mask_ignores_nothing(tmp_path):
    painted(0, 0).save(tmp_path / "black.png")
    assert (stage(ignore=str(tmp_path / "black.png")).step(*messages()).labels == 1).all()


def test_a_bad_mask_is_refused_at_start_up(tmp_path):
    painted(0, 255).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:60])
    (tmp_path / "text.png").write_text("no image")
    (tmp_path / "folder.png").mkdir()
    for name in "cut.png", "text.png", "folder.png", "missing.png":
        with pytest.raises(InputError, match=name):
            stage(ignore=str(tmp_path / name))


def test_given_weights_win_over_fitted_ones_even_at_their_defaults(tmp_path):
    save_fitted(tmp_path / FILE, {"grabcut": Weights(potts=2, segments=3, thing_bias=15)})
    classes = [LabelClass("ground", (0, 0, 0)), LabelClass("thing", (9, 9, 9), thing=True)]
    model = Model(tmp_path, Manifest(1, classes, {}))
    crf = Crf(Crf.Settings(fitted="grabcut", potts=Weights().potts), model)
    assert (crf.settings.potts, crf.settings.segments) == (Weights().potts, 3)
    assert not crf.step(*messages()).labels.any()
    assert Crf(Crf.Settings(fitted="grabcut", thing_bias=0), model).step(*messages()).labels.all()


def test_mean_shift_segments_reach_further_than_blocks():
    frame, _, _ = messages()
    costs = np.zeros((2, 32, 48), np.uint8)
    costs[1] = 40
    costs[:, 8:24, 8:24] = np.uint8([4, 0])[:, None, None]
    sizes = [
        stage(potts=0, segments=4, segmentation=kind)
        .step(frame, Unary(costs, None), NO_FIGURES)
        .labels.sum()
        for kind in ("blocks", "meanshift")
    ]
    assert sizes == [256, 0]
