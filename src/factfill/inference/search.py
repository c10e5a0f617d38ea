"""Substring search over the names and ids of entities and relations."""

import re
import unicodedata
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from anyascii import anyascii

from factfill.errors import FactfillError
from factfill.graph.splits import DataSplit
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.graph.vocabulary import Vocabulary
from factfill.inference.short_ids import extract_namespaces

_SLOTS = {"entity": [HEAD, TAIL], "relation": [RELATION]}
_MAX_QUERY_WORDS = 16
_index_cache: WeakKeyDictionary[Vocabulary, pl.DataFrame] = WeakKeyDictionary()


def search_vocabulary(split: DataSplit, text: str, item_type: str, count: int) -> pl.DataFrame:
    """Return the `id`, `name` and number of `facts` of the items with every word of `text`.

    The namespace of an id matches only together with the start of its local name. Exact matches
    come first, then prefix matches, then matches at the start of a word. Ties go to the item with
    more facts.
    """
    if item_type not in _SLOTS:
        raise FactfillError(f"search finds an entity or a relation, not {item_type!r}")
    query, key = pl.select(_normalize_text(pl.lit(text))).item(), pl.col("key")
    is_match = pl.all_horizontal(
        True, *(key.str.contains(word, literal=True) for word in query.split()[:_MAX_QUERY_WORDS])
    )
    relevance = pl.sum_horizontal(
        key.str.contains(pattern, literal=True)
        for pattern in (f"\t {query}\t", f"\t {query}", f" {query}")
    )
    index, sort_keys = _get_search_index(split, item_type), [relevance]
    if re.search("[/#:]", text):
        id_key, is_exact = pl.col("id_key"), pl.col("id") == text.strip()
        is_in_namespace = pl.col("namespace_key").str.contains(query, literal=True)
        index = index.filter(is_match | id_key.str.contains(query, literal=True))
        is_match |= is_exact | ~is_in_namespace
        sort_keys = [is_exact, relevance, id_key.str.ends_with(query)]
    matches = index.lazy().filter(is_match).sort(sort_keys, descending=True, maintain_order=True)
    return matches.head(count).select("id", "name", "facts").collect()


def _get_search_index(split: DataSplit, item_type: str) -> pl.DataFrame:
    """List the items with an embedding, by degree. In `key`, tabs delimit name and local name."""
    graph = split.graph
    vocabulary, size = (
        (graph.entities, graph.shape.entity_count)
        if item_type == "entity"
        else (graph.relations, graph.shape.relation_count)
    )
    if vocabulary not in _index_cache:
        degrees = np.bincount(split.known_triples[:, _SLOTS[item_type]].ravel(), minlength=size)
        namespaces = extract_namespaces(vocabulary.ids).head(size)
        distinct = namespaces.unique()
        distinct_keys = pl.select(_normalize_text(pl.lit(distinct))).to_series()
        table = vocabulary.to_frame().head(size)
        table = table.with_columns(
            facts=degrees,
            id_key=_normalize_text(pl.col("id")),
            namespace_key=namespaces.replace_strict(distinct, distinct_keys),
        )
        local_key = pl.col("id_key").str.strip_prefix(pl.col("namespace_key")).str.strip_chars()
        name_key = pl.coalesce(_normalize_text(pl.col("name")), local_key)
        table = table.with_columns(key=pl.format("\t {}\t {}\t", name_key, local_key))
        _index_cache[vocabulary] = table.sort("facts", descending=True, maintain_order=True)
    return _index_cache[vocabulary]


def _normalize_text(text: pl.Expr) -> pl.Expr:
    """Remove case and accents, spell Latin letters in ASCII, and reduce separators to one space."""
    folded = text.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
    folded = folded.str.replace_many(_build_transliterations())
    return folded.str.replace_all(r"[\s_/:-]+", " ").str.strip_chars()


@cache
def _build_transliterations() -> dict[str, str]:
    """Map the lowercase Latin letters that have no decomposition, such as ł and ß, to ASCII."""
    return {
        letter: anyascii(letter).lower()
        for letter in map(chr, range(0x80, 0x10000))
        if letter.islower()
        and unicodedata.name(letter).startswith("LATIN")
        and not unicodedata.decomposition(letter)
        and anyascii(letter).isalpha()
    }
