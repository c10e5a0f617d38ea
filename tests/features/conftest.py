from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from feature_samples import make_context

from factfill.text.entity_text_index import WORD_ENCODER, EntityTextIndex


@pytest.fixture(scope="session")
def make_text_index():
    """A function that indexes one name and one description per entity."""

    def index_texts(names, descriptions):
        schema = {"names": pl.List(pl.String), "text": pl.String}
        texts = pl.DataFrame([[[name] for name in names], descriptions], schema)
        return EntityTextIndex.from_texts(texts, WORD_ENCODER, 1)

    return index_texts


@pytest.fixture(scope="session", params=range(2))
def text_graph(request, make_text_index):
    """40 entities with random terms. Entity 0 has none, and relation 2 has no training triple."""
    rng = np.random.default_rng(request.param)

    def sample_terms(length_limit):
        return [f"w{i}" for i in rng.integers(30, size=rng.integers(length_limit))]

    names, descriptions = ([[], *(sample_terms(limit) for _ in range(39))] for limit in (3, 9))
    training = np.unique(rng.integers((39, 2, 39), size=(90, 3)), axis=0)
    text_index = make_text_index(
        *([" ".join(terms) or None for terms in column] for column in (names, descriptions))
    )
    return SimpleNamespace(
        name_terms=list(map(set, names)),
        text_terms=list(map(set, descriptions)),
        context=make_context(training, 40, 3, text_index=text_index),
        triples=rng.integers((40, 3, 40), size=(300, 3)).astype(np.int32),
    )
