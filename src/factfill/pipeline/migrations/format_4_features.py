"""The format-4 names of the feature columns of formats 2 and 3, in their stored order."""


def _add_sides(*names: str) -> list[str]:
    return [f"{name}.{side}" for side in ("head", "tail") for name in names]


def _add_prefix(prefix: str, *names: str) -> list[str]:
    return [f"{prefix}_{name}" for name in names]


_PATH_RULES = [
    "log_max_confidence",
    "log_second_confidence",
    "log_confidence_sum",
    "log_rule_count",
    "log_path_confidence_sum",
    "log_normalized_confidence_sum",
    "max_confidence",
]
_PAGERANK = ["log_probability", "log_probability_per_edge", "log_final_step_probability"]
_SHARED_ATTRIBUTES = _add_sides(
    "log_max_confidence",
    "log_second_confidence",
    "log_mean_confidence",
    "log_weighted_confidence",
    "log_lift",
)
_NAME_MATCH = (
    "exists",
    "position",
    "trailing_word_count",
    "length",
    "sense_count",
    "is_exact",
    "is_nested",
    "sense_rank",
)
_AGGREGATES = ("log_count", "mean", "max")
_COLUMNS = {
    "query": ["log_probability", "score", "reverse_score", "log_rank", "entity_cosine"],
    "embedding": _add_sides(
        "score",
        "has_statistics",
        "log_probability",
        "filtered_log_probability",
        "margin_to_best",
        "margin_to_known",
        "log_affinity",
    ),
    "path_rules": _PATH_RULES,
    "pagerank": _PAGERANK,
    "text_path_rules": _PATH_RULES,
    "text_pagerank": _PAGERANK,
    "degrees": [
        "log_relation_size",
        "is_self_loop",
        *_add_sides(
            "log_degree",
            "log_relation_degree",
            "log_mean_relation_degree",
            "functional_conflict",
            "is_new_to_relation",
        ),
    ],
    "single_hop_rules": ["is_linked", "forward_confidence", "backward_confidence"],
    "shared_attributes": _SHARED_ATTRIBUTES,
    "shared_terms": _SHARED_ATTRIBUTES,
    "lexical_overlap": [
        *_add_sides("name_terms_in_other_name", "name_terms_in_other_text"),
        "term_cosine",
        *_add_sides(
            "log_term_count",
            *_add_prefix("name_match", *_NAME_MATCH),
            *_add_prefix("text_match", *_NAME_MATCH),
        ),
    ],
    "text_embeddings": [
        "cosine",
        "neighborhood_cosine",
        *_add_sides(
            "cosine_to_other_neighborhood",
            "projection_cosine",
            "projection_norm",
            "projection_product",
            "hubness",
        ),
    ],
    "extractions": [
        "log_sentence_count",
        "log_max_confidence",
        "log_confidence_sum",
        "log_pair_max_confidence",
        "is_stated",
    ],
    "entity_types": ["are_disjoint", *_add_sides("has_type", "log_type_frequency")],
    "confidences": [
        "relation_mean",
        "relation_std",
        "relation_log_count",
        "entity_estimate",
        *_add_sides(*_add_prefix("entity", *_AGGREGATES, "effect")),
        *_add_sides(*_add_prefix("entity_relation", *_AGGREGATES, "effect")),
        "pair_estimate",
        *_add_prefix("forward", *_AGGREGATES),
        *_add_prefix("backward", *_AGGREGATES),
        *_add_prefix("best_edge", "confidence", "shift", "slope", "log_weight"),
    ],
    "negative_triples": [
        *_add_sides("log_relation_degree"),
        "has_forward_edge",
        "has_backward_edge",
    ],
}


def list_reranker_keys(extractors: list[str]) -> list[str]:
    return _qualify_columns(["query", *extractors])


def list_triple_keys(extractors: list[str]) -> list[str]:
    """List the columns of the classifiers of single triples, which had no PageRank features."""
    names = [name for name in extractors if name not in ("pagerank", "text_pagerank")]
    return _qualify_columns(["embedding", *names])


def list_confidence_keys() -> list[str]:
    return list(_COLUMNS["confidences"])


def _qualify_columns(prefixes: list[str]) -> list[str]:
    return [f"{prefix}.{name}" for prefix in prefixes for name in _COLUMNS[prefix]]
