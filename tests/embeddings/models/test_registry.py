import pytest

from factfill.embeddings.models import MODELS, get_model_class
from factfill.errors import FactfillError


def test_get_model_class_accepts_paper_spelling():
    assert get_model_class("TEKE_H").name == "teke-h"


def test_get_model_class_lists_choices_for_unknown_name():
    with pytest.raises(FactfillError, match=r"'transz'; choose .*transe"):
        get_model_class("transz")


def test_models_with_warm_start_or_contexts_do_not_support_sharding():
    for model_class in MODELS.values():
        if model_class.warm_start_model or model_class.text_input == "contexts":
            assert not model_class.supports_sharding
