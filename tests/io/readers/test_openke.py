import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_entities, read_input, read_triples


@pytest.fixture
def openke_directory(write_text, tmp_path):
    write_text("3\noak→0\nold tree→5\n007→9\n", "entity2id.txt")
    write_text("2\nis_a 3\nnear 0\n", "relation2id.txt")
    write_text("2\n0 5 3\n9→0→0\n", "train2id.txt")
    return tmp_path


def test_read_openke_replaces_numbers_with_names(read_ids, openke_directory, write_text):
    assert read_ids(openke_directory) == [("oak", "is_a", "old tree"), ("007", "near", "oak")]
    assert read_ids(write_text("1\n5 9 0", "test2id.txt")) == [("old tree", "near", "007")]
    for entities in (
        read_input(openke_directory).entities,
        read_entities(openke_directory / "entity2id.txt"),
    ):
        assert entities["id"].to_list() == ["oak", "old tree", "007"]


def test_read_openke_reports_inconsistent_files(read_ids, openke_directory, write_text, caplog):
    write_text("3\n0 5 3\n0 4 3\n", "train2id.txt")
    with pytest.raises(FactfillError, match=r"line 3: '0 4 3' is not three numbers from entity2id"):
        read_triples(openke_directory)
    assert "2 rows but declares 3" in caplog.text
    assert read_input(openke_directory, skip_bad_rows=True).statistics[0].invalid_row_count == 1
    write_text("2\noak 0\nelm 0\n", "entity2id.txt")
    with pytest.raises(
        FactfillError, match="line 3: 'elm 0' is not a unique name and a unique number"
    ):
        read_triples(openke_directory)
    (openke_directory / "entity2id.txt").unlink()
    assert read_ids(openke_directory) == [("0", "is_a", "5"), ("0", "is_a", "4")]
