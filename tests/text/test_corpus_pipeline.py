"""The sample texts are model-written."""

import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from factfill.graph.vocabulary import Vocabulary
from factfill.text import documents
from factfill.text.corpus_pipeline import process_corpus

OPTIONS = {"build_contexts": True, "extract_mentions": True, "dim": 8, "seed": 0, "threads": 1}


@pytest.fixture
def two_topic_entities(make_entities):
    """Even and odd entities are described with disjoint words. The last entity has no text."""
    rng = random.Random(0)
    topics = [[f"{topic}{i}" for i in range(40)] for topic in ("sea", "sky")]
    texts = {f"e{i}": {"description": " ".join(rng.sample(topics[i % 2], 8))} for i in range(100)}
    return make_entities(**texts, undescribed=None)


def test_contexts_are_well_formed_and_cluster_by_topic(two_topic_entities):
    contexts = two_topic_entities.process_corpus(build_contexts=True).contexts
    vectors, nodes, counts = contexts.vectors, contexts.nodes, contexts.counts
    assert (vectors.dtype, nodes.dtype, counts.dtype) == (np.float32, np.int32, np.float32)
    assert np.unique(nodes).tolist() == list(range(-1, len(vectors)))
    assert (np.diff(nodes[:100, :8]) > 0).all()
    assert (nodes[:, 8:] == -1).all() and (nodes[100] == -1).all()
    assert ((counts > 0) == (nodes >= 0)).all()
    np.testing.assert_allclose(vectors.mean(axis=0), 0, atol=1e-5)
    assert np.linalg.norm(vectors, axis=1).mean() == pytest.approx(1, abs=1e-5)
    embeddings = contexts.compute_pointwise_embeddings()[:100]
    assert ((embeddings @ embeddings[0] > 0) == (np.arange(100) % 2 == 0)).all()


def test_contexts_do_not_depend_on_batch_size(two_topic_entities, monkeypatch):
    expected = two_topic_entities.process_corpus(build_contexts=True).contexts
    monkeypatch.setattr(documents, "CHARACTER_BATCH_SIZE", 1000)
    actual = two_topic_entities.process_corpus(build_contexts=True).contexts
    assert (actual.nodes == expected.nodes).all()
    assert (actual.vectors == expected.vectors).all()


def test_coverage_counts_only_graph_entities(make_entities, write_file):
    entity_table = make_entities(ada="Ada", not_in_graph="Oslo").table
    vocabulary = Vocabulary(pl.Series(["ada", "new_york", "q42"]))
    files = [write_file("Oslo is far from New York.")]
    corpus_data = process_corpus(vocabulary, entity_table, files, **OPTIONS)
    expected = {"entities": 3, "with_text": 2, "named_in_corpus": 1, "words": 7}
    assert corpus_data.coverage.to_report() == expected
    assert (corpus_data.contexts.nodes[:, 0] >= 0).tolist() == [True, True, False]


@pytest.mark.parametrize("text", [None, "\n", "?!", "of the", "Nothing here is named."])
def test_process_corpus_accepts_text_without_entities(write_file, text):
    files = [] if text is None else [write_file(text)]
    corpus_data = process_corpus(Vocabulary(pl.Series(["q1", "-"])), None, files, **OPTIONS)
    assert corpus_data.coverage.with_text_count == 0
    assert corpus_data.mentions.is_empty()
    assert corpus_data.contexts.compute_pointwise_embeddings().tolist() == [[0] * 8] * 2


def test_import_does_not_require_stemmer():
    code = "import sys; sys.modules.update(Stemmer=None); import factfill.text.corpus_pipeline"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
