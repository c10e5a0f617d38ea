import random
from decimal import Decimal

import polars as pl
import pytest

from factfill.io.tabular.cell_parsing import parse_number


@pytest.mark.parametrize("is_percentage", [False, True])
def test_parse_number_matches_decimal_arithmetic(is_percentage):
    rng = random.Random(0)
    cells = []
    expected = []
    for _ in range(500):
        value = Decimal(rng.randrange(10_001)).scaleb(-rng.randrange(2, 6))
        suffix = rng.choice(["", "%", " %"])
        cells.append(f"{value:f}".replace(".", rng.choice(".,")) + suffix)
        expected.append(float(value / 100 if suffix or is_percentage else value))
    parsed = pl.select(parse_number(pl.lit(pl.Series(cells)), is_percentage))
    assert parsed.to_series().to_list() == expected
