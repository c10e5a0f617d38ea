"""Warnings of ids that stand for a missing value, and so join unrelated rows."""

import logging

import polars as pl

from factfill.io.tabular.cell_parsing import MISSING_VALUES
from factfill.io.tabular.raw_table import SAMPLE_SIZE

logger = logging.getLogger("factfill")

PLACEHOLDER_PATTERN = r"(?i)^(?:\?+|unknown|undefined|missing|[\w .-]+::?(?:nan|none|null|-)?)$"
MAX_LISTED_COUNT = 5


def warn_of_placeholders(triples: pl.DataFrame, source_name: str) -> None:
    """Warn of repeated ids such as `N/A`, and of prefixes without a local id, such as `Gene::`.

    Only a sample is searched, except for bare prefixes if the sample has prefixed ids.
    """
    if triples.height < 2:  # no rows to join
        return
    endpoints = triples.select("head", "tail")
    ids = pl.concat(endpoints.gather_every(max(1, triples.height // SAMPLE_SIZE)).get_columns())
    if ids.str.contains(":", literal=True).any():
        bare_prefixes = (column.filter(column.str.ends_with(":")) for column in endpoints)
        ids = pl.concat([ids.filter(~ids.str.ends_with(":")), *bare_prefixes])
    is_missing = ids.str.to_lowercase().is_in(MISSING_VALUES) & ids.is_duplicated()
    is_placeholder = ids.str.contains(PLACEHOLDER_PATTERN)
    is_placeholder &= ids.is_duplicated() | ids.str.ends_with("::")
    if placeholders := ids.filter(is_missing | is_placeholder).unique().sort().to_list():
        logger.warning(
            f"{source_name} has ids that may stand for a missing value: "
            f"{', '.join(map(repr, placeholders[:MAX_LISTED_COUNT]))}; each is read as one "
            "entity, which joins its rows, so remove those rows if they are unrelated"
        )
