import numpy as np
import polars as pl
import pytest

from factfill.graph.triples import HEAD, TAIL
from factfill.schema.inferred_types import MIN_TYPED_ENTITIES, TypeIndex


def make_type_index(types, triples):
    return TypeIndex(pl.Series(types, dtype=pl.String), np.array(triples, np.int32), 1)


def find_violations(index, triples, sides=(HEAD, TAIL)):
    return index.find_violations(np.array(triples, np.int32), sides).tolist()


def test_relation_side_rejects_unobserved_type():
    types = ["drug"] * 10 + ["disease"] * 10 + ["gene", None, "", " Gene | DRUG "]
    index = make_type_index(types, [(i, 0, 10 + i) for i in range(9)])
    expected_by_head = {9: False, 19: True, 20: True, 21: False, 22: False, 23: False}
    triples = [(head, 0, 10) for head in expected_by_head]
    assert find_violations(index, triples) == list(expected_by_head.values())
    assert find_violations(index, [(0, 0, 19), (0, 0, 20)]) == [False, True]


def test_find_violations_checks_only_requested_sides():
    types = ["drug"] * 9 + ["disease"] * 9 + ["gene"]
    index = make_type_index(types, [(i, 0, 9 + i) for i in range(9)])
    assert find_violations(index, [(18, 0, 9), (0, 0, 18)], [TAIL]) == [False, True]


@pytest.mark.parametrize(
    ("head_types", "is_violation"),
    [
        (["drug"] * MIN_TYPED_ENTITIES, True),
        (["drug"] * (MIN_TYPED_ENTITIES - 1) + [None] * 9, False),
        (["drug"] * 20 + ["herb"], False),
        (["drug"] * 200 + ["herb"], True),
    ],
    ids=["minimum count", "below minimum count", "frequent singletons", "rare singletons"],
)
def test_relation_side_is_closed_only_with_enough_typed_entities(head_types, is_violation):
    triples = [(2 + i, 0, 0) for i in range(len(head_types))]
    index = make_type_index([None, "gene", *head_types], triples)
    assert find_violations(index, [(1, 0, 0)]) == [is_violation]


def test_homogeneous_relation_rejects_mixed_types():
    types = ["organ"] * 9 + ["region"] * 9
    chains = [(i, 0, i + 1) for i in range(17) if i != 8]
    assert find_violations(make_type_index(types, chains), [(0, 0, 5), (0, 0, 12)]) == [False, True]
    assert find_violations(make_type_index(types, [*chains, (8, 0, 9)]), [(0, 0, 12)]) == [False]
