import random

import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples


def make_row(head="a", relation="r", tail="b", confidence=None, mention=None):
    return (head, relation, tail, confidence, mention, None)


def test_skip_bad_rows_logs_invalid_triple_rows(write_text, caplog):
    triples = read_triples(write_text("a,r,b,1\nc,r\nd,r,e,7\na,r,b,"), skip_bad_rows=True)
    assert triples.rows() == [make_row(confidence=1), make_row()]
    assert "skipped 2 invalid of 4 rows" in caplog.text and "line 2" in caplog.text


def test_skip_bad_rows_counts_invalid_entity_rows(write_text):
    nodes = write_text("id,name\na,oak\n,ash")
    loaded = read_input([("a", "r", "b")], entities=nodes, skip_bad_rows=True)
    assert loaded.entities["name"].to_list() == ["oak"]
    assert loaded.statistics[1].invalid_row_count == 1


def test_read_statistics_count_every_row(get_row_counts, write_text):
    path = write_text(
        "Trees\n\nhead,relation,tail,note\na,r,b\na,r,b\nc,r\nhead,relation,tail,note\n"
    )
    (statistics,) = read_input(path, skip_bad_rows=True).statistics
    assert get_row_counts(statistics) == (6, 2, 0, 3, 1)
    assert statistics.column_roles[2:] == [
        {"column": "tail", "read_as": "tail"},
        {"column": "note", "read_as": None},
    ]


def test_read_statistics_report_uses_public_keys(write_text):
    path = write_text("head,relation,tail\n" * 2 + "a,r,b\n" * 3 + "c,r\n")
    (statistics,) = read_input(path, skip_bad_rows=True).statistics
    assert statistics.to_report() == {
        "source": str(path),
        "format": "CSV",
        "layout": "plain",
        "rows": 6,
        "facts": 3,
        "about_entities": 0,
        "passed_over": 2,
        "refused": 1,
        "columns": [{"column": role, "read_as": role} for role in ("head", "relation", "tail")],
    }


@pytest.mark.parametrize("seed", range(10))
def test_row_validation_matches_naive_filter(get_row_counts, write_text, seed):
    rng = random.Random(seed)
    choices = (
        ["a", "b", "c", ""],
        ["is_a", "near", ""],
        ["x", "y", ""],
        ["", "0", "0.5", "2", "?"],
    )
    rows = [("a", "is_a", "x", "1"), *(tuple(map(rng.choice, choices)) for _ in range(60))]
    non_empty_rows = [row for row in rows if any(row)]
    expected = [
        make_row(*ids, float(confidence) if confidence else None)
        for *ids, confidence in rows
        if all(ids) and confidence not in ("2", "?")
    ]
    path = write_text("\n".join(["head,relation,tail,confidence", *map(",".join, rows)]))
    loaded = read_input(path, skip_bad_rows=True)
    assert loaded.triples.rows() == expected
    invalid_count = len(non_empty_rows) - len(expected)
    expected_counts = (len(non_empty_rows) + 1, len(expected), 0, 1, invalid_count)
    assert get_row_counts(loaded.statistics[0]) == expected_counts


def test_skip_bad_rows_is_not_advised_if_most_rows_are_invalid(write_text):
    path = write_text("a,r,b,12\nb,r,c,7\nc,r,d,1")
    with pytest.raises(FactfillError, match=r"in column 4 \(2 of 3 rows") as error:
        read_triples(path)
    assert str(error.value).endswith("leave that column out with `columns='head,relation,tail,-'`")
    assert len(read_triples(path, columns="head,relation,tail,-")) == 3
