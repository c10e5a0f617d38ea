import numpy as np
import polars as pl
import pytest
from model_samples import make_clustered_facts, make_rows
from numpy.testing import assert_allclose, assert_array_equal

from factfill.errors import FactfillError
from factfill.graph.building import build_split
from factfill.graph.triples import TAIL
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.io.loading import read_entities

AB, BC, AC = ("a", "r", "b"), ("b", "r", "c"), ("a", "r", "c")


def make_split(triples, validation=(), **options):
    return build_split(make_rows(triples), validation_rows=make_rows(validation), **options)


def decode_table(split, table):
    return split.graph.decode_triples(table.triples).rows()


def test_build_split_depends_on_seed_but_not_on_row_order_or_duplicates():
    triples = make_clustered_facts()
    split, other_split = (build_split(make_rows(triples), seed=seed) for seed in (1, 2))
    held_out = decode_table(split, split.held_out)
    assert sorted(decode_table(split, split.graph.positives) + held_out) == sorted(triples)
    assert split.graph.shape == (108, 6, len(split.graph.positives))
    shuffled_rows = make_rows(triples + triples[:50]).sample(fraction=1, shuffle=True, seed=0)
    shuffled_split = build_split(shuffled_rows, seed=1)
    assert decode_table(shuffled_split, shuffled_split.held_out) == held_out
    assert_array_equal(shuffled_split.graph.triples, split.graph.triples)
    assert decode_table(other_split, other_split.held_out) != held_out


def test_build_split_holds_out_no_disconnected_triple():
    rows = make_rows([AB, ("c", "r", "d"), ("e", "r", "f")])
    assert not any(len(build_split(rows, seed=seed).held_out) for seed in range(20))


def test_build_split_merges_confidences_and_mentions_of_duplicates():
    split = make_split([(*AB, 0.2, "of"), BC, (*AB, 0.6, "in"), (*AB, None, "of")])
    assert_allclose(split.graph.positives.confidence, [0.4, np.nan])
    assert split.graph.positives.mentions.rows() == [(0, "in"), (0, "of")]


def test_build_split_indexes_validation_triples_without_training_on_them(caplog):
    split = make_split([AB, BC], validation=[AB, AC])
    assert decode_table(split, split.graph.positives) == [AB, BC]
    assert decode_table(split, split.held_out) == [AC]
    assert split.known_answers[TAIL].find_answers(split.graph.triples[:1])[1].tolist() == [1, 2]
    assert split.positive_set.contains(split.held_out.triples).all()
    assert "are training facts too" in caplog.text


def test_build_split_orders_ids_without_embedding_last():
    entities = pl.DataFrame({"id": ["z", "a", "y"], "name": ["Zed", "Ay", None]})
    split = make_split(
        [AB, BC],
        validation=[AC, ("A", "r", "b"), ("a", "q", "b")],
        negative_rows=make_rows([("a", "r", "B")]),
        entity_rows=read_entities(entities),
        text_only_role="query",
    )
    graph = split.graph
    assert graph.entities.ids.to_list() == ["a", "b", "c", "z", "A", "B"]
    assert graph.relations.ids.to_list() == ["r", "q"]
    assert graph.shape == (4, 1, 2)
    assert len(split.held_out) == 3
    assert decode_table(split, split.validation) == [AC]
    assert graph.encode_rows(make_rows([("c", "r", "new")])).row(0)[:3] == (2, 0, UNKNOWN_INDEX)


def test_build_split_resolves_label_conflict_as_negative(caplog):
    split = make_split([AB, BC, AC, (*AC, 0.0)], validation=[BC], negative_rows=make_rows([BC]))
    negatives = split.graph.negatives
    assert decode_table(split, split.graph.positives) == [AB]
    assert decode_table(split, split.held_out) == []
    assert decode_table(split, negatives) == [AC, BC]
    assert split.negative_set.contains(negatives.triples).all()
    assert not split.positive_set.contains(negatives.triples).any()
    assert "both true and false" in caplog.text


def test_build_split_rejects_input_without_positive_triples():
    with pytest.raises(FactfillError, match="needs true facts"):
        make_split([(*AB, 0.0)])


def test_reflexive_relations_are_those_with_self_loop():
    assert make_split([AB, ("a", "s", "a")]).graph.reflexive_relations.tolist() == [1]
