"""Relation extraction with lexical patterns, learned by distant supervision.

A pattern rule predicts an edge type (see `factfill.graph.adjacency`) from the first entity of a
mention to the second, given one hashed pattern feature of the mention.
"""

import numpy as np
import polars as pl
from scipy import sparse

from factfill.array_types import FloatArray, IntArray
from factfill.extraction.pattern_features import hash_pattern_features, mark_list_mentions
from factfill.graph.adjacency import add_inverse_edges
from factfill.graph.triples import TripleTable
from factfill.rules.confidence import MIN_SUPPORT, SMOOTHING_COUNT
from factfill.runtime.sorted_arrays import compute_offsets, find_sorted_keys
from factfill.text.segmentation import build_pattern

PAIR_COLUMNS = ["first", "second"]
MIN_PATTERN_CONFIDENCE = 0.01

_MAX_EDGE_TYPES_PER_MENTION = 6
_MIN_STATED_CONFIDENCE = 0.15
"""Exceeds 1/7, so one of a mention's seven pattern features cannot reach it alone."""
_MIN_STATED_ODDS_RATIO = 3
"""Relative to the prior odds of the edge type among co-occurring entity pairs."""
_MIN_STATED_CONFIDENCE_RATIO = 0.5
"""Relative to the highest confidence of the same mention."""
_MENTION_BATCH_SIZE = 1 << 16


def extract_relations(
    mentions: pl.DataFrame, positives: TripleTable, relation_count: int
) -> pl.DataFrame:
    """Learn pattern rules from `positives`, and apply them to the corpus `mentions`.

    The result has the columns `mention_index`, `edge_type`, `confidence` and `is_stated`.
    `confidence` is the mean over the mention's pattern features, so a general one ("in") has little
    weight unless the specific ones agree. `is_stated` is true if the mention is reliable enough
    to be cited as evidence, and never for two items of one list.
    """
    mentions = mentions.select(*PAIR_COLUMNS, "pattern").with_row_index("mention_index")
    edges = _to_edge_frame(add_inverse_edges(positives.triples, relation_count))
    edges = edges.join(mentions, on=PAIR_COLUMNS, how="semi")
    pair_count = mentions.select(PAIR_COLUMNS).n_unique()
    edge_counts = np.bincount(edges["edge_type"].to_numpy(), minlength=2 * relation_count)
    undirected_counts = edge_counts + np.roll(edge_counts, relation_count)
    priors = undirected_counts / (2 * pair_count + SMOOTHING_COUNT)

    mentions = mentions.drop_nulls("pattern")
    features = hash_pattern_features(mentions["pattern"])
    rule_features, rule_confidence = _learn_pattern_rules(
        mentions.select(PAIR_COLUMNS), features, edges, positives, relation_count
    )
    mentions = mentions.select("mention_index", is_list=mark_list_mentions(pl.col("pattern")))
    # With no mentions, one empty batch provides the schema.
    batches = (
        slice(start, start + _MENTION_BATCH_SIZE)
        for start in range(0, len(mentions) + 1, _MENTION_BATCH_SIZE)
    )
    return pl.concat(
        _apply_pattern_rules(mentions[rows], features[rows], rule_features, rule_confidence, priors)
        for rows in batches
    )


def _to_edge_frame(edges: IntArray) -> pl.DataFrame:
    return pl.DataFrame(edges, ["first", "edge_type", "second"], orient="row").cast(pl.Int32)


def _learn_pattern_rules(
    corpus_pairs: pl.DataFrame,
    corpus_features: IntArray,
    edges: pl.DataFrame,
    positives: TripleTable,
    relation_count: int,
) -> tuple[IntArray, sparse.csr_array]:
    """Return the sorted features that have rules, and their confidences [features, edge types]."""
    labeled = positives.mentions
    labeled = labeled.with_columns(pattern=build_pattern(labeled["mention"])).drop_nulls("pattern")
    labeled_edges = _to_edge_frame(positives.triples[labeled["position"].to_numpy()])
    labeled_features = hash_pattern_features(labeled["pattern"])
    rules = pl.concat(
        _learn_template_rules(
            corpus_pairs.with_columns(feature=corpus_column),
            labeled_edges.with_columns(feature=labeled_column),
            edges,
            relation_count,
        )
        for corpus_column, labeled_column in zip(corpus_features.T, labeled_features.T, strict=True)
    )
    features, rows = np.unique(rules["feature"].to_numpy(), return_inverse=True)
    entries = rules["confidence"].to_numpy(), (rows, rules["edge_type"].to_numpy())
    return features, sparse.csr_array(entries, (len(features), 2 * relation_count), np.float32)


def _learn_template_rules(
    corpus: pl.DataFrame, labeled: pl.DataFrame, edges: pl.DataFrame, relation_count: int
) -> pl.DataFrame:
    """Return the rules (`feature`, `edge_type`, `confidence`) of one feature template.

    Confidence is support / (pairs + `SMOOTHING_COUNT`) over the `corpus` mentions and the `labeled`
    ones, which come with training triples. A labeled mention does not record which entity came
    first. Its support is split between the two directions in the ratio of their corpus support,
    or is all head-first if both are 0.
    """
    corpus, labeled = corpus.unique(), labeled.unique()
    rule_key = ["feature", "edge_type"]
    pair_counts = (
        pl.concat([corpus, labeled.drop("edge_type").unique()])
        .group_by("feature")
        .len("pair_count")
    )
    corpus_support = (
        corpus.join(edges, on=PAIR_COLUMNS)
        .group_by(rule_key)
        .agg(support=pl.len().cast(pl.Float64))
    )
    corpus_inverse_support = corpus_support.with_columns(pl.col("edge_type") - relation_count)
    labeled_counts = (
        labeled.group_by(rule_key)
        .len("mention_count")
        .join(corpus_support, rule_key, "left")
        .join(corpus_inverse_support, rule_key, "left", suffix="_inverse")
    )
    forward, inverse = pl.col("support").fill_null(0), pl.col("support_inverse").fill_null(0)
    mention_count = pl.col("mention_count")
    forward_count = mention_count * (forward / (forward + inverse)).fill_nan(1)
    support_tables = [
        corpus_support,
        labeled_counts.select(*rule_key, support=forward_count),
        labeled_counts.select(
            "feature", pl.col("edge_type") + relation_count, support=mention_count - forward_count
        ),
    ]
    return (
        pl.concat(support_tables)
        .group_by(rule_key)
        .sum()
        .filter(pl.col("support") >= MIN_SUPPORT)
        .join(pair_counts, on="feature")
        .select(*rule_key, confidence=pl.col("support") / (pl.col("pair_count") + SMOOTHING_COUNT))
        .filter(pl.col("confidence") >= MIN_PATTERN_CONFIDENCE)
    )


def _apply_pattern_rules(
    mentions: pl.DataFrame,
    features: IntArray,
    rule_features: IntArray,
    rule_confidence: sparse.csr_array,
    priors: FloatArray,
) -> pl.DataFrame:
    """Return the rows of `extract_relations` for one batch of `mentions` and their `features`."""
    rule_rows = find_sorted_keys(rule_features, features.ravel()).reshape(features.shape)
    has_rule = rule_rows >= 0
    offsets = compute_offsets(has_rule.sum(axis=1))
    weights = np.full(offsets[-1], 1 / features.shape[1], np.float32)
    feature_matrix = sparse.csr_array(
        (weights, rule_rows[has_rule], offsets), (len(mentions), len(rule_features))
    )
    means = (feature_matrix @ rule_confidence).tocoo()
    confidence, prior = pl.col("confidence"), pl.col("prior")
    return (
        mentions.select(pl.all().gather(means.row))
        .with_columns(edge_type=means.col, confidence=means.data, prior=priors[means.col])
        .cast({"edge_type": pl.Int32})
        .filter(confidence >= MIN_PATTERN_CONFIDENCE)
        .sort("mention_index", "confidence", "edge_type", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over("mention_index") < _MAX_EDGE_TYPES_PER_MENTION)
        .with_columns(
            is_stated=~pl.col("is_list")
            & (confidence >= _MIN_STATED_CONFIDENCE)
            & (confidence >= _MIN_STATED_CONFIDENCE_RATIO * confidence.max().over("mention_index"))
            & (confidence * (1 - prior) >= _MIN_STATED_ODDS_RATIO * prior * (1 - confidence))
        )
        .drop("prior", "is_list")
    )
