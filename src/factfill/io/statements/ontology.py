"""The handling of obsolete terms and imports, which OWL and OBO share."""

import logging

import polars as pl

logger = logging.getLogger("factfill")


def remove_obsolete_terms(source_name: str, facts: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Drop the rows of `facts` whose head or tail is one of the distinct `ids`."""
    if ids.is_empty():
        return facts
    logger.info(f"{source_name}: left out {len(ids):,} obsolete terms, such as {ids[0]}")
    return facts.filter(~pl.any_horizontal(pl.col("head", "tail").is_in(ids.implode())))


def warn_of_imports(source_name: str, imports: list[str]) -> None:
    """Log that the ontologies `imports` are not loaded."""
    if imports:
        logger.warning(
            "%s imports %s; imports are not fetched, so pass each as another file to include it",
            source_name,
            ", ".join(imports),
        )
