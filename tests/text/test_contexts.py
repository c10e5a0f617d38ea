import numpy as np

from factfill.text.contexts import TextContexts


def test_pointwise_embeddings_are_count_weighted_means():
    contexts = TextContexts(
        vectors=np.eye(3, dtype=np.float32),
        nodes=np.array([[0, 1, 2], [1, 2, -1], [0, -1, -1], [-1, -1, -1]], np.int32),
        counts=np.array([[4, 1, 5], [2, 3, 0], [7, 0, 0], [0, 0, 0]], np.float32),
    )
    expected = [[0.4, 0.1, 0.5], [0, 0.4, 0.6], [1, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(contexts.compute_pointwise_embeddings(), expected, rtol=1e-6)
