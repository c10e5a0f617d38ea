import io
import logging
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import factfill
from factfill import FactfillError
from factfill.cli import main
from factfill.demo import geography
from factfill.graph.triples import TRIPLE_COLUMNS

OPTIONS = {"plan": "short", "dim": 2, "epochs": 1, "probabilities": False, "threads": 1}


@pytest.fixture(scope="module")
def corrupted_graph(tmp_path_factory):
    """The geography graph with 20 cities in a wrong continent, and its audit."""
    facts, rng = geography.load_triples(), np.random.default_rng(0)
    cities = {head for head, relation, _ in facts if relation == "city_in"}
    indices = [i for i, (h, r, _) in enumerate(facts) if r == "in_continent" and h in cities]
    correct_tails = {}
    for i in rng.choice(indices, 20, replace=False):
        head, relation, tail = facts[i]
        facts[i] = (head, relation, "Oceania" if tail == "Africa" else "Africa")
        correct_tails[facts[i]] = tail
    directory = tmp_path_factory.mktemp("audited")
    model = factfill.train(facts, out=directory, **OPTIONS | {"plan": "quick"})
    return SimpleNamespace(
        facts=facts,
        correct_tails=correct_tails,
        model_directory=directory,
        audit=model.audit(top=10**6),
    )


def test_audit_lists_each_stored_fact_once_by_descending_suspicion(corrupted_graph):
    audit = corrupted_graph.audit
    assert sorted(audit.select(TRIPLE_COLUMNS).rows()) == sorted(corrupted_graph.facts)
    assert audit["suspicion"].is_sorted(descending=True)


def test_audit_ranks_injected_errors_first_with_corrections_and_evidence(corrupted_graph):
    correct_tails = corrupted_graph.correct_tails
    rows = corrupted_graph.audit.head(100).select(*TRIPLE_COLUMNS, "likelier_tail", "evidence")
    detected = [row for row in rows.rows() if row[:3] in correct_tails]
    corrected = [row for row in detected if row[3] == correct_tails[row[:3]]]
    assert len(detected) >= 12
    assert len(corrected) >= 8
    for head, _, _, correction, evidence in corrected:
        assert evidence.startswith(head)
        assert f" {correction} (" in evidence


def test_audit_correction_is_a_new_fact_that_changes_one_side(corrupted_graph):
    rows = corrupted_graph.audit.drop_nulls("likelier_tail")
    corrections = rows.select("likelier_head", "relation", "likelier_tail").rows()
    assert not set(corrections) & set(corrupted_graph.facts)
    assert ((rows["head"] == rows["likelier_head"]) ^ (rows["tail"] == rows["likelier_tail"])).all()
    assert 0 < len(rows) < len(corrupted_graph.audit)


def test_audit_command_reads_the_cache(corrupted_graph, capsys):
    with pytest.raises(SystemExit) as exit_info:
        main(["audit", str(corrupted_graph.model_directory), "--top", "5", "--format", "jsonl"])
    stdout, stderr = capsys.readouterr()
    assert (exit_info.value.code, stderr) == (0, "")
    expected = corrupted_graph.audit.head(5)
    assert pl.read_ndjson(io.StringIO(stdout), schema=expected.schema).rows() == expected.rows()


def test_audit_rebuilds_a_corrupt_cache_identically_on_more_threads(cache_directory, caplog):
    triples = np.random.default_rng(0).integers((60, 2, 60), size=(700, 3)).tolist()
    facts = [tuple(triple) for triple in triples]
    entities = pl.DataFrame({"id": range(60), "name": [f"n{i}" for i in range(60)]})
    existing_files = set(cache_directory.glob("audits/**/*.parquet"))
    expected = factfill.train(facts, entities=entities, **OPTIONS).audit()
    assert expected["likelier_tail_name"].equals("n" + expected["likelier_tail"])
    (cache_file,) = set(cache_directory.glob("audits/**/*.parquet")) - existing_files
    cache_file.write_bytes(b"")
    with caplog.at_level(logging.INFO, "factfill"):
        actual = factfill.train(facts, entities=entities, **OPTIONS | {"threads": 2}).audit()
    assert "auditing" in caplog.text
    assert actual.equals(expected)


def test_audit_rejects_a_small_graph():
    with pytest.raises(FactfillError, match="500 facts or more"):
        factfill.train(geography.load_triples()[:100], **OPTIONS).audit()


def test_audit_rejects_a_graph_whose_corruptions_are_all_stored():
    star_graph = [(f"leaf{i}", "is_a", "thing") for i in range(600)]
    with pytest.raises(FactfillError, match="no errors to learn from"):
        factfill.train(star_graph, **OPTIONS | {"dim": 32, "epochs": 8}).audit()
