from itertools import product

import numpy as np
import pytest
from model_samples import make_random_triples

from factfill.graph.indexes import AnswerIndex, TripleSet
from factfill.graph.triples import HEAD, RELATION, TAIL

# All triples of 7 entities and 3 relations, and some with out-of-range indices.
QUERIES = np.array(list(product(range(-1, 9), range(-1, 5), range(-1, 9))), np.int32)


@pytest.mark.parametrize("triple_count", [0, 1, 2, 64, 147])
def test_triple_set_matches_python_set(triple_count):
    triples = make_random_triples(triple_count, entity_count=7, relation_count=3)
    members = set(map(tuple, triples))
    actual = TripleSet.from_triples(triples[::2], triples[1::2], triples[:9]).contains(QUERIES)
    assert actual.tolist() == [tuple(query) in members for query in QUERIES]


def test_triple_set_and_answer_index_distinguish_large_indices():
    triples = np.array(list(product([0, 2**24 - 1], [0, 2**12], [0, 2**24 - 1])), np.int32)
    for i, triple in enumerate(triples):
        triple_set = TripleSet.from_triples(np.delete(triples, i, axis=0))
        assert triple_set.contains(triples).tolist() == [j != i for j in range(8)]
        assert AnswerIndex(triples, TAIL).find_answers(triple[None])[1].tolist() == [0, 2**24 - 1]


@pytest.mark.parametrize("slot", [HEAD, RELATION, TAIL])
@pytest.mark.parametrize("triple_count", [0, 60])
def test_find_answers_lists_each_answer_once(slot, triple_count):
    triples = make_random_triples(triple_count, entity_count=7, relation_count=3)
    members = set(map(tuple, triples))
    expected = [
        (i, answer)
        for i, query in enumerate(QUERIES)
        for answer in range(7)
        if (*query[:slot], answer, *query[slot + 1 :]) in members
    ]
    actual = AnswerIndex(np.tile(triples, (2, 1)), slot).find_answers(QUERIES)
    assert list(zip(*actual, strict=True)) == expected
