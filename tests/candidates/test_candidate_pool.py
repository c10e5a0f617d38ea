import numpy as np
from feature_samples import encode_facts

from factfill.candidates import candidate_pool
from factfill.candidates.candidate_pool import select_stale_candidates
from factfill.graph.building import build_split
from factfill.graph.delta import apply_delta
from factfill.graph.triples import ScoredTriples
from factfill.io.loading import read_triples


def make_ring_facts(steps):
    return [(f"e{i}", "r", f"e{(i + step) % 20}") for i in range(20) for step in steps]


def test_select_stale_candidates_keeps_top_proposed_and_affected_triples(monkeypatch):
    monkeypatch.setattr(candidate_pool, "_MIN_RESCORED_CANDIDATES", 0)
    split = build_split(read_triples(make_ring_facts(range(1, 4)))).merge_validation()
    new_rows = read_triples([("e0", "r", "e9"), ("new", "r", "e4"), ("e5", "s", "e6")])
    delta = apply_delta(split, new_rows.with_columns(priority=0), None, allow_text_only=False)
    graph = delta.after.graph
    top = make_ring_facts(range(4, 8))[: len(graph.positives)]
    unaffected = [("e0", "r", "e12"), ("e15", "r", "e14")]
    proposed = [("e1", "r", "e0")]
    affected = [("e9", "r", "e0"), ("e7", "r", "new"), ("e1", "s", "e2")]

    triples = encode_facts(graph, top + unaffected + proposed + affected)
    pool = ScoredTriples(triples, -np.arange(len(triples), dtype=np.float32))
    stale = select_stale_candidates(pool, encode_facts(graph, proposed), delta)
    assert graph.decode_triples(stale.triples).rows() == top + proposed + affected
