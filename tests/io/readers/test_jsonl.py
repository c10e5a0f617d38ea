import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input, read_triples
from factfill.io.readers import jsonl


@pytest.mark.parametrize(
    "text",
    [
        '{"head": 7, "relation": "r", "tail": "b"}\n\n{"tail": "b", "relation": "r", "head": "07"}',
        '[7.0, "r", "b"]\n["07", "r", "b"]',
        '[[7, "r", "b"], ["07", "r", "b"]]',
        '{\n"head": {"id": 7}, "p": "r", "o": "b"}\n{\n"head": {"id": "07"}, "p": "r", "o": "b"}',
    ],
    ids=["objects", "arrays", "one array", "pretty-printed"],
)
def test_read_json_accepts_lines_arrays_and_documents(read_ids, write_text, monkeypatch, text):
    monkeypatch.setattr(jsonl, "RECORD_BATCH_SIZE", 1)
    assert read_ids(write_text(text, "f.jsonl")) == [("7", "r", "b"), ("07", "r", "b")]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"head": "c", "rel', "is not JSON"),
        ("7", "not an object"),
        ('{"head": "c", "relation": "r", "tail": null}', "has no tail"),
    ],
)
def test_read_json_reports_invalid_line(get_row_counts, write_text, line, problem):
    path = write_text('{"head": "a", "relation": "r", "tail": "b"}\n\n' + line)
    with pytest.raises(FactfillError, match=f"line 3: .*{problem}.*`skip_bad_rows=True`"):
        read_triples(path)
    assert get_row_counts(read_input(path, skip_bad_rows=True).statistics[0]) == (2, 1, 0, 0, 1)


def test_read_json_escapes_lone_surrogate(read_ids, write_text):
    assert read_ids(write_text(r'["a", "r", "b\ud83d"]')) == [("a", "r", r"b\ud83d")]
