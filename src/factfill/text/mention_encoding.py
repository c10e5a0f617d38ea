"""Bag-of-words encoding of mentions, for the embedding models that use them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from factfill.array_types import IntArray, State
from factfill.graph.triples import HEAD, TAIL, TripleTable
from factfill.graph.vocabulary import UNKNOWN_INDEX, Vocabulary
from factfill.text.tokenization import tokenize


@dataclass(frozen=True)
class MentionEncoder:
    """A model's word vocabulary, and the corpus mentions of entity pairs."""

    words: Vocabulary
    corpus_mentions: pl.DataFrame | None
    """`first`, `second` and `mention` of `CorpusData.mentions`; independent of the triples."""

    @classmethod
    def from_triples(
        cls, positives: TripleTable, corpus_mentions: pl.DataFrame | None
    ) -> tuple[Self, pl.DataFrame]:
        """Return an encoder for the mentions of `positives`, and their `collect_mentions` table."""
        mentions = collect_mentions(positives, corpus_mentions)
        if corpus_mentions is not None:
            corpus_mentions = corpus_mentions.select("first", "second", "mention")
        words = Vocabulary.from_columns([tokenize(mentions["mention"]).explode().drop_nulls()])
        return cls(words, corpus_mentions), mentions

    def get_state(self) -> State:
        """Return the values that a model directory stores."""
        return {"words": self.words.to_frame(), "corpus_mentions": self.corpus_mentions}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore an encoder from the result of `get_state`."""
        return cls(Vocabulary.from_frame(state["words"]), state["corpus_mentions"])

    def encode_mentions(self, mentions: pl.Series) -> sparse.csr_array:
        """Return the binary [mentions, words] matrix. Unknown words are ignored."""
        tokens = tokenize(mentions).list.unique().to_frame("word").with_row_index().explode("word")
        rows = tokens["index"].to_numpy()
        columns = self.words.encode(tokens["word"])
        is_known = columns != UNKNOWN_INDEX
        ones = np.ones(is_known.sum(), np.float32)
        shape = len(mentions), len(self.words)
        return sparse.csr_array((ones, (rows[is_known], columns[is_known])), shape=shape)

    def encode_queries(self, queries: IntArray, query_mentions: pl.Series) -> sparse.csr_array:
        """Encode `query_mentions`; for a null, average the corpus mentions of the query's pair."""
        pair_mentions = _find_pair_mentions(self.corpus_mentions, queries)
        pair_mentions = pair_mentions.filter(
            query_mentions.is_null().gather(pair_mentions["position"])
        )
        positions = pair_mentions["position"].to_numpy()
        weights = (1 / np.bincount(positions)[positions]).astype(np.float32)
        shape = len(queries), len(positions)
        averaging = sparse.csr_array((weights, (positions, np.arange(len(positions)))), shape=shape)
        mean_bags = averaging @ self.encode_mentions(pair_mentions["mention"])
        return self.encode_mentions(query_mentions) + mean_bags


def collect_mentions(positives: TripleTable, corpus_mentions: pl.DataFrame | None) -> pl.DataFrame:
    """Return rows of `position` (a row index of `positives`) and `mention`.

    A triple has its own mentions and, by distant supervision, the corpus mentions of its pair.
    """
    return pl.concat([positives.mentions, _find_pair_mentions(corpus_mentions, positives.triples)])


def _find_pair_mentions(corpus_mentions: pl.DataFrame | None, triples: IntArray) -> pl.DataFrame:
    """Return the distinct mentions of each triple's head and tail, in either order."""
    if corpus_mentions is None:
        return pl.DataFrame(schema={"position": pl.Int32, "mention": pl.String})
    positions = np.arange(len(triples), dtype=np.int32)
    pairs = pl.concat(
        pl.DataFrame(
            {"position": positions, "first": triples[:, first], "second": triples[:, second]}
        )
        for first, second in ((HEAD, TAIL), (TAIL, HEAD))
    )
    matches = pairs.join(corpus_mentions.filter(pl.col("mention") != ""), on=["first", "second"])
    return matches.select("position", "mention").unique().sort("position", "mention")
