from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from model_samples import get_clustered_split, make_random_contexts

from factfill.pipeline.training import _restore_word_vectors
from factfill.storage.checkpoints import CheckpointStore


def test_word_vectors_are_restored_only_for_the_same_corpus(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("one text")
    graph = get_clustered_split().graph
    config = SimpleNamespace(seed=0, corpus=[corpus], word_vectors=None)
    first = make_random_contexts(5, np.random.default_rng(0))
    second = replace(first, vectors=-first.vectors)
    with pytest.raises(KeyboardInterrupt), CheckpointStore(tmp_path / "model") as store:
        assert _restore_word_vectors(first, graph, config, store) is first
        raise KeyboardInterrupt
    with CheckpointStore(tmp_path / "model") as store:
        restored = _restore_word_vectors(second, graph, config, store)
        np.testing.assert_array_equal(restored.vectors, first.vectors)
        corpus.write_text("another!")
        assert _restore_word_vectors(second, graph, config, store) is second
