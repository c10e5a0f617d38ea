"""`predict`: the best answers to one query."""

import logging

import numpy as np
import polars as pl
from scipy.special import softmax

from factfill.array_types import BoolArray, FloatArray, IntArray
from factfill.errors import FactfillError
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.triples import HEAD, RELATION, TAIL, TRIPLE_COLUMNS, TripleTable
from factfill.inference.label_overlay import LabelOverlay
from factfill.inference.result_tables import TripleResults
from factfill.inference.triple_scoring import score_triples
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.runtime.top_k import select_top_indices
from factfill.scoring.tiling import MentionLogits, score_in_tiles

logger = logging.getLogger("factfill")

type Query = tuple[str | None, str | None, str | None]
"""An id or a name for two of head, relation and tail, and None for the one to predict."""


def predict_answers(
    artifacts: ModelArtifacts,
    overlay: LabelOverlay,
    query: Query,
    mention: str | None,
    count: int,
    include_known: bool,
    missing_share: float | None,
    threads: int = 1,
) -> TripleResults:
    """Return the `count` best answers, with their `share` and the columns of `score_triples`."""
    triples, shares = find_top_answers(artifacts, overlay, query, mention, count, include_known)
    mentions = pl.Series([mention] * len(triples), dtype=pl.String)
    results = score_triples(artifacts, overlay, triples, mentions, missing_share, threads)
    results.columns.insert_column(0, pl.Series("share", shares, nan_to_null=True))
    if not include_known:
        results.columns.drop_in_place("status")
    return results


def find_top_answers(
    artifacts: ModelArtifacts,
    overlay: LabelOverlay,
    query: Query,
    mention: str | None,
    count: int,
    include_known: bool,
) -> tuple[IntArray, FloatArray]:
    """Return the best triples, and their softmax over the new answers: NaN for a stored triple."""
    split, graph, base_models = artifacts.split, artifacts.graph, artifacts.base_models
    slot = _find_predicted_slot(query)
    indices = [_resolve_query_part(graph, *part) for part in enumerate(query)]
    queries = np.array([indices], np.int32)
    (scores,) = score_in_tiles(
        artifacts.embedding,
        slot,
        queries,
        lambda tile: tile.scores[0],
        threads=1,
        mention_logits=_create_mention_logits(artifacts, slot, queries, mention),
        rescore=artifacts.rescorer,
    )

    is_stored = _mask_answers(queries[0], slot, len(scores), graph.positives, split.held_out)
    is_negative = _mask_answers(
        queries[0], slot, len(scores), graph.negatives, split.held_out_negatives
    )
    is_accepted, is_rejected, is_cleared = (
        _mask_answers(queries[0], slot, len(scores), table)
        for table in (overlay.positives, overlay.negatives, overlay.cleared)
    )
    # A cleared triple that the model was trained on would outrank every other, so it is omitted.
    is_negative = (
        (is_negative & ~is_accepted & ~is_cleared) | is_rejected | (is_cleared & is_stored)
    )
    is_stored |= is_accepted
    all_triples = np.full((len(scores), 3), queries[0], order="F")  # it is read by column
    all_triples[:, slot] = np.arange(len(scores), dtype=np.int32)
    is_invalid = base_models.context.constraints.find_violations(all_triples, slot)
    is_new = ~(is_stored | is_negative | is_invalid)
    is_listed = is_new | (is_stored & ~is_negative) if include_known else is_new
    answers = select_top_indices(scores, count, is_listed)

    shares = np.full(len(answers), np.nan)
    if is_new.any():
        model = artifacts.relation_predictor if slot == RELATION else base_models
        logits = np.where(is_new, scores, -np.inf).astype(np.float64)
        probabilities = softmax((logits - logits.max()) * model.inverse_temperature)
        shares = np.where(is_new[answers], probabilities[answers], np.nan)
    triples = queries.repeat(len(answers), axis=0)
    triples[:, slot] = answers
    return triples, shares


def _find_predicted_slot(query: Query) -> int:
    slots = [slot for slot, part in enumerate(query) if part is None]
    if len(slots) != 1:
        alternative = "populate takes one alone" if slots else "score takes a whole fact"
        raise FactfillError(
            f"give two of head, relation and tail, and predict fills in the third; {alternative}"
        )
    return slots[0]


def _resolve_query_part(graph: KnowledgeGraph, slot: int, id_or_name: str | None) -> int:
    if id_or_name is None:
        return 0
    item_type, vocabulary, embedded_count = (
        ("relation", graph.relations, graph.shape.relation_count)
        if slot == RELATION
        else ("entity", graph.entities, graph.shape.entity_count)
    )
    index = vocabulary.resolve_index(id_or_name, item_type)
    if index >= embedded_count:
        raise FactfillError(
            f"the {item_type} {id_or_name!r} is in no training fact; train with one that has it"
        )
    return index


def _create_mention_logits(
    artifacts: ModelArtifacts, slot: int, queries: IntArray, mention: str | None
) -> MentionLogits | None:
    if slot != RELATION:
        if mention is not None:
            raise FactfillError("`mention` indicates the relation; give it with a head and a tail")
        return None
    logits = artifacts.relation_predictor.create_mention_logits(
        artifacts.embedding, queries, pl.Series([mention], dtype=pl.String)
    )
    if mention is not None:
        if logits is None:
            raise FactfillError(
                f"this {artifacts.name} model was trained on no mentions; "
                "train the default model, pbe or jrme with a mention column or a corpus"
            )
        if not logits(np.arange(1)).any():
            logger.warning("the model knows no word of that mention, so it has no effect")
    return logits


def _mask_answers(query: IntArray, slot: int, count: int, *tables: TripleTable) -> BoolArray:
    """Mark which of the first `count` candidates complete `query` to a triple of `tables`.

    For one query, a scan of the triples is faster than a lookup for each candidate.
    """
    anchor, other = (TAIL, RELATION) if slot == HEAD else (HEAD, RELATION + TAIL - slot)
    mask = np.zeros(count, np.bool_)
    for table in filter(len, tables):
        anchors = table.frame[TRIPLE_COLUMNS[anchor]].to_numpy()
        rows = table.triples[np.flatnonzero(anchors == query[anchor])]
        mask[rows[(rows[:, other] == query[other]) & (rows[:, slot] < count), slot]] = True
    return mask
