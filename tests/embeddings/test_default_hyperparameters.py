import pytest
from model_samples import make_rows

from factfill.embeddings.default_hyperparameters import get_default_hyperparameters
from factfill.embeddings.models import MODELS
from factfill.graph.building import build_split

CHAIN = [(f"e{i}", "before", f"e{i + 1}") for i in range(50)]


def get_defaults(name, facts, validation_facts):
    split = build_split(make_rows(facts), validation_rows=make_rows(validation_facts))
    return get_default_hyperparameters(MODELS[name], split)


def test_default_sampler_is_bernoulli_only_for_many_to_one_relations():
    many_to_one = [(f"e{i}", "parity", "odd" if i % 2 else "even") for i in range(50)]
    assert get_defaults("transe", many_to_one, many_to_one[:1]).sampler == "bernoulli"
    assert get_defaults("transe", CHAIN, CHAIN[:1]).sampler == "uniform"


@pytest.mark.parametrize("name", ["transe", "pbe", "teke-e"])
def test_default_regularization_is_higher_for_unseen_validation_pairs(name):
    seen_pairs = [(f"e{i + 1}", "before", f"e{i}") for i in range(10)]
    unseen_pairs = [(f"e{i}", "before", f"e{i + 20}") for i in range(10)]
    seen_defaults = get_defaults(name, CHAIN, seen_pairs)
    assert get_defaults(name, CHAIN, unseen_pairs).regularization > seen_defaults.regularization
