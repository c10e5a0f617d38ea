"""Adding the review labels of a file to a model directory."""

import getpass
import logging
from contextlib import suppress

import polars as pl

from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS
from factfill.graph.vocabulary import UNKNOWN_INDEX, Vocabulary
from factfill.storage.label_history import JUDGED_AT, LabelHistory
from factfill.storage.review_labels import ReviewLabelStore

logger = logging.getLogger("factfill")


def import_labels(
    rows: pl.DataFrame,
    entities: Vocabulary,
    relations: Vocabulary,
    store: ReviewLabelStore,
    curator: str | None,
) -> None:
    """Append all `rows` of `read_labels`, or none if one is invalid.

    A row that was downloaded or added before is skipped unless it has been edited, so a file does
    not overrule what has been decided since. An edited download is attributed to `curator`, or
    else to the login name, as is a row without a curator.
    """
    history, row_count = store.read_history(), len(rows)
    earlier_labels = _select_undiscarded_labels(history)
    rows = _resolve_names(rows, entities, relations, history)
    rows = _drop_unedited_downloads(rows, earlier_labels).with_columns(
        curator=pl.coalesce(pl.lit(curator, pl.String), "curator", pl.lit(_get_login_name()))
    )
    key = [*TRIPLE_COLUMNS, "curator"]
    conflicts = rows.filter(pl.col("judged_true").n_unique().over(key) > 1).sort(
        key, maintain_order=True
    )
    if len(conflicts):
        location, *triple = conflicts.select("location", *TRIPLE_COLUMNS).row(0)
        raise FactfillError(
            f"{location}: {tuple(triple)!r} is judged both true and false; keep one of its rows"
        )
    last_imports = earlier_labels.filter(origin="file").unique(key, keep="last")
    new_rows = rows.unique(key, keep="last", maintain_order=True)
    for labels in (last_imports, history.latest_by_curator):
        new_rows = _drop_repeats(new_rows, labels, key)
    if len(new_rows):
        new_labels = new_rows.drop("location", "judged_at").with_columns(origin=pl.lit("file"))
        history = store.put_labels(new_labels)
    accepted_count = int(new_rows["judged_true"].sum())
    logger.info(
        f"added {len(new_rows):,} verdicts ({accepted_count:,} true, "
        f"{len(new_rows) - accepted_count:,} false); {row_count - len(new_rows):,} were not new"
    )
    disputed = new_rows.join(history.disagreements, on=TRIPLE_COLUMNS, how="semi")
    if len(disputed):
        logger.warning(
            f"{len(disputed):,} of them contradict another curator, and count as the later "
            "verdict; `disagreements=True` lists them"
        )


def _select_undiscarded_labels(history: LabelHistory) -> pl.DataFrame:
    discarded_ids = history.events.filter(origin="discard")["withdrawn_id"].implode()
    is_label = pl.col("judged_true").is_not_null()
    return history.events.filter(is_label, ~pl.col("id").is_in(discarded_ids))


def _drop_unedited_downloads(rows: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Match `rows` with `labels` by `judged_at`. An edited row loses its `curator`."""
    key = [*TRIPLE_COLUMNS, "judged_at"]
    labels = labels.with_columns(JUDGED_AT)
    is_download = pl.struct(key).is_in(labels.select(key).to_struct().implode()).fill_null(False)
    rows = _drop_repeats(rows, labels, key)
    return rows.with_columns(curator=pl.when(~is_download).then("curator"))


def _drop_repeats(rows: pl.DataFrame, labels: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """Drop the `rows` that have the `key`, the value and the comment of one of `labels`."""
    labels = labels.with_columns(pl.col("comment").str.strip_chars().replace("", None))
    columns = [*key, "judged_true", "comment"]
    return rows.join(labels, on=columns, how="anti", nulls_equal=True, maintain_order="left")


def _get_login_name() -> str | None:
    with suppress(OSError):  # a container's user may have no name
        return getpass.getuser()
    return None


def _resolve_names(
    rows: pl.DataFrame, entities: Vocabulary, relations: Vocabulary, history: LabelHistory
) -> pl.DataFrame:
    """Replace names with ids. A triple with a history stays as it is, even if its ids are gone."""
    unlabeled = rows.join(history.events, on=TRIPLE_COLUMNS, how="anti", maintain_order="left")
    for column in TRIPLE_COLUMNS:
        vocabulary, item_type = (
            (relations, "relation") if column == "relation" else (entities, "entity")
        )
        unknown = unlabeled.filter(vocabulary.encode(unlabeled[column]) == UNKNOWN_INDEX)
        ids: dict[str, str] = {}
        for name, location in (
            unknown.unique(column, maintain_order=True).select(column, "location").rows()
        ):
            try:
                ids[name] = vocabulary.ids[vocabulary.resolve_index(name, item_type)]
            except FactfillError as error:
                raise FactfillError(f"{location}: {error}") from None
        rows = rows.with_columns(pl.col(column).replace(ids))
    return rows
