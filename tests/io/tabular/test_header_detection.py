import pytest

from factfill.io.loading import read_triples


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        ("Drug,Effect,Disease\na,r,b\nc,s,d", 2),
        ("drug,effect,disease\nD1,treats,MESH:2\nD2,causes,MESH:3", 2),
        ("wer,was,wen,wie sicher\na,r,b,0.5", 1),
        ("drug,effect,disease\n" + "aspirin,treats,pain\n" * 50, 50),
        ("protein_a,protein_b\nx,y\ny,z", 2),
    ],
    ids=["capitals", "codes", "numbers", "many rows", "pair"],
)
def test_unrecognized_header_is_detected(write_text, caplog, text, expected_count):
    assert len(read_triples(write_text(text))) == expected_count
    assert "is read as a header" in caplog.text


def test_isolated_first_triple_is_not_a_header(write_text):
    chain = "".join(f"e{i},r,e{i + 1}\n" for i in range(60))
    assert len(read_triples(write_text("oak,R,tree\n" + chain))) == 61
    assert len(read_triples(write_text("Q1,P2,Q3\n" + chain))) == 61
    assert len(read_triples(write_text("oak,is_a,tree\n" + chain + "oak,r,e1"))) == 62
    assert (
        len(read_triples(write_text("oak,is_a,tree\n" + chain), columns="head,relation,tail")) == 61
    )
    assert len(read_triples([("Oak", "Is", "Tree"), *[("a", "r", "b")] * 60])) == 61


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Drug,Effect,Disease\na,r,b", "head=Drug,relation=Effect,tail=Disease"),
        ("drug,effect,disease\na,r,b\nc,r,d", "head=drug,relation=effect,tail=disease"),
        (
            "tool,use,material\nsaw,cuts,wood\nfile,smooths,iron\ndrill,bores,stone",
            "line 1: 'tool,",
        ),
        ("head,relation,tail,ok\na,r,b,yes\na,r,c,no", "truth=ok"),
        ("head,relation,tail,is_wrong\na,r,b,yes\na,r,c,no\na,r,d,no\na,r,e,?", "negated=is_wrong"),
        ("head,relation,tail,score\na,r,b,0", "confidence=score"),
        ("".join(f"e{i},e{i + 1},r\n" for i in range(99)), "`columns='head,tail,relation'`"),
    ],
    ids=[
        "capitals",
        "isolated row",
        "unique relations",
        "Booleans",
        "negation",
        "unread column",
        "order",
    ],
)
def test_ambiguous_columns_log_warning(write_text, caplog, text, warning):
    read_triples(write_text(text))
    assert warning in caplog.text
