"""`update`: new facts, false facts, entities and verdicts, without training again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from factfill.api.arguments import to_path, to_path_list
from factfill.graph.metadata import GraphMetadata
from factfill.io.files import FilePath
from factfill.io.loading import (
    TRIPLE_SCHEMA,
    LoadedInput,
    TableSource,
    read_entity_input,
    read_input,
    read_relations,
)
from factfill.io.tabular.column_mapping import ColumnsOption
from factfill.pipeline.input_warnings import warn_of_unmatched_relations
from factfill.pipeline.serialization import load_artifacts, save_artifacts
from factfill.pipeline.updating import UpdateInputs, apply_update
from factfill.runtime.fork_guard import check_not_forked
from factfill.runtime.progress import StageTimer
from factfill.runtime.threads import resolve_thread_count
from factfill.storage.model_directory import lock_for_update, require_model
from factfill.storage.review_labels import ReviewLabelStore


def update(
    folder: FilePath,
    facts: TableSource | None = None,
    *,
    false: TableSource | None = None,
    entities: TableSource | None = None,
    relations: TableSource | None = None,
    corpus: FilePath | Sequence[FilePath] = (),
    columns: ColumnsOption = None,
    skip_bad_rows: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Apply new data and all pending verdicts to a saved model.

    The model is replaced atomically, or left as it is if nothing is new. Returns the keys of
    `factfill update --json`; `load` gives the new model.

    Args:
        folder: the model directory.
        facts: true facts, which may have new entities and relations.
        false: false facts. One that is stored as true is removed.
        entities: new entities, or new names, descriptions, types and literals for old ones.
        relations: new names and descriptions of relations.
        corpus: the whole corpus, old files too. It replaces the one that the model has read.
        columns: the role of each column in the files, if it cannot be inferred.
        skip_bad_rows: skip invalid rows instead of raising an error.
        threads: the default is the number of CPUs available to the process.
    """
    check_not_forked()
    timer = StageTimer()
    thread_count, directory = resolve_thread_count(threads), to_path(folder)
    require_model(directory)
    read_options: dict[str, Any] = {"columns": columns, "skip_bad_rows": skip_bad_rows}
    positives = _read_positives(facts, entities, relations, read_options)
    negatives = None if false is None else read_input(false, check_truth=False, **read_options)
    parts = [positives.triples]
    if negatives:
        parts.append(negatives.triples.with_columns(confidence=0.0))

    with lock_for_update(directory):
        inputs = UpdateInputs(
            history=ReviewLabelStore(directory).read_history(),
            rows=pl.concat(parts),
            entity_rows=positives.entities,
            metadata=GraphMetadata.from_rows(positives.literals, positives.relations),
            corpus=to_path_list(corpus),
        )
        artifacts, report = apply_update(load_artifacts(directory), inputs, thread_count, timer)
        if artifacts:
            if relations is not None:
                warn_of_unmatched_relations(inputs.metadata.relation_rows, artifacts.graph)
            save_artifacts(artifacts, directory)
            timer.record_stage("save")
    statistics = [each for loaded in (positives, negatives) if loaded for each in loaded.statistics]
    return report | {"sources": [each.to_report() for each in statistics], "seconds": timer.seconds}


def _read_positives(
    facts: TableSource | None,
    entities: TableSource | None,
    relations: TableSource | None,
    read_options: dict[str, Any],
) -> LoadedInput:
    """Read the sources as `read_input` does, except that `facts` is optional."""
    if facts is not None:
        return read_input(facts, entities=entities, relations=relations, **read_options)
    loaded = LoadedInput(TRIPLE_SCHEMA.to_frame(), None, [])
    if entities is not None:
        loaded = read_entity_input(entities, **read_options)
    if relations is not None:
        loaded = replace(loaded, relations=read_relations(relations, **read_options))
    return loaded
