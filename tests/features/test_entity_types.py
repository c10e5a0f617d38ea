import numpy as np
import pytest
from feature_samples import index_by_key, make_context

from factfill.features.entity_types import EntityTypeFeatures
from factfill.graph.triples import SIDES


@pytest.mark.parametrize("seed", range(5))
def test_entity_type_features_match_naive_counts(seed):
    rng = np.random.default_rng(seed)
    types = [set(rng.choice(list("abcd"), rng.integers(3))) for _ in range(25)]
    training, triples = (rng.integers((25, 3, 25), size=(count, 3)) for count in (30, 100))
    context = make_context(training, 25, 3, types=["|".join(each) or None for each in types])
    features = index_by_key(EntityTypeFeatures(context, {}).compute_features(triples))
    for row, (h, r, t) in enumerate(triples):
        expected = {"are_disjoint": bool(types[h] and types[t] and not types[h] & types[t])}
        for side_name, side in SIDES.items():
            entity_types = types[triples[row, side]]
            side_types = [types[i] for i in set(training[training[:, 1] == r, side]) if types[i]]
            same_type_count = max(
                (sum(name in other for other in side_types) for name in entity_types), default=0
            )
            log_frequency = np.log(same_type_count / (len(side_types) + 1) + 1e-3)
            expected |= {
                f"has_type.{side_name}": bool(entity_types),
                f"log_type_frequency.{side_name}": log_frequency if entity_types else 0,
            }
        assert {key: values[row] for key, values in features.items()} == pytest.approx(expected)
