import numpy as np
from feature_samples import index_by_key, make_context
from rule_samples import sample_triples

from factfill.features.negative_triples import NegativeTripleFeatures


def test_negative_triple_features_match_naive_counts():
    negatives, triples = sample_triples(40, 12, 3), sample_triples(200, 12, 3)
    extractor = NegativeTripleFeatures(make_context([], 12, 3, negatives=negatives), {})
    features = index_by_key(extractor.compute_features(triples))
    h, r, t = negatives.T
    for row, (head, relation, tail) in enumerate(triples):
        assert {key: values[row] for key, values in features.items()} == {
            "log_relation_degree.head": np.log1p(np.sum((h == head) & (r == relation))),
            "log_relation_degree.tail": np.log1p(np.sum((t == tail) & (r == relation))),
            "has_forward_edge": np.any((h == head) & (t == tail)),
            "has_backward_edge": np.any((h == tail) & (t == head)),
        }
