"""The sample texts are model-written."""

import gzip
import json

import pytest

from factfill.errors import FactfillError
from factfill.text.documents import read_corpus_passages

SENTENCE = "Ada was born in London."
EXPECTED_MENTIONS = [("ada", "was born in", "london")]


@pytest.fixture
def entities(make_entities):
    return make_entities(ada="Ada", london="London", paris="Paris")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"\ufeff{SENTENCE}\r\n"),
        ("a.txt.gz", gzip.compress(SENTENCE.encode())),
        ("a.jsonl", '{"text": null}\n\n' + json.dumps({"text": f"\ud800Paris\n{SENTENCE}"})),
        ("a.jsonl.gz", gzip.compress(json.dumps({"text": SENTENCE}).encode())),
        ("a.json", json.dumps([{"text": None}, {"id": 1, "text": SENTENCE}])),
        ("b.json", json.dumps(["", SENTENCE], indent=1)),
        ("c.json", json.dumps({"text": SENTENCE}, indent=1)),
        ("deep/wiki_00", "[[ada|She]] was born in [[london]]"),
    ],
)
def test_corpus_reader_supports_each_format(entities, write_file, tmp_path, name, content):
    assert entities.list_mentions(write_file(content, name)) == EXPECTED_MENTIONS
    write_file("Ada saw Paris", ".hidden/notes.txt")
    write_file("Ada saw Paris", "picture.png")
    assert entities.list_mentions(tmp_path) == EXPECTED_MENTIONS


def test_corpus_reader_splits_long_line_between_words(entities, write_file):
    corpus_data = entities.process_corpus(write_file("filler " * 40_000 + SENTENCE))
    assert corpus_data.coverage.word_count == 3 + 40_000 + 5
    assert corpus_data.sentences["line"].to_list() == [1]


def test_corpus_reader_reports_invalid_input(entities, write_file, tmp_path):
    with pytest.raises(FactfillError, match="contains no text files"):
        entities.process_corpus(tmp_path)
    with pytest.raises(FactfillError, match=r"`corpus` .*missing\.txt does not exist"):
        entities.process_corpus(tmp_path / "missing.txt")
    for line in ('{"body": "a"}', "plain", "[1]", '{"text": ["a"]}'):
        with pytest.raises(FactfillError, match="line 2: expected one object"):
            entities.process_corpus(write_file('{"text": "a"}\n' + line, "a.jsonl"))


@pytest.mark.parametrize(("name", "template"), [("a.txt", "%s"), ("a.json", '[{"text": "%s"}]')])
def test_corpus_reader_accepts_line_of_20_megabytes(write_file, name, template):
    text = "filler " * 3_000_000
    passages = read_corpus_passages([write_file(template % text, name)])
    assert "".join(passage.text for passage in passages) == text


@pytest.mark.parametrize("text", ["[" * 200_000, '{"a":' * 200_000 + "1" + "}" * 200_000], ids=len)
def test_corpus_reader_rejects_deep_nesting(write_file, text):
    with pytest.raises(FactfillError, match="nested deeper than the limit"):
        list(read_corpus_passages([write_file(text, "a.json")]))
