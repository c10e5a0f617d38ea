import numpy as np
import pytest
from feature_samples import index_by_key
from numpy.testing import assert_allclose

from factfill.features.text_embeddings import TextEmbeddingFeatures
from factfill.graph.triples import HEAD, TAIL


def normalize_vector(vector):
    return vector / (np.linalg.norm(vector) or 1)


def compute_naive_projection(embeddings, pairs, source):
    """Solve the ridge regression over `pairs` as least squares with augmented rows."""
    inputs = np.column_stack([embeddings[pairs[:, 0]], np.full(len(pairs), 0.3)])
    design = np.vstack([inputs, np.eye(inputs.shape[1])])
    targets = np.vstack([embeddings[pairs[:, 1]], np.zeros((inputs.shape[1], embeddings.shape[1]))])
    return np.append(embeddings[source], 0.3) @ np.linalg.lstsq(design, targets)[0]


def test_projections_match_ridge_regression_per_edge_type(text_graph):
    context, triples = text_graph.context, text_graph.triples[:60]
    embeddings, training = context.text_index.embeddings.astype(float), context.graph.triples
    extractor = TextEmbeddingFeatures(context, {})
    features = index_by_key(extractor.compute_features(triples))
    for row, (h, r, t) in enumerate(triples):
        assert features["cosine"][row] == pytest.approx(embeddings[h] @ embeddings[t], abs=1e-5)
        pairs = training[training[:, 1] == r][:, ::2]
        for name, source, target, side in (("head", h, t, TAIL), ("tail", t, h, HEAD)):
            directed_pairs = pairs if side == TAIL else pairs[:, ::-1]
            projection = compute_naive_projection(embeddings, directed_pairs, source)
            direction = normalize_vector(projection)
            actual = [features[f"projection_{value}.{name}"][row] for value in ("cosine", "norm")]
            expected = [direction @ embeddings[target], np.linalg.norm(projection)]
            assert actual == pytest.approx(expected, abs=1e-4)
            scores = extractor.score_entities(side, triples[[row]])[0]
            assert_allclose(scores, embeddings @ (embeddings[source] + direction), atol=1e-4)


def test_neighborhood_cosines_match_naive_neighbor_sums(text_graph):
    context, triples = text_graph.context, text_graph.triples
    embeddings, training = context.text_index.embeddings.astype(float), context.graph.triples
    neighbors = [[] for _ in embeddings]
    for h, _, t in training[training[:, 0] != training[:, 2]]:
        neighbors[h].append(t)
        neighbors[t].append(h)
    weighted = embeddings / np.sqrt([[len(others) + 1] for others in neighbors])
    neighborhoods = [
        normalize_vector(normalize_vector(weighted[others].sum(axis=0)) + embedding / 2)
        for others, embedding in zip(neighbors, embeddings, strict=True)
    ]
    features = index_by_key(TextEmbeddingFeatures(context, {}).compute_features(triples))
    for key, (head_vectors, tail_vectors) in {
        "neighborhood_cosine": (neighborhoods, neighborhoods),
        "cosine_to_other_neighborhood.head": (embeddings, neighborhoods),
        "cosine_to_other_neighborhood.tail": (neighborhoods, embeddings),
    }.items():
        expected = [head_vectors[h] @ tail_vectors[t] for h, _, t in triples]
        assert_allclose(features[key], expected, atol=1e-5)
