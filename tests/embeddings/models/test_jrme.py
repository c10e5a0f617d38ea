import pytest
from model_samples import make_random_model

from factfill.errors import FactfillError


def test_jrme_rejects_single_relation_graph():
    with pytest.raises(FactfillError, match="at least 2, but the graph has 1"):
        make_random_model("jrme", relation_count=1)
