"""An index of the triples that lexical patterns extract from a corpus, with their provenance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray, State
from factfill.extraction.aggregation import (
    TRIPLE_SPAN_COLUMNS,
    aggregate_by_pair,
    aggregate_by_triple,
    decode_triple_keys,
    encode_triple_keys,
    select_provenance,
)
from factfill.extraction.lexical_patterns import (
    MIN_PATTERN_CONFIDENCE,
    PAIR_COLUMNS,
    extract_relations,
)
from factfill.graph.triples import GraphShape, ScoredTriples, TripleTable
from factfill.runtime.sorted_arrays import find_sorted_keys, lookup_values, take_or_default
from factfill.text.mentions import drop_unused_sentences

_MIN_PROPOSAL_CONFIDENCE = 0.03
_BASE_PROPOSAL_COUNT = 20_000
_PROPOSALS_PER_TRIPLE = 1
_MISSING = -1


class ExtractionStatistics(NamedTuple):
    """One value per triple. All are 0 if no sentence mentions both its head and its tail."""

    sentence_count: IntArray
    """The distinct sentences that mention both entities."""
    max_confidence: FloatArray
    """The highest confidence with which a sentence yields the triple."""
    confidence_sum: FloatArray
    """The sum of those confidences over sentences."""
    pair_max_confidence: FloatArray
    """The highest `max_confidence` of any relation between the entities, in either direction."""
    is_stated: BoolArray
    """Whether `ExtractionIndex.get_provenance` has a sentence for the triple."""


@dataclass(frozen=True, eq=False)
class ExtractionIndex:
    """Precomputed statistics of every co-occurring entity pair and every extracted triple.

    `factfill.extraction.aggregation` defines the keys, and `ExtractionStatistics` the statistics.
    """

    entity_count: int
    relation_count: int
    pair_keys: IntArray
    """Sorted, with each pair in both orders. The next two fields are parallel to it."""
    sentence_counts: IntArray
    pair_max_confidence: FloatArray
    triple_keys: IntArray
    """Sorted, including low-confidence triples. The next three fields are parallel to it."""
    max_confidence: FloatArray
    confidence_sum: FloatArray
    provenance_indices: IntArray
    """A row of `provenance`, or -1 if no sentence states the triple."""
    provenance: pl.DataFrame
    """`sentence`, a row of `sentences`, and the `TRIPLE_SPAN_COLUMNS` in it."""
    sentences: pl.DataFrame
    """`text` and `source`."""
    proposal_keys: IntArray
    """The sorted keys of the triples that `propose_triples` returns."""

    @classmethod
    def fit(
        cls,
        mentions: pl.DataFrame,
        sentences: pl.DataFrame,
        positives: TripleTable,
        shape: GraphShape,
    ) -> Self:
        """Extract triples from the `mentions` and `sentences` of `CorpusData`.

        `positives` supervises the patterns, so it must not contain held-out triples.
        """
        mentions = mentions.filter(pl.max_horizontal(PAIR_COLUMNS) < shape.entity_count)
        extractions = extract_relations(mentions, positives, shape.relation_count)
        triple_rows = aggregate_by_triple(mentions, extractions, shape)
        pair_rows = aggregate_by_pair(mentions, triple_rows, shape)
        triple_keys = triple_rows["key"].to_numpy()
        max_confidence = triple_rows["max_confidence"].to_numpy()
        is_stated = triple_rows["is_stated"].to_numpy()
        provenance, sentences = drop_unused_sentences(
            select_provenance(mentions, triple_rows.filter(is_stated)), sentences
        )
        provenance_indices = np.where(is_stated, np.cumsum(is_stated) - 1, _MISSING)
        source = pl.concat_str("file", "line", separator=":", ignore_nulls=True)
        return cls(
            entity_count=shape.entity_count,
            relation_count=shape.relation_count,
            pair_keys=pair_rows["pair_key"].to_numpy(),
            sentence_counts=pair_rows["sentence_count"].to_numpy(),
            pair_max_confidence=pair_rows["max_confidence"].to_numpy(),
            triple_keys=triple_keys,
            max_confidence=max_confidence,
            confidence_sum=triple_rows["confidence_sum"].to_numpy(),
            provenance_indices=provenance_indices.astype(np.int32),
            provenance=provenance,
            sentences=sentences.select("text", source=source),
            proposal_keys=_select_proposal_keys(triple_keys, max_confidence, positives, shape),
        )

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore an index from the result of `get_state`."""
        return cls(
            entity_count=state["entity_count"],
            relation_count=state["relation_count"],
            pair_keys=state["pair_keys"],
            sentence_counts=state["sentence_counts"],
            pair_max_confidence=state["pair_max_confidence"],
            triple_keys=state["triple_keys"],
            max_confidence=state["max_confidence"],
            confidence_sum=state["confidence_sum"],
            provenance_indices=state["provenance_indices"],
            provenance=state["provenance"],
            sentences=state["sentences"],
            proposal_keys=state["proposal_keys"],
        )

    def get_state(self) -> State:
        """Return the values to store. The keys are part of the model directory format."""
        return {
            "entity_count": self.entity_count,
            "relation_count": self.relation_count,
            "pair_keys": self.pair_keys,
            "sentence_counts": self.sentence_counts,
            "pair_max_confidence": self.pair_max_confidence,
            "triple_keys": self.triple_keys,
            "max_confidence": self.max_confidence,
            "confidence_sum": self.confidence_sum,
            "provenance_indices": self.provenance_indices,
            "provenance": self.provenance,
            "sentences": self.sentences,
            "proposal_keys": self.proposal_keys,
        }

    def resize(self, shape: GraphShape) -> Self:
        """Re-encode the keys for `shape`, which appends entities or relations to the vocabularies.

        The keys stay sorted. The appended entities and relations have no extractions.
        """

        def reencode_keys(triple_keys: IntArray) -> IntArray:
            return encode_triple_keys(decode_triple_keys(triple_keys, self._shape), shape)

        entities, other_entities = np.divmod(self.pair_keys, self.entity_count)
        return replace(
            self,
            entity_count=shape.entity_count,
            relation_count=shape.relation_count,
            pair_keys=entities * shape.entity_count + other_entities,
            triple_keys=reencode_keys(self.triple_keys),
            proposal_keys=reencode_keys(self.proposal_keys),
        )

    def get_statistics(self, triples: IntArray) -> ExtractionStatistics:
        """Look up `triples`. Those with an index outside the vocabularies get zeros."""
        pair_rows, triple_rows = self._find_rows(triples)
        return ExtractionStatistics(
            sentence_count=take_or_default(self.sentence_counts, pair_rows),
            max_confidence=take_or_default(self.max_confidence, triple_rows),
            confidence_sum=take_or_default(self.confidence_sum, triple_rows),
            pair_max_confidence=take_or_default(self.pair_max_confidence, pair_rows),
            is_stated=take_or_default(self.provenance_indices, triple_rows, _MISSING) != _MISSING,
        )

    def get_provenance(self, triples: IntArray) -> pl.DataFrame:
        """Return, per triple, the `sentence` that states it with the highest confidence, or nulls.

        `source` is the sentence's file and line, or the entity whose description contains it.
        `TRIPLE_SPAN_COLUMNS` are character offsets of the names; they are null for the subject of a
        description if the sentence does not name it.
        """
        _, triple_rows = self._find_rows(triples)
        rows = take_or_default(self.provenance_indices, triple_rows, _MISSING)
        # Indexing by column avoids the latency of the Polars thread pool.
        return pl.DataFrame([column[rows] for column in self._provenance_with_text])

    def find_cooccurring_entities(self, entity: int, edge_type: int) -> tuple[IntArray, FloatArray]:
        """Return the sorted entities that share a sentence with `entity`, and positive scores.

        A score is the confidence of the edge (`entity`, `edge_type`, other entity), plus a
        tie-breaker that increases with the sentence count.
        """
        min_key = int(entity) * self.entity_count
        rows = slice(*np.searchsorted(self.pair_keys, [min_key, min_key + self.entity_count]))
        other_entities = self.pair_keys[rows] - min_key
        is_inverse, relation = divmod(edge_type, self.relation_count)
        pair_keys = (
            other_entities * self.entity_count + entity if is_inverse else self.pair_keys[rows]
        )
        triple_keys = pair_keys * self.relation_count + relation
        confidence = lookup_values(self.triple_keys, self.max_confidence, triple_keys, 0)
        tie_breaker = MIN_PATTERN_CONFIDENCE * (1 - 0.5 / self.sentence_counts[rows]) / 2
        return other_entities.astype(np.int32), confidence + tie_breaker

    def propose_triples(self) -> ScoredTriples:
        """Return the most confident extracted triples that were not among the positives."""
        return ScoredTriples(
            decode_triple_keys(self.proposal_keys, self._shape),
            lookup_values(self.triple_keys, self.max_confidence, self.proposal_keys, 0),
        )

    @property
    def _shape(self) -> GraphShape:
        return GraphShape(self.entity_count, self.relation_count, triple_count=0)

    @cached_property
    def _provenance_with_text(self) -> pl.DataFrame:
        """`provenance` joined to `sentences`, plus a last row of nulls that index -1 selects."""
        sentences = self.sentences[self.provenance["sentence"]].rename({"text": "sentence"})
        joined = sentences.hstack(self.provenance.select(TRIPLE_SPAN_COLUMNS))
        return pl.concat([joined, joined.clear(1)], rechunk=True)

    def _find_rows(self, triples: IntArray) -> tuple[IntArray, IntArray]:
        """Return each triple's row in `pair_keys` and in `triple_keys`, or -1."""
        shape = self._shape
        keys = np.where(shape.mask_covered(triples), encode_triple_keys(triples, shape), _MISSING)
        pair_rows = find_sorted_keys(self.pair_keys, keys // self.relation_count)
        has_pair = pair_rows != _MISSING
        triple_rows = np.full(len(keys), _MISSING)
        triple_rows[has_pair] = find_sorted_keys(self.triple_keys, keys[has_pair])
        return pair_rows, triple_rows


def _select_proposal_keys(
    triple_keys: IntArray, confidence: FloatArray, positives: TripleTable, shape: GraphShape
) -> IntArray:
    """Return the most confident `triple_keys` that are not in `positives`, sorted by key."""
    is_novel = ~np.isin(triple_keys, encode_triple_keys(positives.triples, shape))
    rows = np.flatnonzero(is_novel & (confidence >= _MIN_PROPOSAL_CONFIDENCE))
    max_count = _PROPOSALS_PER_TRIPLE * len(positives) + _BASE_PROPOSAL_COUNT
    return np.sort(triple_keys[rows[np.argsort(-confidence[rows], kind="stable")[:max_count]]])
