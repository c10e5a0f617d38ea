"""Ids without their IRI or CURIE namespace, to show in place of a missing or shared name."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.vocabulary import IRI_PATTERN, UNKNOWN_INDEX, Vocabulary

_NAMESPACE_PATTERNS = (
    r"^([A-Za-z][\w+.-]*://\S*[/#:])[^/#:]",  # http://example.org/city/
    r"^([A-Za-z][\w+.-]*://[^/\s]+/).",  # http://example.org/
    r"^((?:urn:)?[A-Za-z][\w+.-]*:/*)[^/\s]",  # http://, wd:, urn:isbn:
)
_MIN_NAMESPACE_FRACTION = 0.01
"""A rarer prefix is part of the local name, as the "AC/" in .../resource/AC/DC."""
_NAMESPACE_SAMPLE_SIZE = 10_000
_table_cache: WeakKeyDictionary[Vocabulary, pl.DataFrame] = WeakKeyDictionary()


def get_short_ids(vocabulary: Vocabulary, ids: pl.Series) -> pl.Series:
    """Return the local name of each of `ids`, or the whole id if that is ambiguous or unknown."""
    return _get_rows(vocabulary, ids).select(pl.coalesce("short_id", pl.lit(ids))).to_series()


def list_display_names(vocabulary: Vocabulary, indices: IntArray) -> list[str]:
    """Return the name of each of `indices`, or else its id, which is shortened if it is an IRI."""
    ids, names = vocabulary.ids[indices], vocabulary.names[indices]
    labels = [id if name is None else name for id, name in zip(ids, names, strict=True)]
    if not any("://" in label for label in labels):  # faster than any Polars expression
        return labels
    short_ids = get_short_ids(vocabulary, ids)
    shown_ids = pl.when(ids.str.contains(IRI_PATTERN)).then(short_ids).otherwise(ids)
    return pl.select(pl.coalesce(names, shown_ids)).to_series().to_list()


def shorten_iris(ids: Iterable[str]) -> dict[str, str]:
    """Map each of `ids` to its display name in a vocabulary of only these, without names."""
    distinct_ids = sorted(set(ids))
    vocabulary = Vocabulary(pl.Series(distinct_ids, dtype=pl.String))
    short_ids = list_display_names(vocabulary, np.arange(len(vocabulary)))
    return dict(zip(distinct_ids, short_ids, strict=True))


def mask_shared_names(vocabulary: Vocabulary, ids: pl.Series) -> pl.Series:
    """Mark the `ids` whose name, or id if they have none, is also that of another item."""
    return _get_rows(vocabulary, ids)["is_name_shared"].fill_null(False)


def extract_namespaces(ids: pl.Series) -> pl.Series:
    """Return the longest IRI or CURIE prefix that each of `ids` shares with many others, or ""."""
    sample = ids.sample(min(len(ids), _NAMESPACE_SAMPLE_SIZE), seed=0)
    min_count = max(2, _MIN_NAMESPACE_FRACTION * len(sample))
    namespaces: set[str] = set()
    for pattern in _NAMESPACE_PATTERNS:
        counts = sample.str.extract(pattern).drop_nulls().value_counts()
        namespaces.update(counts.filter(pl.col("count") >= min_count).to_series())
    namespace = pl.lit("")
    for prefix in sorted(namespaces, key=len):
        has_prefix = pl.first().str.starts_with(prefix) & (pl.first() != prefix)
        namespace = pl.when(has_prefix).then(pl.lit(prefix)).otherwise(namespace)
    return ids.to_frame().with_columns(namespace=namespace)["namespace"]


def _extract_local_names(ids: pl.Series) -> pl.Expr:
    """An IRI has its fragment, or its last segment if it shares no host with many others."""
    id, namespace = pl.lit(ids), pl.lit(extract_namespaces(ids))
    is_lone_iri = id.str.contains(IRI_PATTERN) & ~namespace.str.contains("://.")
    return pl.coalesce(
        id.str.extract(r"^\S+://[^#\s]+#(\S+)$"),
        pl.when(is_lone_iri).then(id.str.extract(r"://[^/]+.*/([^/]+)/?$")),
        id.str.strip_prefix(namespace),
    )


def _get_rows(vocabulary: Vocabulary, ids: pl.Series) -> pl.DataFrame:
    """Return `short_id` and `is_name_shared` for each of `ids`, with nulls for an unknown one."""
    if vocabulary not in _table_cache:
        local_name = _extract_local_names(vocabulary.ids)
        _table_cache[vocabulary] = vocabulary.to_frame().select(
            short_id=pl.when(local_name.is_unique()).then(local_name).otherwise("id"),
            is_name_shared=pl.coalesce("name", "id").is_duplicated(),
        )
    indices = pl.Series(vocabulary.encode(ids)).replace(UNKNOWN_INDEX, None)
    return _table_cache[vocabulary].select(pl.all().gather(indices))
