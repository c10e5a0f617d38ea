import numpy as np
import pytest
from model_samples import make_random_model
from numpy.testing import assert_array_equal
from scipy.stats import rankdata
from table_scorer import KNOWN_TRIPLES, QUERY_TRIPLES, TableScorer, make_tied_scorer

from factfill.errors import FactfillError
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.scoring.ranks import compute_filtered_ranks, compute_ranks

parametrize_slot = pytest.mark.parametrize("slot", [HEAD, RELATION, TAIL])


def compute_naive_ranks(scorer, slot, candidate_count, known=()):
    known, ranks = set(map(tuple, known)), []
    for triple in QUERY_TRIPLES:
        competitors = [
            candidate
            for candidate in range(candidate_count)
            if candidate != triple[slot]
            and (*triple[:slot], candidate, *triple[slot + 1 :]) not in known
        ]
        ranks.append(rankdata(-scorer.get_scores(slot, triple)[[triple[slot], *competitors]])[0])
    return ranks


@parametrize_slot
@pytest.mark.parametrize("threads", [1, 3])
def test_compute_ranks_gives_ties_their_mean_rank(slot, threads, tile_size):
    scorer = make_tied_scorer()
    count = scorer.table.shape[slot]
    known = AnswerIndex(np.tile(KNOWN_TRIPLES, (2, 1)), slot)
    ranks = compute_ranks(scorer, QUERY_TRIPLES, known, threads)
    assert_array_equal(ranks.raw, compute_naive_ranks(scorer, slot, count))
    assert_array_equal(ranks.filtered, compute_naive_ranks(scorer, slot, count, KNOWN_TRIPLES))


@pytest.mark.parametrize("side", [HEAD, TAIL])
def test_compute_ranks_limits_competitors_to_candidate_count(side, tile_size):
    scorer, known = make_tied_scorer(), AnswerIndex(KNOWN_TRIPLES, side)
    ranks = compute_ranks(scorer, QUERY_TRIPLES, known, 1, candidate_count=5)
    assert_array_equal(ranks.raw, compute_naive_ranks(scorer, side, 5))
    assert_array_equal(ranks.filtered, compute_naive_ranks(scorer, side, 5, KNOWN_TRIPLES))


@pytest.mark.parametrize("side", [HEAD, TAIL])
def test_compute_filtered_ranks_matches_naive_ranks(side):
    scorer, known = make_tied_scorer(), AnswerIndex(KNOWN_TRIPLES, side)
    scores = scorer.score_entities(side, QUERY_TRIPLES[::-1])
    rows = np.arange(len(scores))[::-1].copy()
    ranks = compute_filtered_ranks(scores, rows, QUERY_TRIPLES, known, candidate_count=5)
    assert_array_equal(ranks, compute_naive_ranks(scorer, side, 5, KNOWN_TRIPLES))


def test_compute_ranks_applies_mention_logits_per_duplicate_query(tile_size):
    triples = np.array([(0, 2, 1)] * 3, np.int32)
    logits = np.array([(0, 0, 1, 0), (1, 1, 0, 1), (0, 0, 0, 0)], np.float32)
    scorer, known = TableScorer(np.zeros((9, 4, 9))), AnswerIndex(triples, RELATION)
    ranks = compute_ranks(scorer, triples, known, 1, mention_logits=logits.__getitem__)
    assert ranks.raw.tolist() == [1, 4, 2.5]


def test_compute_ranks_gives_median_rank_for_constant_scores(tile_size):
    scorer, known = TableScorer(np.ones((9, 4, 9))), AnswerIndex(KNOWN_TRIPLES, TAIL)
    assert (compute_ranks(scorer, QUERY_TRIPLES, known, 1).raw == 5).all()


@parametrize_slot
@pytest.mark.parametrize("score", [np.nan, np.inf, -np.inf])
def test_compute_ranks_rejects_nonfinite_score(slot, score):
    scorer = make_tied_scorer()
    scorer.table[tuple(QUERY_TRIPLES[7])] = score
    with pytest.raises(FactfillError, match="not finite"):
        compute_ranks(scorer, QUERY_TRIPLES, AnswerIndex(KNOWN_TRIPLES, slot), 2)


@parametrize_slot
@pytest.mark.parametrize("norm", ["l1", "l2", "squared"])
def test_compute_ranks_detects_nan_parameter_despite_fast_math(slot, norm):
    model, _ = make_random_model("transe", entity_count=9, relation_count=4, norm=norm)
    model.entities[3, 0] = np.nan
    with pytest.raises(FactfillError, match="not finite"):
        compute_ranks(model, QUERY_TRIPLES, AnswerIndex(KNOWN_TRIPLES, slot), 1)


@parametrize_slot
def test_compute_ranks_accepts_no_queries(slot):
    known = AnswerIndex(KNOWN_TRIPLES, slot)
    assert len(compute_ranks(make_tied_scorer(), QUERY_TRIPLES[:0], known, 2).raw) == 0
