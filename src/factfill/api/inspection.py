"""`inspect`: a health check of the user's files, before any training."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from factfill.api.arguments import to_path_list
from factfill.array_types import IntArray
from factfill.graph.encoding import EncodedTriples
from factfill.graph.inverse_relations import (
    IS_LIKELY_INVERSE,
    compute_inverse_statistics,
    find_likely_inverses,
)
from factfill.graph.metadata import GraphMetadata
from factfill.graph.statistics import (
    compute_relation_statistics,
    count_split_overlap,
    find_near_duplicate_ids,
    summarize_dates,
    summarize_literals,
)
from factfill.graph.triples import (
    IS_NEGATIVE,
    TRIPLE_COLUMNS,
    deduplicate_triples,
    to_triple_array,
    to_triple_frame,
)
from factfill.graph.vocabulary import Vocabulary
from factfill.io.files import FilePath
from factfill.io.loading import TableSource, read_input
from factfill.io.tabular.column_mapping import ColumnsOption
from factfill.runtime.fork_guard import check_not_forked
from factfill.runtime.sorted_arrays import compute_offsets
from factfill.runtime.threads import resolve_thread_count


def inspect(
    facts: TableSource,
    *,
    valid: TableSource | None = None,
    test: TableSource | None = None,
    entities: TableSource | None = None,
    relations: TableSource | None = None,
    corpus: FilePath | Sequence[FilePath] = (),
    columns: ColumnsOption = None,
    skip_bad_rows: bool = False,
) -> dict[str, Any]:
    """Report what the files hold and how they were read: the keys of `factfill inspect --json`.

    Args:
        facts: the training facts.
        valid: validation facts, to check for leakage from `facts` and for unseen ids.
        test: test facts, to check in the same way.
        entities: names and descriptions, to check how much of the graph they cover.
        relations: names and descriptions of relations.
        corpus: text files or directories, to check in the same way.
        columns: the role of each column in the files of facts, if it cannot be inferred.
        skip_bad_rows: skip invalid rows instead of raising an error.
    """
    check_not_forked()
    read_source = partial(read_input, columns=columns, skip_bad_rows=skip_bad_rows)
    sources = {
        name: each for name, each in {"valid": valid, "test": test}.items() if each is not None
    }
    loaded = read_source(facts, entities=entities, relations=relations)
    inputs = [loaded, *map(read_source, sources.values())]
    encoded = EncodedTriples.from_rows(pl.concat(each.triples for each in inputs))
    offsets = compute_offsets(np.array([len(each.triples) for each in inputs]))
    rows = [encoded.rows[start:stop] for start, stop in pairwise(offsets.tolist())]
    training_triples, *held_out = map(_select_positive_triples, rows)
    splits = dict(zip(sources, held_out, strict=True))

    # A split separates some triples from their inverses, so those are detected over all splits.
    known = training_triples
    if splits:
        all_rows = to_triple_frame(np.concatenate([training_triples, *held_out]))
        known = to_triple_array(deduplicate_triples(all_rows))
    inverse_statistics = compute_inverse_statistics(known)
    inverses = find_likely_inverses(inverse_statistics, len(encoded.relations))
    overlaps = {
        name: count_split_overlap(triples, training_triples, inverses)
        for name, triples in splits.items()
    }
    if len(splits) == 2:
        shared = count_split_overlap(splits["test"], splits["valid"], inverses)["shared"]
        overlaps["test"]["in_valid"] = shared

    training = encoded.select_subset(rows[0])
    metadata = GraphMetadata.from_rows(loaded.literals, loaded.relations)
    relation_rows = metadata.relation_rows
    named_relations = encoded.relations.with_names(relation_rows["id"], relation_rows["name"])
    return training.count_rows() | {
        "dates": summarize_dates(rows[0]),
        "literals": summarize_literals(metadata.filter_entities(training.entities).literals),
        "look_alikes": find_near_duplicate_ids(training.relations.ids)
        + find_near_duplicate_ids(training.entities.ids),
        "by_relation": _describe_relations(training_triples, inverse_statistics, named_relations),
        "splits": overlaps,
        "text": _measure_text_coverage(training.entities, loaded.entities, to_path_list(corpus)),
        "sources": [each.to_report() for part in inputs for each in part.statistics],
    }


def _select_positive_triples(rows: pl.DataFrame) -> IntArray:
    positives = rows.join(rows.filter(IS_NEGATIVE), on=TRIPLE_COLUMNS, how="anti")
    return to_triple_array(deduplicate_triples(positives))


def _describe_relations(
    triples: IntArray, inverse_statistics: pl.DataFrame, relations: Vocabulary
) -> dict[str, dict[str, Any]]:
    inverses = inverse_statistics.filter(IS_LIKELY_INVERSE)
    inverses = inverses.select("relation", mirror="inverse", mirrored="fraction")
    table = compute_relation_statistics(triples).join(inverses, on="relation", how="left")
    table = table.sort("facts", "relation", descending=[True, False])
    if relations.has_names:
        table.insert_column(1, relations.names.gather(table["relation"]).alias("relation_name"))
    table = table.with_columns(
        relations.ids.gather(table[column]).alias(column) for column in ("relation", "mirror")
    )
    return {row.pop("relation"): row for row in table.iter_rows(named=True)}


def _measure_text_coverage(
    entities: Vocabulary, entity_rows: pl.DataFrame | None, corpus: list[FilePath]
) -> dict[str, int] | None:
    if entity_rows is None and not corpus:
        return None
    report = {}
    if entity_rows is not None:
        used = entity_rows.filter(pl.col("id").is_in(entities.ids.implode()))
        report = {f"with_{column}": used[column].count() for column in used.columns[1:]}
        report["in_no_fact"] = len(entity_rows) - len(used)
    if corpus:
        from factfill.text.corpus_pipeline import process_corpus  # slow to import

        coverage = process_corpus(
            entities,
            entity_rows,
            corpus,
            build_contexts=False,
            extract_mentions=False,
            dim=0,
            seed=0,
            threads=resolve_thread_count(None),
        ).coverage
        report |= {"named_in_corpus": coverage.named_in_corpus_count, "words": coverage.word_count}
    return report
