"""`GraphMetadata`, against dictionaries."""

import random
from collections import defaultdict
from datetime import date

import polars as pl
import pytest

from factfill.graph.literals import LITERAL_SCHEMA
from factfill.graph.metadata import GraphMetadata
from factfill.graph.relation_attributes import RELATION_COLUMNS

VALUES = [(1.5, None, None), (2.0, None, None), (None, date(1900, 1, 1), None), (None, None, "red")]
TEXTS = [None, "x", "y"]


def draw_metadata(rng):
    literals = [
        (rng.choice("ab"), rng.choice("pq"), *rng.choice(VALUES)) for _ in range(rng.randrange(7))
    ]
    relations = [(id, *rng.choices(TEXTS, k=2)) for id in rng.sample("rst", rng.randrange(4))]
    return GraphMetadata.from_rows(
        pl.DataFrame(literals, LITERAL_SCHEMA, orient="row"),
        pl.DataFrame(relations, dict.fromkeys(RELATION_COLUMNS, pl.String), orient="row"),
    )


def to_dictionary(metadata):
    fields = defaultdict(set)
    for id, attribute, *value in metadata.literals.rows():
        fields[id, attribute].add(tuple(value))
    for id, field, text in metadata.relation_rows.unpivot(index="id").drop_nulls().rows():
        fields[id, field].add(text)
    return dict(fields)


@pytest.mark.parametrize("seed", range(20))
def test_overrides_replace_fields_and_changes_are_minimal(seed):
    rng = random.Random(seed)
    old, overrides = draw_metadata(rng), draw_metadata(rng)
    expected = to_dictionary(old) | to_dictionary(overrides)
    merged, changes = old.apply_overrides(overrides), old.select_changes(overrides)
    assert to_dictionary(merged) == to_dictionary(old.apply_overrides(changes)) == expected
    assert not merged.select_changes(overrides)
    changed_keys = {key for key, value in expected.items() if to_dictionary(old).get(key) != value}
    assert set(changes.literals["id", "attribute"].rows()) == {
        key for key in changed_keys if key[0] in "ab"
    }
    assert set(changes.relation_rows["id"]) == {id for id, _ in changed_keys if id in "rst"}
