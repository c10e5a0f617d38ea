import numpy as np
import polars as pl
import pytest

from factfill.graph.building import build_split
from factfill.graph.delta import apply_delta
from factfill.io.loading import read_entities, read_triples


def decode_labels(split):
    """Return the sorted (triple of ids, is positive) pairs of `split`."""
    graph = split.graph
    tables = (graph.positives, True), (split.held_out, True), (graph.negatives, False)
    return sorted(
        (triple, label)
        for table, label in tables
        for triple in graph.decode_triples(table.triples).rows()
    )


@pytest.mark.parametrize("seed", range(5))
def test_apply_delta_matches_dictionary_of_labels(seed):
    rng = np.random.default_rng(seed)

    def sample_triples(count, entity_count, relation_count):
        indices = rng.integers([entity_count, relation_count, entity_count], size=(count, 3))
        return [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in indices]

    split = build_split(
        read_triples(sample_triples(40, 6, 2)),
        validation_rows=read_triples(sample_triples(10, 8, 3)),
        negative_rows=read_triples(sample_triples(10, 8, 3)),
    )
    expected = dict(decode_labels(split))
    for entity_count in (9, 10, 12):
        triples = sample_triples(60, entity_count, 3)
        updates = [(triple, rng.integers(2), rng.random() < 0.25) for triple in triples]
        for triple, _, is_negative in sorted(updates, key=lambda update: update[1:]):
            expected[triple] = not is_negative
        confidences = [0.0 if is_negative else None for *_, is_negative in updates]
        rows = read_triples(triples).with_columns(
            priority=pl.Series([priority for _, priority, _ in updates]),
            confidence=pl.Series(confidences, dtype=pl.Float64),
        )
        delta = apply_delta(split, rows, None, allow_text_only=False)
        assert delta.entity_map.tolist() == list(range(split.graph.shape.entity_count))
        split = delta.after
        assert decode_labels(split) == sorted(expected.items())
        assert split.graph.shape.mask_covered(split.graph.triples).all()
        assert not apply_delta(split, rows, None, allow_text_only=False).changes_triples


def test_apply_delta_makes_text_only_entity_candidate_on_first_triple():
    entity_rows = read_entities(pl.DataFrame({"id": ["x", "y"], "name": ["Ex", "Why"]}))
    split = build_split(
        read_triples([("a", "r", "b")]), entity_rows=entity_rows, text_only_role="query"
    )
    rows = read_triples([("y", "r", "z")]).with_columns(priority=0)
    delta = apply_delta(split, rows, None, allow_text_only=False)
    graph = delta.after.graph
    assert graph.entity_table["id"].to_list() == ["a", "b", "y", "z", "x"]
    assert graph.entity_table["name"].to_list() == [None, None, "Why", None, "Ex"]
    assert graph.candidate_count == 4
    assert delta.entity_map.tolist() == [0, 1, 4, 2]


def test_apply_delta_removes_last_triple_of_relation():
    split = build_split(read_triples([("a", "r", "b"), ("a", "s", "b")]))
    rows = read_triples([("a", "s", "b", 0.0)]).with_columns(priority=0)
    delta = apply_delta(split, rows, None, allow_text_only=False)
    assert decode_labels(delta.after) == [(("a", "r", "b"), True), (("a", "s", "b"), False)]
