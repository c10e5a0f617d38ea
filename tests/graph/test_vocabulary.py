import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.graph.vocabulary import UNKNOWN_INDEX, Vocabulary

NAMES = {"Q1": "Paris", "Q2": "Springfield", "Q3": "Springfield", "Q4": "Q1"}
CITIES = Vocabulary(pl.Series([*NAMES, "Lisbon", "concept:city:new_york"])).with_names(
    pl.Series(list(NAMES)), pl.Series(list(NAMES.values()))
)


def test_vocabulary_indexes_ids_as_strings_in_sorted_order():
    vocabulary = Vocabulary.from_columns([pl.Series(["7", "007"]), pl.Series(["7.0", "7"])])
    ids = pl.Series(["007", "7", "7.0", "07", None])
    assert vocabulary.encode(ids).tolist() == [0, 1, 2, UNKNOWN_INDEX, UNKNOWN_INDEX]


def test_vocabulary_extend_preserves_existing_indices():
    vocabulary = Vocabulary.from_columns([pl.Series(["m"])]).extend([pl.Series(["z", "m", "a"])])
    assert vocabulary.ids.to_list() == ["m", "a", "z"]


@pytest.mark.parametrize(
    ("id_or_name", "expected"), [("Q2", 1), ("Paris", 0), (" Lisbon ", 4), ("Q1", 0)]
)
def test_resolve_index_prefers_id_to_name(id_or_name, expected):
    assert CITIES.resolve_index(id_or_name, "entity") == expected


@pytest.mark.parametrize(
    ("id_or_name", "hint"),
    [
        ("Pariss", "did you mean 'Paris'"),
        ("LISBON", "did you mean 'Lisbon'"),
        ("york", "did you mean 'concept:city:new_york'"),
        ("Springfield", "give its id: Q2, Q3"),
        ("(.*", "no id or name is similar"),
        ("", "no id or name is similar"),
    ],
)
def test_resolve_index_error_includes_hint(id_or_name, hint):
    with pytest.raises(FactfillError, match=hint):
        CITIES.resolve_index(id_or_name, "entity")


def test_resolve_index_suggests_nearest_spelling_in_large_vocabulary():
    vocabulary = Vocabulary(pl.Series([*(f"Parish {i}" for i in range(3000)), "Paris"]))
    with pytest.raises(FactfillError, match="did you mean 'Paris'"):
        vocabulary.resolve_index("Pariss", "entity")
