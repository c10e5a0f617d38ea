import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.text import skipgram
from factfill.text.node_sequence import NodeSequence
from factfill.text.skipgram import PASSAGE_END, SkipGramTrainer, train_batch


def train_batch_naively(input_vectors, output_vectors, targets, radii, learning_rate):
    words = targets[:, 0]
    for center, neighbor in itertools.permutations(range(len(words)), 2):
        span = words[min(center, neighbor) : max(center, neighbor) + 1]
        if abs(center - neighbor) <= radii[center] and PASSAGE_END not in span:
            word, *negatives = targets[center]
            initial_vector = input_vectors[words[neighbor]].copy()
            for target in [word, *(negative for negative in negatives if negative != word)]:
                residual = (target == word) - expit(initial_vector @ output_vectors[target])
                input_vectors[words[neighbor]] += learning_rate * residual * output_vectors[target]
                output_vectors[target] += learning_rate * residual * initial_vector


@pytest.mark.parametrize("seed", range(3))
def test_train_batch_matches_naive_sgd(seed):
    rng = np.random.default_rng(seed)
    targets = rng.integers(9, size=(60, 4))
    radii = rng.integers(1, 6, 60)
    targets[rng.random(60) < 0.15, 0] = PASSAGE_END
    actual = rng.normal(size=(2, 9, 19)).astype(np.float32)
    expected = actual.astype(float)
    train_batch(*actual, targets, radii, np.float32(0.05), np.empty(19, np.float32))
    train_batch_naively(*expected, targets, radii, 0.05)
    assert_allclose(actual, expected, atol=1e-4)


def test_noise_table_is_proportional_to_power_of_frequency():
    table = skipgram._build_noise_table(np.array([1, 16, 81, 256] * 50))
    assert_allclose(np.bincount(table), np.array([1, 8, 27, 64] * 50) / 5000 * len(table), atol=1)


@pytest.mark.parametrize("threads", [1, 3])
def test_trainer_clusters_cooccurring_words_across_batches(tmp_path, monkeypatch, threads):
    """Two-word passages alternate between topics, so a window must not cross a passage end."""
    monkeypatch.setattr(skipgram, "_NODE_BATCH_SIZE", 500)
    passages = np.arange(12_000) // 2
    nodes = 2 * np.random.default_rng(0).integers(60, size=len(passages)) + passages % 2
    trainer = SkipGramTrainer(tmp_path / "nodes")
    trainer.add_sequence(NodeSequence(nodes, passages, np.full_like(nodes, UNKNOWN_INDEX)), 120)
    vectors = trainer.train_vectors(np.arange(120), 16, 0, threads)
    vectors -= vectors.mean(axis=0)
    assert ((vectors @ vectors[0] > 0) == (np.arange(120) % 2 == 0)).all()
