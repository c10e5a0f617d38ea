import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples

SCORED = (
    "head→relation→tail→probability→status→score\n"
    "a→r→b→0.9→new→1\na→r→c→2e-6→new→0\nz→r→b→→unknown head→\nb→r→c→0.3→stored→1\nc→r→a→0→false→0"
)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("head,relation,tail,is_true\na,r,b,TRUE\na,r,c,false", None),
        ("head,relation,tail,label\na,r,b,1\na,r,c,0", None),
        ("head,tail,label\na,b,1\na,c,-1", None),
        ("a→r→b→1\na→r→c→-1", None),
        ("a→r→b→true\na→r→c→false", None),
        ("a→r→b→\na→r→c→NOT", None),
        ("head,relation,tail,polarity\na,r,b,positive\na,r,c,negative", "truth=polarity"),
        ("head,relation,tail,qualifier\na,r,b,\na,r,c,NOT|r", "negated=qualifier"),
        ("head,relation,tail,review\na,r,b,accepted\na,r,c,rejected", "truth=review"),
        ("head,relation,tail,probability,judged_true\na,r,b,.1,yes\na,r,c,.9,no\na,r,d,.9,", None),
    ],
)
def test_truth_columns_mark_false_facts(write_text, text, columns):
    triples = read_triples(write_text(text), columns=columns)
    assert triples.select("tail", "confidence").rows() == [("b", None), ("c", 0)]


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        (
            "qualifier",
            "\na,r,c,NOT",
            "line 3 has 'NOT' in the column 'qualifier'.*negated=qualifier",
        ),
        ("review", "accepted\na,r,c,rejected", "`columns='truth=review'`"),
        ("polarity", "positive\na,r,c,negative", "`columns='truth=polarity'`"),
        ("is_true,is_correct", "true,false", "either could be the truth"),
        ("confidence,probability", "0.9,0.1", "either could be the confidence"),
        ("validity", "valid\na,r,c,invalid", "'invalid' in the column 'validity'"),
        ("status", "open\na,r,c,false", "replace that column"),
        ("is_true", "maybe", "neither true nor false in the column 'is_true'.*truth=-"),
        ("label", "1\na,r,c,0\na,r,d,maybe", "line 4: .* neither true nor false"),
        ("is_true", "", "neither true nor false"),
        ("judged_true,negated", "true,true", "contradicts the column 'judged_true'"),
        ("judged_true,withdrawn_id", "true,", "history of verdicts"),
    ],
)
def test_doubtful_truth_raises(write_text, columns, rows, message):
    with pytest.raises(FactfillError, match=message):
        read_triples(write_text(f"head,relation,tail,{columns}\na,r,b,{rows}"))


def test_denying_column_can_be_left_out(write_text):
    path = write_text("head,relation,tail,note\na,r,b,not")
    assert read_triples(path, columns="truth=-")["confidence"].to_list() == [None]


def test_predictions_are_stored_only_on_request_and_never_without_probability(write_text, caplog):
    with pytest.raises(FactfillError, match=r"1 of them .* below 0\.5.*confidence=probability"):
        read_triples(write_text(SCORED))
    triples = read_triples(write_text(SCORED), columns="confidence=probability")
    assert triples["confidence"].to_list() == [0.9, 2e-6, 0.3, 0]
    assert "skipped 1 predictions that have no probability" in caplog.text
    assert len(read_triples(write_text(SCORED), check_truth=False)) == 5
    proposals = write_text("head,relation,tail,probability,mirror\na,r,b,0.8,false\na,r,c,,false")
    assert read_triples(proposals)["tail"].to_list() == ["b"]


def test_headerless_verdicts_are_not_mentions(write_text):
    with pytest.raises(FactfillError, match=r"line 3: .* neither true nor false in column 4"):
        read_triples(write_text("a,r,b,accepted\na,r,c,rejected\na,r,d,pending"))


def test_boolean_column_beside_confidence_logs_warning(write_text, caplog):
    read_triples(write_text(",head,relation,tail,confidence,ok\n0,a,r,b,.9,yes\n1,a,r,c,.8,no"))
    assert len(caplog.messages) == 1 and "truth=ok" in caplog.text
