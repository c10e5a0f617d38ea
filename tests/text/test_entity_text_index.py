import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from factfill.text.entity_text_index import WORD_ENCODER, EntityTextIndex, collect_entity_sentences

ENTITY_COUNT = 40


@pytest.fixture(scope="module", params=range(2))
def texts(request):
    """Random names and descriptions. Entity 0 has neither."""
    rng = np.random.default_rng(request.param)

    def sample_text(length_limit):
        return " ".join(f"w{i}" for i in rng.integers(30, size=rng.integers(length_limit))) or None

    rows = [([None], None), *(([sample_text(3)], sample_text(9)) for _ in range(ENTITY_COUNT - 1))]
    return pl.DataFrame(rows, {"names": pl.List(pl.String), "text": pl.String}, orient="row")


@pytest.fixture(scope="module")
def index(texts):
    return EntityTextIndex.from_texts(texts, WORD_ENCODER, 1)


def assert_same_edges(actual, expected):
    assert list(actual.text_edges) == list(expected.text_edges)
    for label, edges in expected.text_edges.items():
        assert_array_equal(actual.text_edges[label], edges)


def test_term_matrix_matches_naive_idf(texts, index):
    term_sets = [set(f"{names[0] or ''} {text or ''}".split()) for names, text in texts.rows()]
    counts = Counter(term for terms in term_sets for term in terms)
    for terms, weights in zip(term_sets, index.term_matrix.toarray(), strict=True):
        expected = sorted(math.log((ENTITY_COUNT + 1) / (counts[term] + 0.5)) for term in terms)
        assert_allclose(np.sort(weights[weights != 0]), expected, rtol=1e-6)


def test_entity_without_text_has_no_embedding_or_edge(index):
    assert not index.embeddings[0].any()
    assert all(0 not in edges and (edges >= 0).all() for edges in index.text_edges.values())


def test_resize_appends_entities_without_text(index):
    resized = index.resize(ENTITY_COUNT + 3)
    assert_array_equal(resized.embeddings, np.pad(index.embeddings, ((0, 3), (0, 0))))
    assert resized.term_matrix.shape[0] == len(resized.nearest_neighbors) == ENTITY_COUNT + 3
    assert_same_edges(resized, index)


def test_index_state_round_trips(index):
    restored = EntityTextIndex.from_state(index.get_state())
    assert restored.encoder == WORD_ENCODER
    assert_array_equal(restored.embeddings, index.embeddings)
    assert_array_equal(restored.term_matrix.toarray(), index.term_matrix.toarray())
    assert_same_edges(restored, index)


def test_collect_entity_sentences_samples_the_whole_corpus():
    mentions = pl.DataFrame(
        {"sentence": [*range(100), 0], "first": [0] * 101, "second": [*[1] * 100, 3]}
    )
    sentences = pl.DataFrame({"text": list(map(str, range(100))), "line": range(100)})
    first, second, unmentioned, mentioned_once = collect_entity_sentences(mentions, sentences, 4)
    assert (first, unmentioned, mentioned_once) == (second, None, "0")
    assert len(set(first.split())) == 5
    assert max(map(int, first.split())) > 10
