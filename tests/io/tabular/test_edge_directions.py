import pytest

from factfill.io.loading import read_input


@pytest.mark.parametrize(("label", "relation"), [("", "linked_to"), ("knows", "knows")])
def test_undirected_edge_is_a_fact_in_each_direction(write_text, get_row_counts, label, relation):
    edges = ["a,b,Undirected,0", "b,c,Directed,1", "c,c,undirected,2"]
    text = "Source,Target,Type,Id,Label\n" + "".join(f"{edge},{label}\n" for edge in edges)
    loaded = read_input(write_text(text))
    assert loaded.triples[:, :3].rows() == [(h, relation, t) for h, t in ["ab", "bc", "cc", "ba"]]
    assert get_row_counts(loaded.statistics[0]) == (5, 4, 0, 1, 0)
