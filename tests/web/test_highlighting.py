import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factfill.web.highlighting import split_at_mentions

SPANS = st.none() | st.lists(st.integers(0, 12), min_size=2, max_size=2).map(sorted).map(tuple)


@pytest.mark.parametrize(
    ("sentence", "head_span", "tail_span", "expected"),
    [
        ("Lima is in Peru.", (0, 4), (11, 15), "[Lima] is in {Peru}."),
        ("𝄞 Peru has Lima, not Lima", (11, 15), (2, 6), "𝄞 {Peru} has [Lima], not Lima"),
        ("A city in Peru", None, (10, 14), "A city in {Peru}"),
    ],
)
def test_split_marks_only_given_spans(sentence, head_span, tail_span, expected):
    templates = {"head": "[%s]", "tail": "{%s}", None: "%s"}
    segments = split_at_mentions(sentence, head_span, tail_span)
    assert (
        "".join(templates[segment["names"]] % segment["text"] for segment in segments) == expected
    )


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("aß 𝄞", max_size=12), SPANS, SPANS)
def test_segments_concatenate_to_sentence(sentence, head_span, tail_span):
    segments = split_at_mentions(sentence, head_span, tail_span)
    assert "".join(segment["text"] for segment in segments) == sentence
