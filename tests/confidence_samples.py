"""Triples whose confidences follow a known pattern."""

import numpy as np
from feature_samples import make_triple_table

RELATION_COUNT = 6


def make_confidence_data(pattern, training_count, seed=0, test_count=2000):
    """Return a training table, test triples and their confidences, which depend on `pattern`."""
    rng = np.random.default_rng(seed)
    entity_count, total = max(40, training_count // 8), training_count + test_count
    keys = rng.choice(entity_count**2 * 4, total, replace=False)
    triples = np.column_stack([keys // 4 // entity_count, keys % 4, keys // 4 % entity_count])
    heads, relations, tails = triples.T
    is_high = rng.integers(2, size=entity_count)
    confidence = {
        "noise": rng.uniform(0.1, 1, total),
        "relation": 0.2 + 0.2 * relations + rng.normal(0, 0.02, total),
        "head": 0.3 + 0.5 * is_high[heads] + rng.normal(0, 0.05, total),
        "interaction": 0.3 + 0.6 * is_high[heads] * is_high[tails] + rng.normal(0, 0.02, total),
    }[pattern]
    training = make_triple_table(triples[:training_count], confidence[:training_count])
    return training, triples[training_count:].astype(np.int32), confidence[training_count:]


def make_inverse_confidence_data(training_count):
    """As above. Relation 4 inverts 0 and repeats its confidence, and 5 inverts it with noise."""
    pair_count = 2 * training_count // 5
    pairs = np.arange(2 * pair_count, dtype=np.int32).reshape(pair_count, 2)
    confidence, noise = np.random.default_rng(0).uniform(0.1, 1, (2, pair_count))
    forward = np.insert(pairs, 1, 0, axis=1)
    inverse, unrelated = (np.insert(pairs[:, ::-1], 1, relation, axis=1) for relation in (4, 5))
    half = pair_count // 2
    training = make_triple_table(
        np.vstack([inverse, unrelated, forward[:half]]), [*confidence, *noise, *confidence[:half]]
    )
    return training, forward[half:], confidence[half:]
