"""The sample texts are model-written."""

import pytest

from factfill.text.excerpts import MAX_SENTENCE_TOKENS
from factfill.text.mentions import SPAN_COLUMNS


def list_excerpts(corpus_data):
    """Return each mention's sentence, and the substrings at its two spans."""
    mentions = corpus_data.mentions
    rows = mentions.select(
        corpus_data.sentences["text"].gather(mentions["sentence"]), *SPAN_COLUMNS
    )
    return [
        (text, text[first_start:first_end], text[second_start:second_end])
        for text, first_start, first_end, second_start, second_end in rows.iter_rows()
    ]


@pytest.mark.parametrize(
    ("sentence", "first", "second"),
    [
        ('"Dr. ADA  (b. 1815) loved London!"', "ADA", "London"),
        ("The ﬁne ½ of Ａｄａ’s cafe\u0301 is in Lon\u00addon.", "Ａｄａ", "Lon\u00addon"),
        ("[[ada|She]] saw [[ london ]].", "[[ada|She]]", "[[ london ]]"),
        ("Ada joined Go! Club today.", "Ada", "Go! Club"),
        ("Ada，去了東京。", "Ada", "東京"),
    ],
)
def test_excerpt_preserves_original_text(entities, write_file, sentence, first, second):
    path = write_file(f"It rained 😀 today. {sentence} Then it stopped.")
    assert list_excerpts(entities.process_corpus(path)) == [(sentence, first, second)]


def test_excerpts_are_deduplicated_and_long_sentences_truncated(entities, write_file):
    filler = "word " * 200
    path = write_file(f"Ada, London and Paris.\n{filler}Paris met Ada {filler}")
    corpus_data = entities.process_corpus(path)
    assert (len(corpus_data.mentions), len(corpus_data.sentences)) == (4, 2)
    window, *names = list_excerpts(corpus_data)[-1]
    assert names == ["Paris", "Ada"]
    assert window[0] == window[-1] == "…"
    assert len(window.split()) < MAX_SENTENCE_TOKENS
