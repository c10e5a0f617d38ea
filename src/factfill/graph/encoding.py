"""Dictionary encoding of input rows, so that each id string is hashed only once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, IntArray
from factfill.graph.triples import IS_NEGATIVE, TRIPLE_COLUMNS, deduplicate_triples
from factfill.graph.vocabulary import Vocabulary

_COMPARISON_BATCH_SIZE = 1 << 20


@dataclass(frozen=True)
class EncodedTriples:
    """Rows from `read_triples` with indices for ids. The vocabularies hold those ids, sorted."""

    rows: pl.DataFrame
    entities: Vocabulary
    relations: Vocabulary

    @classmethod
    def from_rows(cls, rows: pl.DataFrame) -> EncodedTriples:
        entities, indices = encode_ids(pl.concat([rows["head"], rows["tail"]], rechunk=False))
        relations, relation = encode_ids(rows["relation"])
        head, tail = indices.reshape(2, -1)
        return cls(rows.with_columns(head=head, relation=relation, tail=tail), entities, relations)

    def select_subset(self, rows: pl.DataFrame) -> EncodedTriples:
        """Reindex `rows`, a subset of these, without the ids that they do not use."""
        if len(rows) == len(self.rows):
            return self
        head, relation, tail = (rows[column].to_numpy() for column in TRIPLE_COLUMNS)
        entities, entity_map = _drop_unused_ids(self.entities, head, tail)
        relations, relation_map = _drop_unused_ids(self.relations, relation)
        rows = rows.with_columns(
            head=entity_map[head], relation=relation_map[relation], tail=entity_map[tail]
        )
        return EncodedTriples(rows, entities, relations)

    @cached_property
    def negative_rows(self) -> pl.DataFrame:
        """The rows of confidence 0, decoded to their ids."""
        vocabularies = (self.entities, self.relations, self.entities)
        rows = self.rows.filter(IS_NEGATIVE)
        return rows.with_columns(
            vocabulary.ids.gather(rows[column]).alias(column)
            for vocabulary, column in zip(vocabularies, TRIPLE_COLUMNS, strict=True)
        )

    def count_rows(self) -> dict[str, int]:
        """Return the report's sizes. Each row is in `facts`, `false_facts` or `duplicates`."""
        distinct_count = len(deduplicate_triples(self.rows))
        negative_count = len(deduplicate_triples(self.rows.filter(IS_NEGATIVE)))
        return {
            "rows": len(self.rows),
            "facts": distinct_count - negative_count,
            "false_facts": negative_count,
            "duplicates": len(self.rows) - distinct_count,
            "entities": len(self.entities),
            "relations": len(self.relations),
            "with_confidence": self.rows.select(pl.count("confidence")).item(),
            "with_mention": self.rows.select(pl.count("mention")).item(),
            "with_date": self.rows.select(pl.count("date")).item(),
        }


def encode_ids(ids: pl.Series) -> tuple[Vocabulary, IntArray]:
    """Return the distinct `ids` in sorted order, and the index of each of `ids` among them."""
    uniques, codes = _factorize_ids(ids)
    vocabulary = Vocabulary(uniques.sort())
    return vocabulary, vocabulary.encode(uniques)[codes]


def _factorize_ids(ids: pl.Series, seed: int = 0) -> tuple[pl.Series, IntArray]:
    """Return the distinct `ids` in any order, and the index of each of `ids` among them.

    Each slot of a hash table keeps one of the ids that hash to it, and colliding ids are rehashed
    with the next seed. No read depends on another, so on millions of ids this is several times
    faster than the probing hash tables of Polars.
    """
    estimated_count: int = ids.to_frame().select(pl.first().approx_n_unique()).item()
    table = np.empty(1 << (4 * estimated_count).bit_length(), np.int32)
    slots = (ids.hash(seed) & (len(table) - 1)).cast(pl.UInt32).to_numpy()
    codes = np.arange(len(ids), dtype=np.int32)
    table[slots] = codes
    owns_slot = table[slots] == codes
    uniques = ids.filter(owns_slot).rechunk()
    table[slots[owns_slot]] = np.arange(len(uniques))
    collides: BoolArray = np.empty(len(ids), np.bool_)
    for start in range(0, len(ids), _COMPARISON_BATCH_SIZE):
        batch = slice(start, start + _COMPARISON_BATCH_SIZE)
        codes[batch] = table[slots[batch]]
        collides[batch] = (uniques.gather(codes[batch]) != ids[batch]).to_numpy()
    if collides.any():
        other_uniques, other_codes = _factorize_ids(ids.filter(collides), seed + 1)
        codes[collides] = len(uniques) + other_codes
        uniques = pl.concat([uniques, other_uniques])
    return uniques, codes


def _drop_unused_ids(vocabulary: Vocabulary, *columns: IntArray) -> tuple[Vocabulary, IntArray]:
    """Return the ids that `columns` use, and the new index of each old one."""
    is_used = np.zeros(len(vocabulary), np.bool_)
    for column in columns:
        is_used[column] = True
    return Vocabulary(vocabulary.ids.filter(is_used)), np.cumsum(is_used, dtype=np.int32) - 1
