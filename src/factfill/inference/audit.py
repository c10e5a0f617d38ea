"""`audit`: its table, and the cache that makes a second run fast."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
import polars as pl

from factfill import __version__
from factfill.array_types import IntArray
from factfill.errors import FactfillError
from factfill.graph.triples import to_triple_array
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.inference.groundings import ground_triples
from factfill.inference.result_tables import build_evidence_columns, build_name_columns
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.error_detection import find_triple_errors
from factfill.runtime.fingerprint import compute_fingerprint
from factfill.storage.model_directory import read_groups, write_groups

logger = logging.getLogger("factfill")

_CORRECTION_COLUMNS = ("likelier_head", "likelier_tail")


class Corrections(NamedTuple):
    triples: IntArray
    """The suggested triples, with `UNKNOWN_INDEX` where there is none."""
    replaced_entities: IntArray
    """No path through these is shown, since a suspect must not support its own replacement."""

    @classmethod
    def from_suspects(cls, suspects: pl.DataFrame) -> Corrections:
        columns = suspects.select("likelier_head", "relation", "likelier_tail")
        triples, stored = columns.fill_null(UNKNOWN_INDEX).to_numpy(), to_triple_array(suspects)
        return cls(triples, stored[np.arange(len(stored)), (triples != stored).argmax(axis=1)])


def load_suspects(artifacts: ModelArtifacts, threads: int) -> pl.DataFrame:
    """Return `find_triple_errors`, from the user's cache if possible. It holds only indices."""
    split, graph, features = artifacts.split, artifacts.graph, artifacts.base_models.features
    tables = graph.positives, split.held_out, graph.negatives, split.held_out_negatives
    key = compute_fingerprint(
        __version__,
        artifacts.report["seed"],
        graph.shape,
        [(table.triples, table.confidence) for table in tables],
        graph.entity_attributes,
        graph.focus_relations,
        features.context.text_index,
        list(features.states),
    )
    directory = Path(platformdirs.user_cache_dir("factfill"), "audits", key)
    with suppress(FactfillError):
        cached: pl.DataFrame = read_groups(directory).groups["audit"]["suspects"]
        return cached
    suspects = find_triple_errors(artifacts, threads)
    try:
        write_groups(directory, {"audit": {"suspects": suspects}})
    except FactfillError:
        logger.warning(f"cannot cache this audit in {directory}, so the next will take as long")
    return suspects


def build_audit_table(artifacts: ModelArtifacts, suspects: pl.DataFrame) -> pl.DataFrame:
    """Decode some `suspects`, and add the evidence for each one's suggested correction."""
    graph, entities = artifacts.graph, artifacts.graph.entities
    columns = suspects.select(
        "suspicion",
        *(entities.ids.gather(suspects[name]).alias(name) for name in _CORRECTION_COLUMNS),
    )
    stored = to_triple_array(suspects)
    table = graph.decode_triples(stored).hstack([*columns, *build_name_columns(graph, stored)])
    if entities.has_names:
        table = table.with_columns(
            entities.get_names(table[name]).alias(f"{name}_name") for name in _CORRECTION_COLUMNS
        )
    features = artifacts.base_models.features
    triples, replaced_entities = Corrections.from_suspects(suspects)
    groundings = ground_triples(features, triples)
    return table.hstack(build_evidence_columns(features, triples, groundings, replaced_entities))
