import polars as pl
import pytest

from factfill.text.tokenization import tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Was born in, IL-6!", "was born in il 6"),
        ("Cafe\u0301 CAFÉ", "café café"),
        ("Straße STRASSE İzmir ΟΔΟΣ οδος", "strasse strasse izmir οδοσ οδοσ"),
        ("ﬁne Ｗｉｄｅ co\u00adop", "fine wide coop"),
        ("Москва—столица", "москва столица"),
        ("مُحَمَّد محمد", "محمد محمد"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("北京2008年", "北 京 2008 年"),
        ("コーヒーを飲む", "コーヒー を 飲 む"),
        ("เมืองไทย", "เมื อ ง ไท ย"),
        (" ... ", ""),
    ],
)
def test_tokenize_normalizes_and_splits_each_script(text, expected):
    assert tokenize(pl.Series([text]))[0].to_list() == expected.split()


def test_tokenize_returns_empty_list_for_null():
    assert tokenize(pl.Series(["A b", None])).to_list() == [["a", "b"], []]
    assert tokenize(pl.Series([None])).dtype == pl.List(pl.String)
