import csv
import io
import random

import pytest

from factfill.io.loading import read_triples


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_read_delimited_parses_csv_module_output(write_text, separator, quoting):
    rng = random.Random(0)
    for _ in range(15):
        rows = [
            tuple("x" + "".join(rng.choices('ab ",;|\n', k=3)) + "y" for _ in range(3))
            for _ in range(6)
        ]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting)
        writer.writerows([("head", "relation", "tail"), *rows])
        assert read_triples(write_text(text.getvalue())).rows() == [
            (*row, None, None, None) for row in rows
        ]
