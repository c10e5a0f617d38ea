"""Occurrences of entity names in other entities' names and descriptions.

Entity linking selects at most one sense of a name. Here all are kept, as reranker features.
"""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.text.lexicon import NO_NODE, Tokens
from factfill.text.name_index import MAX_SENSES_PER_NAME

MAX_MATCH_TOKENS = 6
MAX_MATCHES_PER_ENTITY = 200
"""The earliest matches are kept."""

_HASH_MULTIPLIER = 0x5851F42D4C957F2D


def match_names(texts: Tokens, names: Tokens, name_entities: IntArray) -> pl.DataFrame:
    """Return the first match, by stems, of a name of `named_entity` in the text of `entity`.

    `texts` has one text per entity, and `name_entities` is the entity of each text in `names`.
    The other columns are:

    - `position`: the number of content words before the match
    - `trailing_word_count`: the number of tokens after it
    - `length`: the number of tokens in the name
    - `sense_count`: the number of entities that have the name
    - `is_exact`: whether the words match as well as their stems
    - `is_nested`: whether a longer match contains it
    """
    name_lengths = np.bincount(names.text_indices, minlength=len(name_entities))
    name_starts = np.cumsum(name_lengths) - name_lengths
    content_counts = np.bincount(names.text_indices, names.nodes != NO_NODE)
    has_content = np.isin(np.arange(len(name_entities)), np.flatnonzero(content_counts))
    text_starts = np.searchsorted(texts.text_indices, texts.text_indices)
    text_ends = np.searchsorted(texts.text_indices, texts.text_indices, side="right")
    content_offsets = np.append(0, np.cumsum(texts.nodes != NO_NODE))
    match_ends = np.zeros(len(texts), np.int64)  # of the longest match so far at each token
    matches_by_length = []
    for length in range(MAX_MATCH_TOKENS, 0, -1):
        rows = np.flatnonzero(has_content & (name_lengths == length))
        senses = (
            _hash_ngrams(names, name_starts[rows], length)
            .with_columns(named_entity=name_entities[rows])
            .unique(["stem_hash", "named_entity"], keep="first", maintain_order=True)
            .with_columns(sense_count=pl.len().over("stem_hash"))
            .filter(pl.col("sense_count") <= MAX_SENSES_PER_NAME)
        )
        ngram_starts = np.flatnonzero(np.arange(len(texts)) + length <= text_ends)
        ngrams = _hash_ngrams(texts, ngram_starts, length).with_columns(start=ngram_starts)
        matches = ngrams.join(senses, on="stem_hash")
        starts = matches["start"].to_numpy()
        positions = content_offsets[starts] - content_offsets[text_starts[starts]]
        is_nested = np.maximum.accumulate(match_ends)[starts] >= starts + length
        matches_by_length.append(
            matches.select(
                pl.Series("entity", texts.text_indices[starts]),
                "named_entity",
                pl.Series("position", positions),
                pl.Series("trailing_word_count", text_ends[starts] - starts - length),
                pl.lit(length).alias("length"),
                "sense_count",
                (pl.col("word_hash") == pl.col("word_hash_right")).alias("is_exact"),
                pl.Series("is_nested", is_nested),
            )
        )
        match_ends[starts] = np.maximum(match_ends[starts], starts + length)
    counts = pl.col("position", "trailing_word_count", "length", "sense_count")
    return (
        pl.concat(matches_by_length)
        .filter(pl.col("entity") != pl.col("named_entity"))
        .sort("entity", "is_nested", "position", "trailing_word_count", "named_entity")
        .unique(["entity", "named_entity"], keep="first", maintain_order=True)
        .filter(pl.int_range(pl.len()).over("entity") < MAX_MATCHES_PER_ENTITY)
        .with_columns(counts.clip(0, 255).cast(pl.UInt8))
        .sort("entity", "named_entity")
    )


def _hash_ngrams(tokens: Tokens, starts: IntArray, length: int) -> pl.DataFrame:
    """Return the `stem_hash` and `word_hash` of the `length` tokens at each of `starts`."""
    stem_ids = np.where(tokens.nodes == NO_NODE, -1 - tokens.word_ids, tokens.nodes)
    hashes = {}
    for column, ids in (("stem_hash", stem_ids), ("word_hash", tokens.word_ids)):
        hashes[column] = np.zeros(len(starts), np.int64)
        for offset in range(length):
            hashes[column] = hashes[column] * _HASH_MULTIPLIER + ids[starts + offset]
    return pl.DataFrame(hashes)
