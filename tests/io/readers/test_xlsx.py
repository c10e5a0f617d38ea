import datetime
import zipfile

import pytest
import xlsxwriter

from factfill.errors import FactfillError
from factfill.io.loading import read_entities, read_triples

HEADER = ["head", "relation", "tail"]


def test_read_xlsx_converts_cells_to_strings(write_workbook):
    rows = [["My facts"], [], [None, *HEADER, "Confidence (%)"], [None, 7, "r", "007", 0.9]]
    rows += [[None, "null", "on", datetime.date(2020, 1, 2)], [None, "c", "r"]]
    path = write_workbook("f.xlsx", Sheet=rows)
    with pytest.raises(FactfillError, match=r"f\.xlsx, row 6: .* has no tail"):
        read_triples(path)
    assert read_triples(path, skip_bad_rows=True).rows() == [
        ("7", "r", "007", 0.9, None, None),
        ("null", "on", "2020-01-02", None, None, None),
    ]


def test_read_xlsx_warns_of_error_cells(read_ids, tmp_path, caplog):
    with xlsxwriter.Workbook(path := tmp_path / "f.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["a", "r", "b"])
        sheet.write_formula(0, 3, "=1/0", None, "#DIV/0!")
    assert read_ids(path) == [("a", "r", "b")] and "1 cells contain errors" in caplog.text


def test_read_xlsx_selects_sheet_by_header_or_name(write_workbook, read_ids, caplog):
    edges = [HEADER, ["a", "r", "b"]]
    nodes = [["id", "name", "type"], ["a", "oak", "tree"]]
    path = write_workbook("f.xlsx", Notes=[["Read me"]], Nodes=nodes, Edges=edges, Empty=[])
    assert read_ids(path) == [("a", "r", "b")]
    assert "not the other sheets: Notes, Nodes" in caplog.text
    assert read_entities(path)["name"].to_list() == ["oak"]
    path = write_workbook("g.xlsx", Train=edges, Test=[HEADER, ["c", "r", "d"]])
    assert read_ids(f"{path}#test") == [("c", "r", "d")]
    with pytest.raises(FactfillError, match=r"name each one to read, as in .*g\.xlsx#Train"):
        read_triples(path)
    with pytest.raises(FactfillError, match="no sheet 'Valid'; choose from Train, Test"):
        read_triples(f"{path}#Valid")


def test_read_xlsx_rejects_sparse_sheet_and_other_zip_archive(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "f.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["a", "r", "b"])
        sheet.write(1_000_000, 900, "outlier")
    with pytest.raises(FactfillError, match="rows of 901 cells among very many"):
        read_triples(path)
    with zipfile.ZipFile(path := tmp_path / "f.zip", "w") as archive:
        archive.writestr("facts.csv", "a,r,b")
    with pytest.raises(FactfillError, match=r"zip archive.*extract it"):
        read_triples(path)
