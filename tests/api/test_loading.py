import json

import pytest

import factfill
from factfill import FactfillError
from factfill.storage.model_directory import read_groups, write_groups


def test_load_restores_the_report(geography_splits, geography_model):
    expected = json.loads(json.dumps(geography_model.report))
    assert factfill.load(geography_splits.model_directory).report == expected


def test_load_error_names_a_missing_stored_key(geography_splits, geography_model, tmp_path):
    groups = read_groups(geography_splits.model_directory).groups
    del groups["embedding"]["entities"]
    write_groups(tmp_path, groups)
    with pytest.raises(FactfillError, match=r"damaged.*entities.*train it again"):
        factfill.load(tmp_path)
