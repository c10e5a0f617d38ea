"""The verbatim sentences that serve as the provenance of mentions."""

import re
from typing import NamedTuple

import numpy as np

from factfill.array_types import IntArray
from factfill.text.entity_linking import AnnotatedBatch
from factfill.text.segmentation import Segmentation

MAX_SENTENCE_TOKENS = 60  # a longer sentence is truncated to a window
_WINDOW_MARGIN = 6  # tokens
_WINDOW_ALIGNMENT = 16  # tokens; aligned bounds let adjacent mentions share a window
_LEADING_PUNCTUATION = "\"'“‘«([¿¡「$£€#"
_TRAILING_PUNCTUATION = re.compile(r"(?: ?[.!?]|[^\w\s\[「]){0,8}")


class Excerpts(NamedTuple):
    """The distinct sentences, or windows of long sentences, that contain some token spans."""

    rows: list[tuple[str, str, int | None]]
    """The text, file and line of each excerpt."""
    span_rows: IntArray
    """The index in `rows` of each span's excerpt."""
    character_offsets: IntArray
    """The offset of each excerpt in its passage, counting a leading ellipsis as a character."""


def extract_excerpts(
    batch: AnnotatedBatch, segmentation: Segmentation, span_starts: IntArray, span_ends: IntArray
) -> Excerpts:
    """Return the excerpts that contain the token spans [span_starts, span_ends)."""
    windows, span_rows = np.unique(
        _compute_window_keys(segmentation, span_starts, span_ends), return_inverse=True
    )
    first_tokens = windows >> 32
    last_tokens = (windows & 0xFFFFFFFF) - 1
    columns = [
        batch.token_passages[first_tokens],
        segmentation.character_starts[first_tokens],
        segmentation.character_ends[last_tokens],
        first_tokens > segmentation.sentence_starts[first_tokens],
        last_tokens + 1 < segmentation.sentence_ends[last_tokens],
    ]
    rows, character_offsets = [], []
    for passage, start, end, truncates_left, truncates_right in np.stack(columns, axis=1).tolist():
        text, file, line, _ = batch.passages[passage]
        while start and text[start - 1] in _LEADING_PUNCTUATION:
            start -= 1
        punctuation = _TRAILING_PUNCTUATION.match(text, end)
        excerpt = text[start : punctuation.end() if punctuation else end]
        rows.append(("…" * truncates_left + excerpt + "…" * truncates_right, file, line))
        character_offsets.append(start - truncates_left)
    return Excerpts(rows, span_rows, np.array(character_offsets, np.int64))


def _compute_window_keys(
    segmentation: Segmentation, span_starts: IntArray, span_ends: IntArray
) -> IntArray:
    """Return `start << 32 | end` for the token window around each span."""
    sentence_starts = segmentation.sentence_starts[span_starts]
    sentence_ends = segmentation.sentence_ends[span_ends - 1]
    first_blocks = (span_starts - _WINDOW_MARGIN - sentence_starts).clip(0) // _WINDOW_ALIGNMENT
    last_blocks = (span_ends + _WINDOW_MARGIN - sentence_starts) // _WINDOW_ALIGNMENT
    starts = sentence_starts + first_blocks * _WINDOW_ALIGNMENT
    ends = sentence_starts + (last_blocks + 1) * _WINDOW_ALIGNMENT
    is_long = sentence_ends - sentence_starts > MAX_SENTENCE_TOKENS
    starts = np.where(is_long, starts, sentence_starts)
    ends = np.where(is_long, np.minimum(ends, sentence_ends), sentence_ends)
    return np.asarray(starts << 32 | ends)
