"""The mapping between the user's ids and indices."""

import difflib
from collections.abc import Iterable

import polars as pl

from factfill.array_types import IntArray
from factfill.errors import FactfillError

UNKNOWN_INDEX = -1
IRI_PATTERN = r"^[A-Za-z][\w+.-]*://\S+$"

_MAX_SPELLING_CANDIDATES = 500
_MAX_SUGGESTIONS = 3


class Vocabulary:
    """Distinct ids, indexed by position, each with an optional name."""

    def __init__(self, ids: pl.Series, names: pl.Series | None = None) -> None:
        self.ids = ids.alias("id")
        if names is None:
            names = pl.repeat(None, len(ids), dtype=pl.String, eager=True)
        self.names = names.alias("name")

    @classmethod
    def from_columns(cls, columns: Iterable[pl.Series]) -> Vocabulary:
        """Index the ids in `columns` in sorted order, so that row order never matters."""
        return cls(pl.concat([column.unique() for column in columns]).unique().sort())

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Vocabulary:
        return cls(frame["id"], frame["name"])

    def to_frame(self) -> pl.DataFrame:
        """Return the columns `id` and `name`."""
        return pl.DataFrame([self.ids, self.names])

    def extend(self, columns: Iterable[pl.Series]) -> Vocabulary:
        """Return a vocabulary of these ids and then the new ones in `columns`, without names."""
        ids = Vocabulary.from_columns(columns).ids
        return Vocabulary(pl.concat([self.ids, ids.filter(self.encode(ids) == UNKNOWN_INDEX)]))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_names(self) -> bool:
        return self.names.null_count() < len(self)

    def with_names(self, ids: pl.Series, names: pl.Series) -> Vocabulary:
        """Return the same vocabulary with `names` for `ids`."""
        return Vocabulary(self.ids, Vocabulary(ids, names).get_names(self.ids))

    def get_names(self, ids: pl.Series) -> pl.Series:
        """Return the name of each of `ids`, or null."""
        indices = self._select_lookup_indices(ids)
        return ids.replace_strict(
            self.ids.gather(indices),
            self.names.gather(indices),
            default=None,
            return_dtype=pl.String,
        )

    def encode(self, ids: pl.Series) -> IntArray:
        """Return the index of each of `ids`, or `UNKNOWN_INDEX`."""
        indices = self._select_lookup_indices(ids)
        encoded = ids.replace_strict(
            self.ids.gather(indices), indices, default=UNKNOWN_INDEX, return_dtype=pl.Int32
        )
        return encoded.cast(pl.Int32).to_numpy(writable=True)

    def resolve_index(self, id_or_name: str, item_type: str) -> int:
        """Return the index of an id, or of a name or an IRI's local name that only one id has.

        `item_type` is "entity" or "relation", for the error message.
        """
        index = self.ids.index_of(id_or_name.strip())
        if index is not None:
            return index
        indices = (self.names == id_or_name.strip()).arg_true()
        if indices.is_empty():
            indices = self._find_local_name(id_or_name.strip())
        if len(indices) == 1:
            return int(indices[0])
        if len(indices) > 1:
            ids = ", ".join(self.ids.gather(indices[:10]))
            raise FactfillError(
                f"more than one {item_type} is named {id_or_name!r}; give its id: {ids}"
            )
        suggestions = ", ".join(map(repr, self._suggest_spellings(id_or_name)))
        hint = f"did you mean {suggestions}?" if suggestions else "no id or name is similar"
        raise FactfillError(f"the model has no {item_type} {id_or_name!r}; {hint}")

    def _find_local_name(self, local_name: str) -> pl.Series:
        """Return the indices of the IRIs that end in `local_name`, after a slash or a hash."""
        ends_with = self.ids.str.ends_with
        indices = (ends_with(f"/{local_name}") | ends_with(f"#{local_name}")).arg_true()
        return indices.filter(self.ids.gather(indices).str.contains(IRI_PATTERN))

    def _select_lookup_indices(self, ids: pl.Series) -> pl.Series:
        """Return the indices to build a hash table of: for few `ids`, only their own."""
        if len(ids) < len(self) // 10:
            return self.ids.is_in(ids.cast(pl.String).implode()).arg_true().cast(pl.Int32)
        return pl.int_range(len(self), dtype=pl.Int32, eager=True)

    def _suggest_spellings(self, query: str) -> list[str]:
        """Preselect ids and names by the bigrams shared with `query`, and rank by similarity."""
        query = query.lower()[:100]
        spellings = pl.concat([self.ids, self.names.drop_nulls()]).unique(maintain_order=True)
        lowercase = pl.first().str.to_lowercase()
        bigrams = {query[i : i + 2] for i in range(len(query) - 1)} or {query}
        shared = pl.sum_horizontal(lowercase.str.contains(pair, literal=True) for pair in bigrams)
        candidates = spellings.to_frame().top_k(
            _MAX_SPELLING_CANDIDATES, by=shared / (lowercase.str.len_chars() + 5)
        )
        by_lowercase = {spelling.lower(): spelling for spelling in candidates.to_series()}
        matches = difflib.get_close_matches(query, by_lowercase, n=_MAX_SUGGESTIONS)
        matches = matches or [key for key in by_lowercase if query and query in key]
        return [by_lowercase[match] for match in matches[:_MAX_SUGGESTIONS]]


def encode_rows(rows: pl.DataFrame, entities: Vocabulary, relations: Vocabulary) -> pl.DataFrame:
    """Replace the ids in `rows` with indices, or with `UNKNOWN_INDEX`."""
    return rows.with_columns(
        head=entities.encode(rows["head"]),
        relation=relations.encode(rows["relation"]),
        tail=entities.encode(rows["tail"]),
    )
