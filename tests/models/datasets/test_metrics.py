import numpy as np
import pytest

from scenelabel.models.datasets.metrics import Confusion
from scenelabel.stream.errors import InputError


def test_scores_match_counting_sets_of_pixels():
    random = np.random.default_rng(0)
    truth = random.choice(np.uint8([0, 1, 3, 255]), (3, 7, 9))
    predicted = random.choice(np.uint8([0, 1, 2, 3, 255]), (3, 7, 9))
    confusion = Confusion(list("abcd"))
    for pair in zip(truth, predicted, strict=True):
        confusion.add(*pair)
    scores = confusion.scores()

    truth, predicted = truth[truth != 255], predicted[truth != 255]
    present = {"a": 0, "b": 1, "d": 3}
    recall = {name: 100 * np.mean(predicted[truth == k] == k) for name, k in present.items()}
    iou = {
        name: 100 * np.mean((predicted == truth)[(truth == k) | (predicted == k)])
        for name, k in present.items()
    }
    assert scores.recall == pytest.approx(recall)
    assert scores.iou == pytest.approx(iou)
    assert scores.miou == pytest.approx(np.mean(list(iou.values())))
    assert scores.mean_recall == pytest.approx(np.mean(list(recall.values())))
    assert scores.accuracy == pytest.approx(100 * np.mean(truth == predicted))


def test_mismatched_sizes_and_an_empty_truth_are_refused():
    confusion = Confusion(["a", "b"])
    with pytest.raises(InputError, match=r"\(2, 3\).*\(3, 2\)"):
        confusion.add(np.zeros((2, 3), np.uint8), np.zeros((3, 2), np.uint8))
    with pytest.raises(InputError, match="no labelled pixel"):
        confusion.scores()
