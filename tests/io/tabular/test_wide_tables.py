from datetime import date

import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_input

STAFF = (
    "id,name,employer,knows,born,salary,remote\n"
    'p1,Ann,acme,p2|p3,3 May 1980,"$1,200.50",yes\np2,Bo,acme; zeta,"p1, p3",,900,no\np3,Cy,,,,NA,'
)


def test_wide_table_gives_facts_and_literals(write_text):
    loaded = read_input(write_text(STAFF))
    assert loaded.triples[:, :3].rows() == [
        *[("p1", "employer", "acme"), ("p2", "employer", "acme"), ("p2", "employer", "zeta")],
        *[
            ("p1", "knows", "p2"),
            ("p1", "knows", "p3"),
            ("p2", "knows", "p1"),
            ("p2", "knows", "p3"),
        ],
    ]
    assert loaded.literals.rows() == [
        ("p1", "born", None, date(1980, 5, 3), None),
        ("p1", "salary", 1200.5, None, None),
        ("p2", "salary", 900, None, None),
        ("p1", "remote", None, None, "yes"),
        ("p2", "remote", None, None, "no"),
    ]
    roles = [column["read_as"] for column in loaded.statistics[0].column_roles]
    assert roles == ["id", "name", "relation", "relation", "date", "number", "category"]


def test_wide_table_beside_facts_has_relations_only_to_known_ids(write_text):
    staff = write_text(STAFF)
    loaded = read_input([write_text("p1,r,x", "facts.csv"), staff])
    assert set(loaded.triples["relation"]) == {"r", "knows"}
    assert "employer" in loaded.literals["attribute"]
    loaded = read_input([write_text("acme,r,x", "facts.csv"), staff])
    assert set(loaded.triples["relation"]) == {"r", "knows", "employer"}
    assert len(read_input([("p1", "r", "x")], entities=staff).triples) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,city,age\nAnn,Oslo,30", [("Ann", "city", "Oslo")]),
        ("staff_id,age,floor,boss_id\n1,2,1,2\n2,1,1,", [("1", "boss_id", "2")]),
        ("""id,tags\na,"['x', 'y']"\nb,[]""", [("a", "tags", "x"), ("a", "tags", "y")]),
        ('id,city\na,"Paris, Texas"', [("a", "city", "Paris, Texas")]),
    ],
)
def test_wide_table_is_recognized(read_ids, write_text, text, expected):
    assert read_ids(write_text(text)) == expected


def test_columns_lists_relations_and_attributes():
    frame = pl.DataFrame({"Who": "a", "Boss": [[7, 8]], "Team": "red", "Desk": "x"})
    loaded = read_input(frame, columns="id=Who,relations=Boss,attributes=Team")
    assert loaded.triples[:, :3].rows() == [("a", "Boss", "7"), ("a", "Boss", "8")]
    assert loaded.literals.rows() == [("a", "Team", None, None, "red")]
    with pytest.raises(FactfillError, match="no column 'Bos'"):
        read_input(frame, columns="id=Who,relations=Bos")


def test_ambiguous_number_raises_until_decimal_mark_is_given(write_text, caplog):
    path = write_text("id;river;people\na;x;5,200")
    with pytest.raises(FactfillError, match=r"'people' .*'5,200'.*decimal_mark=point"):
        read_input(path)
    assert read_input(path, columns="decimal_mark=point").literals["number"].item() == 5200
    assert read_input(path, columns="decimal_mark=comma").literals["number"].item() == 5.2
    assert read_input([("a", "r", "b")], entities=path).literals["attribute"].item() == "river"
    assert "until then, the column is not read" in caplog.text


def test_total_row_is_skipped_and_serials_are_dates(write_text, caplog):
    text = "name,team,hire_date,pay\nTotal,x,45123,45123\nBo,y,25569,40000\nTotal:,,,85123"
    loaded = read_input(write_text(text))
    assert loaded.entities["id"].to_list() == ["Total", "Bo"]
    assert loaded.literals["date"].drop_nulls().to_list() == [date(2023, 7, 16), date(1970, 1, 1)]
    assert loaded.literals["number"].drop_nulls().to_list() == [45123, 40000]
    assert "line 4: 'Total:,,,85123' is skipped" in caplog.text


def test_repeated_ids_raise_until_columns_are_named(read_ids, write_text):
    path = write_text("name,kinship,other\nAnn,mother,Bo\nAnn,sister,Cy\nBo,friend,Cy")
    with pytest.raises(FactfillError, match="repeats 'Ann' in the column 'name'"):
        read_input(path)
    assert read_ids(path, columns="head=name,relation=kinship,tail=other")[0][1] == "mother"
    assert read_ids(path, columns="relations=other")[0] == ("Ann", "other", "Bo")


def test_first_tuple_is_not_a_wide_header(read_ids):
    rows = [("name", "is_a", "word"), ("cat", "eats", "fish")]
    assert read_ids(rows) == rows


@pytest.mark.parametrize(
    "text",
    [
        "item,itemLabel,river,riverLabel\nu:a,Ash,u:b,Beck\nu:a,Ash,u:c,Cam",
        '?item→?itemLabel→?river→?riverLabel\n<u:a>→"Ash"@en→<u:b>→"Beck"@en\n'
        '<u:a>→"Ash"@en→<u:c>→"Cam"@en',
    ],
)
def test_wikidata_result_is_a_wide_table(write_text, text):
    loaded = read_input(write_text(text))
    assert loaded.triples[:, :3].rows() == [("u:a", "river", "u:b"), ("u:a", "river", "u:c")]
    assert loaded.entities[:, :2].rows() == [("u:a", "Ash"), ("u:b", "Beck"), ("u:c", "Cam")]
