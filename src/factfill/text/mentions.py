"""Mentions: the words between two entities in a sentence, for distant supervision."""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.text.entity_linking import AnnotatedBatch
from factfill.text.excerpts import extract_excerpts
from factfill.text.segmentation import Segmentation, join_token_spans

MAX_MENTION_TOKENS = 12
_MAX_SUBJECT_DISTANCE = 24  # tokens before a mention; an excerpt may omit a more distant subject

SPAN_COLUMNS = ("first_start", "first_end", "second_start", "second_end")
MENTION_SCHEMA = pl.Schema(
    {"first": pl.Int32(), "second": pl.Int32(), "mention": pl.String(), "pattern": pl.String()}
    | {"sentence": pl.Int64()}
    | dict.fromkeys(SPAN_COLUMNS, pl.Int32())
)
"""Two entity indices, the words between them and their lexical pattern; then a row index of the
sentence table, and each name's character span [start, end) in that sentence. The subject of a
description has a null span in a sentence that does not name it."""
SENTENCE_SCHEMA = pl.Schema({"text": pl.String(), "file": pl.String(), "line": pl.Int64()})


def extract_batch_mentions(batch: AnnotatedBatch) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the mention table and the sentence table of `batch`."""
    if not len(batch.name_entities):
        return pl.DataFrame(schema=MENTION_SCHEMA), pl.DataFrame(schema=SENTENCE_SCHEMA)
    segmentation = Segmentation(batch)
    sentence_starts = segmentation.sentence_starts[batch.name_starts]
    pairs = np.hstack(
        [*_pair_names(batch, sentence_starts), _pair_subjects(batch, sentence_starts)]
    )
    pairs = pairs[:, np.argsort(pairs[-1], kind="stable")]
    pairs = pairs[:, pairs[0] != batch.name_entities[pairs[-1]]]
    first_entities, first_names, mention_starts, second_names = pairs

    mention_ends = batch.name_starts[second_names]
    has_first_name = first_names != UNKNOWN_INDEX
    first_starts = np.where(has_first_name, batch.name_starts[first_names], mention_starts)
    is_subject = first_entities == batch.passage_subjects[batch.token_passages[mention_ends]]
    excerpt_starts = np.maximum(first_starts, mention_starts - _MAX_SUBJECT_DISTANCE)
    excerpts = extract_excerpts(batch, segmentation, excerpt_starts, batch.name_ends[second_names])
    excerpt_offsets = excerpts.character_offsets[excerpts.span_rows]

    def locate_names(names: IntArray) -> list[pl.Series]:
        return [
            pl.Series(segmentation.character_starts[batch.name_starts[names]] - excerpt_offsets),
            pl.Series(segmentation.character_ends[batch.name_ends[names] - 1] - excerpt_offsets),
        ]

    omits_first_name = pl.Series(~has_first_name | (first_starts < excerpt_starts))
    columns = [
        first_entities,
        batch.name_entities[second_names],
        join_token_spans(batch.tokens.surface_forms + " ", mention_starts, mention_ends),
        segmentation.build_patterns(first_starts, mention_starts, second_names, is_subject),
        excerpts.span_rows,
        *(bounds.set(omits_first_name, None) for bounds in locate_names(first_names)),
        *locate_names(second_names),
    ]
    mentions = pl.DataFrame(dict(zip(MENTION_SCHEMA, columns, strict=True)), MENTION_SCHEMA)
    return mentions, pl.DataFrame(excerpts.rows, SENTENCE_SCHEMA, orient="row")


def drop_unused_sentences(
    rows: pl.DataFrame, sentences: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Drop the `sentences` that `rows["sentence"]` does not reference, and reindex that column."""
    used_indices = rows["sentence"].drop_nulls().unique().sort()
    reindexed = rows.with_columns(pl.col("sentence").rank("dense").cast(pl.Int64) - 1)
    return reindexed, sentences[used_indices]


def _pair_names(batch: AnnotatedBatch, sentence_starts: IntArray) -> list[IntArray]:
    """Return [4, pairs] arrays: first entity, first name, the mention's start, second name."""
    pairs = []
    for step in range(1, MAX_MENTION_TOKENS + 2):
        is_close = batch.name_starts[step:] - batch.name_ends[:-step] <= MAX_MENTION_TOKENS
        names = np.flatnonzero(is_close & (sentence_starts[step:] == sentence_starts[:-step]))
        pairs.append(
            np.stack([batch.name_entities[names], names, batch.name_ends[names], names + step])
        )
    return pairs


def _pair_subjects(batch: AnnotatedBatch, sentence_starts: IntArray) -> IntArray:
    """Return the same array for each description's subject, which the sentence need not name."""
    subjects = batch.passage_subjects[batch.token_passages[batch.name_starts]]
    subject_names = np.maximum.accumulate(
        np.where(batch.name_entities == subjects, np.arange(len(subjects)), UNKNOWN_INDEX)
    )
    subject_ends = np.where(subject_names == UNKNOWN_INDEX, 0, batch.name_ends[subject_names])
    mention_starts = np.maximum.reduce(
        [sentence_starts, subject_ends, batch.name_starts - MAX_MENTION_TOKENS]
    )
    subject_names[batch.name_ends[subject_names] <= sentence_starts] = UNKNOWN_INDEX
    names = np.flatnonzero(subjects != UNKNOWN_INDEX)
    return np.stack([subjects[names], subject_names[names], mention_starts[names], names])
