"""Recovery of the updates of a model that has no complete change log."""

import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.entity_attributes import HAS_TEXT, merge_entity_rows
from factfill.graph.splits import DataSplit
from factfill.graph.triple_states import get_graph_states, get_row_states
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.pipeline.change_log import ChangeLog
from factfill.storage.model_directory import salvage_frames

logger = logging.getLogger("factfill")


def salvage_change_log(directory: Path) -> ChangeLog:
    """Read the tables of the change log in `directory`, whose model is damaged or absent."""
    return ChangeLog.from_state(ChangeLog().get_state() | salvage_frames(directory, "change_log"))


def recover_updates(
    log: ChangeLog, split: DataSplit, file_rows: pl.DataFrame, entity_rows: pl.DataFrame | None
) -> ChangeLog:
    """Infer what updates changed before format 4, by comparing `split` with the training files."""
    recovered = _recover_triples(log, split, file_rows)
    described = split.graph.entity_table.filter(HAS_TEXT)
    if entity_rows is None:  # then the text of the files' own entities is omitted on purpose
        entity_rows = pl.concat([file_rows["head"], file_rows["tail"]]).to_frame("id")
    described = described.join(entity_rows, on="id", how="anti")
    if len(recovered) or len(described):
        logger.warning(
            f"an older factfill did not record its updates; the model's {len(recovered):,} true or "
            f"false facts and {len(described):,} entity descriptions that the files lack are kept"
        )
    entities = merge_entity_rows(
        [rows.lazy() for rows in (log.entity_rows, described) if rows is not None]
    )
    return replace(
        log,
        # Any label of these triples is pending, and so is later than their update.
        updates=pl.concat([recovered.with_columns(timestamp=pl.lit(0, pl.Int64)), log.updates]),
        entity_rows=entities if len(entities) else None,
        unrecorded_count=None,
    )


def _recover_triples(log: ChangeLog, split: DataSplit, file_rows: pl.DataFrame) -> pl.DataFrame:
    graph = split.graph
    tables = graph.positives, split.held_out, graph.negatives
    triples = pl.concat(graph.decode_triples(table.triples) for table in tables)
    recorded = pl.concat(part.select(TRIPLE_COLUMNS) for part in (log.labels, log.updates))
    states = get_graph_states(split, triples.join(recorded, on=TRIPLE_COLUMNS, how="anti"))
    is_true_in_files = get_row_states(file_rows, states)["is_true"]
    is_different = states["is_true"].ne_missing(is_true_in_files)
    is_counted = (states["is_true"] | is_true_in_files).fill_null(False)  # a new negative was not
    if not log.unrecorded_count:
        return states.filter(is_different & ~is_counted)
    if (count := (is_different & is_counted).sum()) > log.unrecorded_count:
        raise FactfillError(
            f"the model differs from these files in {count:,} facts, and an older factfill did not "
            f"record which {log.unrecorded_count:,} of them came from updates; train once on its "
            "original files, or pass `discard_updates=True` to start clean"
        )
    return states.filter(is_different)
