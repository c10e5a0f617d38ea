import pytest
import xlsxwriter

from factfill.io.loading import read_triples


@pytest.fixture
def write_text(tmp_path):
    """Write text to a temporary file, with → for a tab, and return its path."""

    def write_file(text, name="facts.txt"):
        (tmp_path / name).write_bytes(text.replace("→", "\t").encode())
        return tmp_path / name

    return write_file


@pytest.fixture
def write_workbook(tmp_path):
    """Write a temporary workbook with one sheet per keyword, and return its path."""

    def write_file(name, **rows_by_sheet):
        options = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
        with xlsxwriter.Workbook(tmp_path / name, options) as workbook:
            for sheet_name, rows in rows_by_sheet.items():
                sheet = workbook.add_worksheet(sheet_name)
                for row_index, row in enumerate(rows):
                    sheet.write_row(row_index, 0, row)
        return tmp_path / name

    return write_file


@pytest.fixture
def read_ids():
    """`read_triples` as a list of (head, relation, tail)."""
    return lambda source, **options: read_triples(source, **options)[:, :3].rows()


@pytest.fixture
def get_row_counts():
    """The total, triple, entity, skipped and invalid row counts of a `ReadStatistics`."""
    return lambda statistics: (
        statistics.row_count,
        statistics.triple_count,
        statistics.entity_row_count,
        statistics.skipped_row_count,
        statistics.invalid_row_count,
    )
