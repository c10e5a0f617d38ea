import json
import random

import pytest

import factfill
from factfill.cli import main

TRAINING_FACTS = [
    *[("a", "near", "b"), ("b", "near", "a"), ("c", "near", "d")],
    *[("a", "has", "c"), ("c", "in", "a"), ("b", "has", "d")],
    *[("a", "likes", "d"), ("b", "likes", "c"), ("d", "likes", "b")],
]
TEST_FACTS = [
    ("a", "likes", "d"),
    ("d", "near", "c"),
    ("d", "in", "b"),
    ("x", "new", "a"),
    ("c", "likes", "b", 0),
]


def test_inspect_counts_every_row():
    report = factfill.inspect(
        [("a", "r", "b", 1)] * 2 + [("b", "r", "c", None), ("c", "s", "a", 0)]
    )
    expected = {"rows": 4, "facts": 2, "duplicates": 1, "false_facts": 1, "entities": 3}
    assert {key: report[key] for key in expected} == expected
    assert report["by_relation"]["r"]["facts"] == 2


def test_inspect_reports_inverse_relations_and_leakage():
    report = factfill.inspect(TRAINING_FACTS, valid=[("x", "new", "a")], test=TEST_FACTS)
    inverses = {
        name: (row["mirror"], row["mirrored"]) for name, row in report["by_relation"].items()
    }
    assert inverses == {
        "near": ("near", 1),
        "has": ("in", 1),
        "in": ("has", 1),
        "likes": (None, None),
    }
    assert report["splits"]["test"] == {
        "facts": 4,
        "shared": 1,
        "mirrored": 1,
        "inverse": 1,
        "in_valid": 1,
        "unseen": 1,
        "unseen_entities": 1,
        "unseen_relations": 1,
    }
    assert report["splits"]["valid"]["shared"] == 0
    assert report["text"] is None


def test_inspect_leakage_matches_a_naive_count():
    rng = random.Random(0)
    pairs = [(f"e{rng.randrange(30)}", f"e{rng.randrange(30)}") for _ in range(300)]
    facts = [(h, "r", t) for h, t in pairs] + [(t, "s", h) for h, t in pairs]
    train, test = set(rng.sample(facts, 400)), set(rng.sample(facts, 100))
    test_only = test - train
    symmetric = {(h, r, t) for h, r, t in test_only if (t, r, h) in train}
    inverse = {(h, r, t) for h, r, t in test_only - symmetric if (t, "rs"[r == "r"], h) in train}
    leakage = factfill.inspect(sorted(train), test=sorted(test))["splits"]["test"]
    expected = [len(test & train), len(symmetric), len(inverse)]
    assert all(expected)
    assert [leakage["shared"], leakage["mirrored"], leakage["inverse"]] == expected


def test_inspect_lists_near_duplicate_ids_without_merging_them():
    report = factfill.inspect([("old oak", "is", "caf\xe9"), ("old\xa0oak", "Is", "cafe\u0301")])
    assert report["entities"] == 4
    expected = [["Is", "is"], ["cafe\u0301", "caf\xe9"], ["old oak", "old\xa0oak"]]
    assert report["look_alikes"] == expected


def test_inspect_reports_text_coverage(tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("The oak stands by the river.")
    facts = [("a", "r", "b"), ("b", "r", "river")]
    entities = [("a", "oak", "a tree"), ("b", "elm", None), ("z", "ash", None)]
    coverage = factfill.inspect(facts, entities=entities, corpus=corpus)["text"]
    expected = {"with_name": 2, "with_description": 1, "in_no_fact": 1, "named_in_corpus": 2}
    assert {key: coverage[key] for key in expected} == expected


def test_inspect_command_prints_a_summary_or_json(tmp_path, monkeypatch, capsys):
    def run_inspect(arguments):
        with pytest.raises(SystemExit, check=lambda error: not error.code):
            main(["inspect", *arguments.split()])
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    (tmp_path / "1.csv").write_text("Subject,Predicate,Object,No\x1bte\n" + "a,r,b,x\n" * 2)
    (tmp_path / "2.tsv").write_text("b\tr\ta\n")
    (tmp_path / "names.csv").write_text("id,name\na,oak\n")
    summary = run_inspect("1.csv 2.tsv --test 2.tsv --entities names.csv")
    for expected in (
        "2 of facts, 1 skipped",
        "Subject as head",
        "not read: No\ufffdte",
        "duplicates: 1",
        "symmetric relations: 1",
        "test: training leaks 1 of 1 facts",
        "with name: 1",
    ):
        assert expected in summary
    report = json.loads(run_inspect("1.csv 2.tsv --json"))
    assert (report["rows"], report["facts"]) == (3, 2)
    assert [source["format"] for source in report["sources"]] == ["CSV", "TSV"]
