"""Accumulation of a corpus's mentions in bounded memory."""

import logging

import polars as pl

from factfill.text.entity_linking import AnnotatedBatch
from factfill.text.mentions import (
    MENTION_SCHEMA,
    SENTENCE_SCHEMA,
    drop_unused_sentences,
    extract_batch_mentions,
)

log = logging.getLogger("factfill")

MAX_MENTIONS_PER_PAIR = 8
MAX_MENTION_COUNT = 3_000_000


class MentionCollector:
    """Keeps the earliest distinct mentions of every ordered entity pair."""

    def __init__(self) -> None:
        self._mentions = [pl.DataFrame(schema=MENTION_SCHEMA)]
        self._sentences = [pl.DataFrame(schema=SENTENCE_SCHEMA)]
        self._is_truncated = False

    def add_batch(self, batch: AnnotatedBatch) -> None:
        """Extract and store the mentions of `batch`."""
        mentions, sentences = extract_batch_mentions(batch)
        sentence_offset = sum(map(len, self._sentences))
        self._mentions.append(mentions.with_columns(pl.col("sentence") + sentence_offset))
        self._sentences.append(sentences)
        if sum(map(len, self._mentions)) > 2 * MAX_MENTION_COUNT:
            self._prune_mentions()

    def build_frames(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the mention table, and the sentence table that it references."""
        self._prune_mentions()
        if self._is_truncated:
            log.warning(f"the text exceeds {MAX_MENTION_COUNT:,} mentions; dropped the excess")
        return self._mentions[0], self._sentences[0]

    def _prune_mentions(self) -> None:
        """Apply both limits. Every pair keeps one mention before any pair keeps two."""
        key = pl.struct("first", "second", "mention", pl.col("pattern").is_null())
        kept = (
            pl.concat(self._mentions)
            .filter(key.is_first_distinct())
            .with_columns(rank_in_pair=pl.int_range(pl.len()).over("first", "second"))
            .filter(pl.col("rank_in_pair") < MAX_MENTIONS_PER_PAIR)
        )
        if len(kept) > MAX_MENTION_COUNT:
            self._is_truncated = True
            kept = kept.filter(pl.col("rank_in_pair").rank("ordinal") <= MAX_MENTION_COUNT)
        mentions, sentences = drop_unused_sentences(
            kept.drop("rank_in_pair"), pl.concat(self._sentences)
        )
        self._mentions = [mentions]
        self._sentences = [sentences]
