import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples


@pytest.mark.parametrize(
    "text",
    [
        "source,from,relation,to\nbook,a,r,b",
        "source,subject,predicate,object\nbook,a,r,b",
        "source_id,source,type,target\nchunk,a,r,b",
        "source,type,target,start,end\na,r,b,1990,1995",
        "from,to,source,relation,target\n2001-02-03,2004-05-06,a,r,b",
        "source,type,target,label\na,r,b,1",
        "head,relation,relation_name,tail\na,r,is near,b",
        "ROW_ID,PREDICATE,SUBJECT_NAME,SUBJECT_CUI,OBJECT_NAME,OBJECT_CUI\n1,r,x,a,y,b",
        "object_mesh,subject_mesh,subject_name,object_name,predicate\nb,a,x,y,r",
        "subject_name,predicate,object_name\na,r,b",
    ],
)
def test_header_or_values_decide_between_columns(read_ids, write_text, text):
    assert read_ids(write_text(text)) == [("a", "r", "b")]


@pytest.mark.parametrize(
    ("text", "names", "columns"),
    [
        ("source,from,relation,object\nx,a,r,b", "'source' and 'from'", "head=from"),
        ("subject,relation,target,source\na,r,b,x", "'subject' and 'source'", "head=subject"),
        ("source,target,from,to,type\nx,y,a,b,r", "'source' and 'from'", "head=from,tail=to"),
        ("source,target,type,label\na,b,x,r", "'type' and 'label'", "relation=label"),
        ("h,relation,t,created,year\na,r,b,2001,2002", "'year' and 'created'", "date=year"),
    ],
)
def test_rival_columns_raise_until_one_is_named(read_ids, write_text, text, names, columns):
    with pytest.raises(FactfillError, match=f"the columns {names}"):
        read_triples(write_text(text))
    assert read_ids(write_text(text), columns=columns) == [("a", "r", "b")]


def test_weight_is_a_confidence_only_from_zero_to_one(write_text, caplog):
    header = "subject→predicate→object→weight\n"
    assert read_triples(write_text(header + "a→r→b→0.5"))["confidence"].to_list() == [0.5]
    counts = read_triples(write_text(header + "a→r→b→0\nb→r→c→40"))
    assert counts["confidence"].to_list() == [None, None]
    assert "'weight' has values that are not from 0 to 1, so it is no confidence" in caplog.text
