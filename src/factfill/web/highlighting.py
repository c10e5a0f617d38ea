"""Splitting of a sentence at the mentions of a triple's head and tail."""

from typing import Literal, TypedDict

SideName = Literal["head", "tail"]
Span = tuple[int, int]
"""A start and an exclusive end, in Unicode code points."""


class SentenceSegment(TypedDict):
    """A substring of a sentence. `names` is the side of the fact that it mentions, if any."""

    text: str
    names: SideName | None


def split_at_mentions(
    sentence: str, head_span: Span | None, tail_span: Span | None
) -> list[SentenceSegment]:
    """Return non-empty segments whose concatenation is `sentence`.

    A span is None if the sentence does not mention that entity, as a description may not.
    """
    spans: dict[SideName, Span | None] = {"head": head_span, "tail": tail_span}
    segments: list[SentenceSegment] = []
    offset = 0
    for (start, end), side in sorted((span, side) for side, span in spans.items() if span):
        segments.append({"text": sentence[offset:start], "names": None})
        segments.append({"text": sentence[max(start, offset) : end], "names": side})
        offset = max(end, offset)
    segments.append({"text": sentence[offset:], "names": None})
    return [segment for segment in segments if segment["text"]]
