import pytest
from model_samples import make_random_model

from factfill.embeddings.models.complex import ComplEx
from factfill.errors import FactfillError
from factfill.graph.triples import GraphShape


def test_complex_rejects_odd_dim():
    with pytest.raises(FactfillError, match="even `dim`, not 7"):
        make_random_model("complex", dim=7)


def test_complex_defaults_lower_rate_and_regularization_on_large_graph_unless_sparse():
    small = ComplEx.get_defaults(GraphShape(25_000, 20, 250_000))
    large = ComplEx.get_defaults(GraphShape(10**6, 20, 10**7))
    sparse = ComplEx.get_defaults(GraphShape(5 * 10**6, 20, 10**7))
    assert large.learning_rate < small.learning_rate <= sparse.learning_rate
    assert large.regularization < small.regularization <= sparse.regularization
