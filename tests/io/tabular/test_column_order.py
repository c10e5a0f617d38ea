import random
import re

import pytest

from factfill.errors import FactfillError
from factfill.io.loading import read_triples


@pytest.mark.parametrize(
    "text",
    [
        "% sym\n1 2 1\n1 3 1\n2 3 1",
        "ann→bob→3\nbob→cy→1\ncy→ann→12",
        "1 2 1082040961\n2 3 1082155839\n3 1 1082414391",
        "a b {'weight': 3}\nb c {'weight': 1}\nc a {'weight': 2}",
        "drug,disease,score\na,x,3\nb,x,5\nb,y,2",
    ],
)
def test_weighted_edge_list_raises_with_working_advice(write_text, text):
    with pytest.raises(FactfillError, match="two ids and a weight") as error:
        read_triples(write_text(text))
    columns = re.search("columns='(.*?)'", str(error.value))[1]
    assert (
        read_triples(write_text(text), columns=columns)["relation"].to_list() == ["linked_to"] * 3
    )


def test_integer_triples_differ_from_weighted_edges():
    rng = random.Random(0)
    for entity_count, row_count in [(12, 40), (50, 100), (200, 3000)]:
        rows = [
            (rng.randrange(entity_count), rng.randrange(5), rng.randrange(entity_count))
            for _ in range(row_count)
        ]
        assert len(read_triples(rows)) == row_count
        with pytest.raises(FactfillError, match="two ids and a weight"):
            read_triples([(head, tail, weight) for head, weight, tail in rows])


def test_relation_in_third_column_logs_warning(write_text, caplog):
    read_triples(write_text("ann,bob,knows\nbob,cy,knows\ncy,ann,likes"))
    assert "`columns='head,tail,relation'`" in caplog.text


def test_second_tail_is_not_read_as_a_mention(write_text, read_ids):
    path = write_text("a→binds→b→c\nb→binds→c→d\nd→binds→a→b\n")
    with pytest.raises(FactfillError, match=r"column 4 of .* has entities, such as 'c'"):
        read_ids(path)
    assert len(read_ids(path, columns="head,relation,tail,-")) == 3
