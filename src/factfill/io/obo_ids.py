"""The two forms of an OBO term's id: `HP:0000001` and its IRI, which are different entities."""

import logging
from collections.abc import Sequence

import polars as pl

from factfill.io.tabular.parsed_table import ParsedTable
from factfill.io.tabular.raw_table import SAMPLE_SIZE

logger = logging.getLogger("factfill")

OBO_IRI_PATTERN = r"^http://purl\.obolibrary\.org/obo/([A-Za-z]\w*?)_([^\W_]+)$"


def warn_of_mixed_obo_ids(tables: Sequence[ParsedTable]) -> None:
    """Warn if one of `tables` has an ontology's IRIs, and another has its prefixed ids."""
    if len(tables) < 2:
        return
    prefixes = pl.concat(map(_sample_prefixes, tables))
    iris, curies = (
        prefixes.drop_nulls(form).filter(pl.col(form).is_first_distinct())
        for form in ("iri", "curie")
    )
    matches = iris.join(curies, left_on="iri", right_on="curie", maintain_order="left")
    if matches.height:
        iri_source, iri, curie_source, curie = matches[
            "source", "id", "source_right", "id_right"
        ].row(0)
        logger.warning(
            f"{iri_source} has IRIs such as {iri}, and {curie_source} has ids such as {curie}; "
            "the two forms are different entities, so the files are not connected. Use the "
            "ontology's .obo or .json release, or convert the ids of one file"
        )


def _sample_prefixes(table: ParsedTable) -> pl.DataFrame:
    """Return sampled ids, each with its ontology prefix under `iri` or under `curie`."""
    sample = table.triples.gather_every(max(1, table.triples.height // SAMPLE_SIZE))
    frames = [sample.lazy().select(id=role) for role in ("head", "tail")]
    if sample.is_empty():  # a source that was passed as entities
        frames += [frame.select("id").head(SAMPLE_SIZE) for frame in table.entity_frames]
    return (
        pl.concat(frames)
        .select(
            "id",
            source=pl.lit(table.statistics.source_name),
            iri=pl.col("id").str.extract(OBO_IRI_PATTERN),
            curie=pl.col("id").str.extract(r"^(\w+):\w+$"),
        )
        .collect()
    )
