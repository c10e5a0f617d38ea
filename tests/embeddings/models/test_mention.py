import numpy as np
from model_samples import WORD_COUNT, make_random_model
from numpy.testing import assert_allclose
from scipy import sparse


def test_embed_mentions_sums_word_vectors():
    model, _ = make_random_model("pbe")
    has_word = np.random.default_rng(0).random((6, WORD_COUNT)) < 0.3
    expected = [model.words[mask].sum(axis=0) for mask in has_word]
    bags = sparse.csr_array(has_word.astype(np.float32))
    assert_allclose(model.embed_mentions(bags), expected, atol=1e-6)
