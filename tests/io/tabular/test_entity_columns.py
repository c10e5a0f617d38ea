import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_entities

EXPECTED_ENTITIES = {
    'entity→name→description→aliases\n007→Bond→"the" spy→JB| James |\nQ2→→→': [
        ("007", "Bond", ["JB", "James"], '"the" spy', None),
        ("Q2", None, None, None, None),
    ],
    "Nodes\nKind;ID;Synonyms\n;g;x\nGene;g;y|x\n;h;": [
        ("g", None, ["x", "y"], None, "Gene"),
        ("h", None, None, None, None),
    ],
    "Q1→Paris, France": [("Q1", "Paris, France", None, None, None)],
    "name,description\noak,a tree": [("oak", "oak", None, "a tree", None)],
    "id,type,start,end\nwar,event,1914,1918": [("war", None, None, None, "event")],
    "0,1\nQ1,Paris": [("Q1", "Paris", None, None, None)],
    "gene_id,name\n1,TP53": [("1", "TP53", None, None, None)],
}


@pytest.mark.parametrize("text", EXPECTED_ENTITIES)
def test_read_entities_infers_columns(write_text, text):
    entities = read_entities(write_text(text))
    assert entities.rows() == EXPECTED_ENTITIES[text]
    assert entities.columns == ["id", "name", "aliases", "description", "type"]
    assert entities.dtypes == [pl.String, pl.String, pl.List(pl.String), pl.String, pl.String]
    assert read_entities(entities).equals(entities)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no entities in"),
        ("id,name", "no entities in"),
        ("id,name\n1,a\n,b", "line 3: .* has no id"),
        ("id,name\n1,Paris, France", "line 2: .* more than the 2 columns"),
        ("a,b,c,d", "add a header"),
        ("a,r,b\nb,r,c\nc,r,d", "too many duplicates to be names"),
    ],
)
def test_read_entities_rejects_invalid_text(write_text, text, message):
    with pytest.raises(FactfillError, match=message):
        read_entities(write_text(text))


def test_read_entities_logs_positional_roles(write_text, caplog):
    with caplog.at_level("INFO", "factfill"):
        read_entities(write_text("Code,Symbol\n1,TP53"))
    assert "is read as id, name" in caplog.text
