from dataclasses import replace

import polars as pl
from calibration_samples import fit_calibration
from feature_samples import make_triple_table

from factfill.calibration import proposal_table
from factfill.calibration.proposal_table import build_proposal_table
from factfill.graph.indexes import TripleSet
from factfill.graph.triples import TRIPLE_COLUMNS, to_triple_array


def test_proposals_are_new_distinct_and_sorted(calibration):
    proposals = calibration.rank_proposals()
    assert proposals.dtypes == [pl.Int32, pl.Int32, pl.Int32, pl.Float64, pl.Boolean]
    assert proposals["probability"].is_sorted(descending=True)
    assert proposals["probability"].max() == 0.99
    assert proposals.n_unique(TRIPLE_COLUMNS) == len(proposals)
    assert not calibration.split.positive_set.contains(to_triple_array(proposals)).any()


def test_mirror_column_marks_reversed_known_triples(calibration):
    split = calibration.split
    relation = split.graph.relations.resolve_index("borders", "relation")
    proposals = calibration.rank_proposals().filter(relation=relation)
    known = set(map(tuple, split.known_triples.tolist()))
    expected = [(t, r, h) in known for h, r, t in to_triple_array(proposals).tolist()]
    assert proposals["mirror"].to_list() == expected
    assert 0 < proposals["mirror"].mean() < 1


def test_negative_triples_are_never_proposed(calibration):
    negatives = to_triple_array(calibration.rank_proposals().head(20))
    graph = replace(calibration.split.graph, negatives=make_triple_table(negatives))
    refitted = fit_calibration(calibration.embedding, replace(calibration.split, graph=graph))
    proposals = to_triple_array(refitted.rank_proposals())
    assert not TripleSet.from_triples(negatives).contains(proposals).any()


def test_prefilter_keeps_top_proposals(calibration, missing_triples, monkeypatch):
    monkeypatch.setattr(proposal_table, "_MAX_UNFILTERED_POOL_SIZE", 0)
    monkeypatch.setattr(proposal_table, "MIN_STORED_PROPOSALS", 0)
    filtered, multithreaded = (
        build_proposal_table(calibration.calibrator, calibration.context, threads)
        for threads in (1, 2)
    )
    assert filtered.equals(multithreaded)
    assert len(filtered) < len(calibration.context.pool.triples) / 3
    expected = calibration.table.head(len(missing_triples))
    assert len(expected.join(filtered, on=[*TRIPLE_COLUMNS, "log_odds"])) > 0.98 * len(expected)
