import numpy as np
import pytest

from scenelabel.models.blobs.kmeans import KMeans
from scenelabel.models.blobs.model import SMOOTHING, blank_model
from scenelabel.models.blobs.patches import SIZE
from scenelabel.models.blobs.training import Sample, count
from scenelabel.models.blobs.trees import Tree, Trees, information, prune


def labelled(size=3000):
    """Noise, in which components 3 and 7 decide among three categories."""
    descriptors = np.random.default_rng(size).integers(256, size=(size, SIZE), dtype=np.uint8)
    return descriptors, np.where(descriptors[:, 3] > 100, 1 + (descriptors[:, 7] > 180), 0)


def test_eq_10_is_the_divergence_from_independence():
    counts = np.array([[30, 0, 5], [10, 25, 7]])
    joint = counts / counts.sum()
    apart, seen = np.outer(joint.sum(1), joint.sum(0)), counts > 0
    assert information(counts) == pytest.approx(joint[seen] @ np.log(joint[seen] / apart[seen]))


def test_a_word_is_the_leaf_that_a_patch_walks_to():
    descriptors, categories = labelled()
    forest = Trees.fit(descriptors, categories, np.random.default_rng(0), trees=3, leaves=25)
    assert forest.sizes == [25] * 3
    for descriptor, words in zip(descriptors[:200], forest.words(descriptors), strict=False):
        for j, tree in enumerate(forest.trees):
            node = 0
            while tree.splits[node]:
                second = descriptor[tree.components[node]] > tree.thresholds[node]
                node = 2 * tree.splits[:node].sum() + 1 + second
            assert words[j] == 25 * j + (~tree.splits[:node]).sum()


def test_more_tests_find_the_components_that_tell():
    def purity(tests):
        random = np.random.default_rng(0)
        forest = Trees.fit(*labelled(), random, trees=1, leaves=8, tests=tests, part=slice(0, 20))
        descriptors, categories = labelled(2000)
        table = np.bincount(forest.words(descriptors)[:, 0] * 3 + categories, minlength=24)
        return table.reshape(8, 3).max(1).sum() / 2000

    assert purity(1) < 0.8 < 0.95 < purity(100)


@pytest.mark.parametrize("leaves", [1, 2, 7, 15, 99])
def test_pruning_undoes_the_weakest_last_split_again_and_again(leaves):
    counts = np.random.default_rng(leaves).integers(1, 60, (31, 3))
    for node in range(14, -1, -1):
        counts[node] = counts[2 * node + 1] + counts[2 * node + 2]
    tree = Tree(np.arange(1, 32, dtype=np.uint16), np.ones(31, np.uint8), np.arange(31) < 15)
    splits = set(range(15))
    while len(splits) >= leaves:
        last = [node for node in splits if not {2 * node + 1, 2 * node + 2} & splits]
        splits.remove(
            min(last, key=lambda n: counts[n].sum() * information(counts[2 * n + 1 :][:2]))
        )
    pruned = prune(tree, counts, leaves)
    assert (pruned.components[pruned.splits] - 1).tolist() == sorted(splits)
    assert len(pruned.splits) == 2 * len(splits) + 1


def test_k_means_words_are_nearest_centres_and_centres_are_means():
    random = np.random.default_rng(0)
    descriptors = random.integers(10, size=(50, SIZE), dtype=np.uint8)
    descriptors[:20] += 200
    vocabulary = KMeans.fit(descriptors, random, [(slice(4, 9), 2), (slice(9, 11), 7)])
    means = np.array([descriptors[20:, 4:9].mean(0), descriptors[:20, 4:9].mean(0)])
    assert np.sort(vocabulary.centres[0], 0) == pytest.approx(means, abs=0.51)
    distances = ((descriptors[:, None, 9:11].astype(int) - vocabulary.centres[1]) ** 2).sum(2)
    words = vocabulary.words(descriptors)[:, 1] - 2
    assert (distances[np.arange(50), words] == distances.min(1)).all()


def test_eq_11s_words_are_normalised_counts():
    descriptors, columns = labelled()
    forest = Trees.fit(descriptors, columns, np.random.default_rng(0), trees=2, leaves=6)
    sample = Sample(descriptors, columns, np.ones((1, 2), int))
    words, expected = forest.words(descriptors), np.zeros(len(columns))
    for own in words.T:
        for column, sign in ((1, 1), (2, -1)):  # the thing, and its ground
            everywhere = np.array([(own == word).sum() + 1 for word in own])
            smoothed = [(own[columns == column] == word).sum() for word in own]
            smoothed += SMOOTHING * 6 * everywhere / (len(own) + 6)
            expected += sign * np.log(smoothed / ((columns == column).sum() + SMOOTHING * 6)) / 2
    evidence = count(forest, sample, [9], blank_model([9]).outlines).evidence(words, boxed=True)
    assert evidence == pytest.approx(np.c_[np.zeros(len(columns)), expected], abs=1e-4)
