"""From formats 2 and 3, whose keys were field names and whose features had only positions."""

import polars as pl

from factfill.array_types import State
from factfill.pipeline.migrations.format_4_changes import build_change_log
from factfill.pipeline.migrations.format_4_features import (
    list_confidence_keys,
    list_reranker_keys,
    list_triple_keys,
)
from factfill.storage.model_directory import StoredGroups

_MLP_KEYS = {"line": "linear_weights", "weights": "hidden_weights", "outputs": "output_weights"}
_GROUPS: dict[str, tuple[str, dict[str, str]]] = {
    "parts-graph": (
        "graph",
        {
            "train": "positives",
            "false": "negatives",
            "held_out_false": "held_out_negatives",
            "descriptions": "entity_attributes",
            "candidates": "candidate_count",
            "focus": "focus_relations",
        },
    ),
    "parts-model": (
        "embedding",
        {
            "units": "unit_count",
            "pointwise": "context_vectors",
            "holder_starts": "posting_offsets",
            "holders": "postings",
        },
    ),
    "parts-rules": ("features-path_rules", {"table": "rules"}),
    "parts-text_rules": ("features-text_path_rules", {"table": "rules"}),
    "parts-sentences": (
        "features-extractions",
        {
            "entities": "entity_count",
            "relations": "relation_count",
            "pairs": "pair_keys",
            "counts": "sentence_counts",
            "likeliest": "pair_max_confidence",
            "claims": "triple_keys",
            "best": "max_confidence",
            "summed": "confidence_sum",
            "quote": "provenance_indices",
            "quotes": "provenance",
            "texts": "sentences",
            "proposed": "proposal_keys",
        },
    ),
    "parts-profiles": (
        "text_index",
        {
            "halves": "embeddings_float16",
            "alike": "nearest_neighbors",
            "words": "terms",
            "in_names": "name_matches",
            "in_texts": "text_matches",
        },
    ),
    "parts-reader": ("mention_encoder", {"corpus": "corpus_mentions"}),
    "parts-phrasebook": (
        "mention_classifier",
        {
            "relations": "relation_count",
            "phrases": "ngrams",
            "starts": "weight_indptr",
            "columns": "weight_indices",
            "weights": "weight_data",
        },
    ),
    "parts-ranker": ("reranker", _MLP_KEYS),
    "parts-thresholds": ("thresholds", {"by_relation": "thresholds"}),
    "parts-verifier": ("corruption_classifier", _MLP_KEYS),
    "parts-boundary": ("threshold_model", {"centre": "means", "spread": "deviations"}),
    "parts-confidence_scale": ("confidence_scale", {}),
    "parts-regressor": ("confidence_regressor", {}),
    "parts-regressor-nets": ("confidence_network", _MLP_KEYS),
    "parts-calibrator-odds": (
        "pu_classifier",
        {
            "unjudged": "uncalibrated_relations",
            "held_out": "held_out_count",
            "share": "missing_share",
            "estimated": "is_share_estimated",
            "ceiling": "max_confidence",
        },
    ),
    "parts-calibrator-odds-nets": ("pu_network", _MLP_KEYS),
}
"""For each old group: its new name, and the keys that change."""

_BODY_COLUMNS = {"first": "edge_type_1", "second": "edge_type_2", "third": "edge_type_3"}
_MATCH_COLUMNS = {
    "owner": "entity",
    "named": "named_entity",
    "place": "position",
    "after": "trailing_word_count",
    "senses": "sense_count",
    "exact": "is_exact",
    "inside": "is_nested",
    "sense": "sense_rank",
}
_COLUMNS = {
    ("model", "query_statistics"): {
        "known": "known_mean",
        "best": "unknown_max",
        "rest": "unknown_log_sum",
    },
    ("model", "proposals"): {"ruled": "inverse_confidence"},
    ("features-path_rules", "rules"): _BODY_COLUMNS,
    ("features-text_path_rules", "rules"): _BODY_COLUMNS,
    ("text_index", "terms"): {"owner": "entity", "word": "term"},
    ("text_index", "name_matches"): _MATCH_COLUMNS,
    ("text_index", "text_matches"): _MATCH_COLUMNS,
    ("mention_classifier", "ngrams"): {"phrase": "ngram"},
}
"""For each table, by its new group and key: the columns that change."""


def migrate_to_format_4(old: StoredGroups) -> StoredGroups:
    groups = {
        new_name: {new_keys.get(key, key): value for key, value in old[old_name].items()}
        for old_name, (new_name, new_keys) in _GROUPS.items()
        if old_name in old
    }
    graph = groups["graph"]
    graph["entity_count"], graph["relation_count"], _ = graph.pop("shape")
    extractors = _list_extractors(old)
    groups["model"] = _build_model_group(old, extractors)
    groups["change_log"] = build_change_log(old["parts"], graph) | _build_empty_metadata()
    graph |= _build_empty_metadata()
    for (name, key), new_columns in _COLUMNS.items():
        if (table := groups.get(name, {}).get(key)) is not None:
            groups[name][key] = table.rename(new_columns)
    feature_keys = {
        "reranker": list_reranker_keys(extractors),
        "corruption_classifier": list_triple_keys(extractors),
        "pu_network": list_triple_keys(extractors),
        "confidence_network": list_confidence_keys(),
    }
    for name in feature_keys.keys() & groups.keys():
        groups[name]["feature_keys"] = feature_keys[name]
    return groups


def _build_model_group(old: StoredGroups, extractors: list[str]) -> State:
    root, calibrator = old["parts"], old.get("parts-calibrator", {})
    return {
        "report": root["report"],
        "embedding": root["model"],
        "extractors": extractors,
        "entity_inverse_temperature": old["parts-sharpness"]["entities"],
        "relation_inverse_temperature": old["parts-sharpness"]["relations"],
        "query_statistics": root["queries"],
        "exact_inverses": calibrator.get("both_ways"),
        "proposals": calibrator.get("best"),
    }


def _build_empty_metadata() -> State:
    string = pl.String()
    values = {"number": pl.Float64(), "date": pl.Date(), "category": string}
    return {
        "literals": pl.Schema({"id": string, "attribute": string, **values}).to_frame(),
        "relation_rows": pl.Schema(dict.fromkeys(("id", "name", "description"), string)).to_frame(),
    }


def _list_extractors(old: StoredGroups) -> list[str]:
    """List the extractors that the old model implies, in the order of its feature columns."""
    has_rules, has_text_rules = "parts-rules" in old, "parts-text_rules" in old
    has_text, extras = "parts-profiles" in old, old["parts"]["extras"]
    is_present = {
        "path_rules": has_rules,
        "pagerank": has_rules,
        "text_path_rules": has_text_rules,
        "text_pagerank": has_text_rules,
        "degrees": True,
        "single_hop_rules": True,
        "shared_attributes": has_rules,
        "shared_terms": has_text,
        "lexical_overlap": has_text,
        "text_embeddings": has_text and old["parts-profiles"]["halves"].size > 0,
        "extractions": "parts-sentences" in old,
        "entity_types": "types" in extras,
        "confidences": "confidences" in extras,
        "negative_triples": "denials" in extras,
    }
    return [name for name, present in is_present.items() if present]
