import numpy as np
import pytest

from scenelabel.models.crf.expansion import minimise
from scenelabel.models.crf.fitted import load_fitted, save_fitted
from scenelabel.models.crf.fitting import Sample, climb, fit_rows
from scenelabel.models.crf.labelling import Weights, build_energy
from scenelabel.models.labelclass import LabelClass
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Detections, Figures, Frame, Unary


def test_the_bias_is_a_cost_on_things_that_saturates():
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (6, 9, 3), np.uint8)
    costs = random.integers(0, 256, (4, 6, 9), np.uint8)
    costs.flags.writeable = False
    energy = build_energy(image, costs, Weights(potts=0, segments=0, thing_bias=5), things=[1, 3])
    expected = np.minimum(costs + np.array([0, 80, 0, 80])[:, None, None], 255)
    assert (energy.evidence.wide == expected).all()
    assert (minimise(energy) == expected.argmin(0)).all()


def test_climbing_finds_a_peak_and_leaves_a_term_off():
    def score(weights):
        return -abs(weights.potts - 4) - abs(weights.thing_bias - 1) + weights.objects

    start = Weights(potts=0.25, segments=0, objects=0)
    assert climb(score, start) == Weights(potts=4, segments=0, objects=0, thing_bias=1)


def test_each_row_is_fitted_to_its_own_figures():
    """The unary leans to the thing on a real object, but more so on a false one."""
    truth, costs = np.zeros((24, 40), np.uint8), np.zeros((2, 24, 40), np.uint8)
    truth[4:20, 2:18], costs[1] = 1, 60
    costs[1, 4:20, 2:18] = costs[1, 4:20, 22:38] = 0
    costs[0, 4:20, 2:18], costs[0, 4:20, 22:38] = 4, 6
    frame = Frame(0, np.dstack([costs[1] * 3] * 3), None, None)

    def figures(*scores):
        windows = np.int32([[2, 4, 18, 20], [22, 4, 38, 20]])
        found = Detections(np.float32(windows), np.uint8([1, 1]), np.float32(scores))
        return Figures(found, windows, np.full(512, 255, np.uint8))

    shown = {"sure": figures(0.9, 0.05), "loud": figures(0.9, 0.4)}
    classes = [LabelClass("ground", (0, 0, 0)), LabelClass("thing", (9, 9, 9), thing=True)]
    rows = fit_rows([Sample(frame, Unary(costs, None), shown, truth)], classes)
    assert list(rows) == ["pairwise", "segments", *shown]
    assert rows["pairwise"].segments == rows["segments"].objects == 0
    for row in "sure", "loud":
        energy = build_energy(frame.image, costs, rows[row], shown[row], things=[1])
        assert (minimise(energy) == truth).mean() > 0.99
    assert rows["sure"] != rows["loud"]


def test_stored_weights_come_back_and_damage_is_named(tmp_path):
    path, weights = tmp_path / "crf.json", Weights(potts=2, thing_bias=1.5)
    save_fitted(path, {"pairwise": weights})
    assert load_fitted(path, "pairwise") == weights
    with pytest.raises(InputError, match="no weights 'grabcut'"):
        load_fitted(path, "grabcut")
    text = path.read_text()
    for damaged in text[:40], text.replace('"format": 1', '"format": 2'), text.replace("1.5", "99"):
        path.write_text(damaged)
        with pytest.raises(InputError, match="not a usable set"):
            load_fitted(path, "pairwise")
