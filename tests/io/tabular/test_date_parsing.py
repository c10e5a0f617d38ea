import random
from datetime import date, timedelta

import polars as pl
import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples
from factfill.io.tabular.date_parsing import parse_dates

FORMATS = [
    *["%Y-%m-%d", "%Y/%-m/%-d", "%Y%m%d", "%Y-%m-%dT23:59:01+02:00", "%Y年%-m月%-d日", "%Y-%b-%d"],
    *["%-d %B %Y", "%d-%b-%y", "%B %-d, %Y", "%b. %-dth %Y", "%a, %d %b %Y 08:00:00 GMT"],
]


@pytest.mark.parametrize("formats", [FORMATS, ["%d/%m/%Y", "%-d.%-m.%y"], ["%-m/%-d/%Y 1:05 PM"]])
def test_parse_dates_inverts_strftime(formats):
    rng = random.Random(0)
    dates = [date(1970, 1, 1) + timedelta(rng.randrange(30_000)) for _ in range(300)]
    cells = pl.Series([each.strftime(rng.choice(formats)) for each in dates])
    assert parse_dates(cells, None, "").to_list() == dates


def test_parse_dates_completes_partial_dates_and_rejects_impossible_ones():
    expected = {
        "1850": date(1850, 1, 1),
        "2020-03": date(2020, 3, 1),
        "March 2020": date(2020, 3, 1),
        "1952-##-##": date(1952, 1, 1),
        "+1850-00-00T00:00:00Z": date(1850, 1, 1),
        "1577923200": date(2020, 1, 2),
        "03/03/2020": date(2020, 3, 3),
        "2021-02-29": None,
        "soon": None,
        None: None,
    }
    assert parse_dates(pl.Series(list(expected)), None, "").to_list() == list(expected.values())


@pytest.mark.parametrize("header", ["", "head→relation→tail→Date\n", "s→p→o→timestamp\n"])
def test_date_column_is_not_a_mention(write_text, header):
    triples = read_triples(write_text(header + "a→r→b→2021-07-04\nb→r→c→\nc→r→d→5 Aug 2021"))
    assert triples["date"].to_list() == [date(2021, 7, 4), None, date(2021, 8, 5)]
    assert triples["mention"].is_null().all()


def test_ambiguous_day_and_month_raise_until_the_order_is_given(write_text):
    path = write_text("a,r,b,01/02/2024")
    with pytest.raises(FactfillError, match=r"column 4 .*'01/02/2024'.* ambiguous.*date_order=dmy"):
        read_triples(path)
    assert read_triples(path, columns="date_order=dmy")["date"][0] == date(2024, 2, 1)
    assert read_triples(path, columns="date_order=mdy")["date"][0] == date(2024, 1, 2)


def test_mixed_orders_of_day_and_month_raise(write_text):
    with pytest.raises(FactfillError, match=r"line 3: .* another order .* the column 'date'"):
        read_triples(write_text("head,relation,tail,date\na,r,b,25/1/2024\na,r,c,1/25/2024"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [("date", ["1999-01-01", "unknown"]), ("year", ["1999.0", "1990s"]), ("date", ["36161", ""])],
)
def test_fact_without_a_usable_date_is_kept(write_text, name, cells):
    text = f"head,relation,tail,{name}\n" + "".join(f"a,r,b,{cell}\n" for cell in cells)
    assert read_triples(write_text(text))["date"].to_list() == [date(1999, 1, 1), None]
