from pathlib import Path

import numpy as np
import polars as pl
import pytest

from factfill import FactfillError
from factfill.pipeline.migrations import migrate_groups
from factfill.pipeline.serialization import load_artifacts, serialize_artifacts
from factfill.storage.model_directory import read_groups, write_groups

RELEASED_MODELS = Path(__file__).parents[1] / "released_models"


def describe_groups(groups):
    def describe_value(value):
        if isinstance(value, pl.DataFrame):
            return value.schema, value.write_ndjson()
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, value.tobytes()
        return list(value) if isinstance(value, tuple) else value

    return {
        f"{name}.{key}": describe_value(value)
        for name, state in groups.items()
        for key, value in state.items()
        if value is not None
    }


@pytest.mark.parametrize(
    ("name", "version"),
    [("fused_text", 2), ("fused_graph", 2), ("teke", 2), ("pbe", 2), ("sharded", 3)],
)
def test_serialization_writes_exactly_what_migration_produces(name, version):
    """The migration is frozen, so this fails if a stored key changes or a value is lost."""
    stored = read_groups(RELEASED_MODELS / name)
    assert stored.format_version == version
    written = serialize_artifacts(load_artifacts(RELEASED_MODELS / name))
    assert describe_groups(written) == describe_groups(migrate_groups(stored))


@pytest.mark.parametrize(
    ("group", "key"),
    [("graph", "positives"), ("embedding", "relations"), ("pu_network", "scaling")],
)
def test_missing_key_is_reported_as_damage(group, key, tmp_path):
    groups = serialize_artifacts(load_artifacts(RELEASED_MODELS / "fused_graph"))
    del groups[group][key]
    write_groups(tmp_path, groups)
    with pytest.raises(FactfillError, match=f"damaged.*{key}"):
        load_artifacts(tmp_path)


def test_wrong_feature_count_is_reported_as_damage(tmp_path):
    groups = serialize_artifacts(load_artifacts(RELEASED_MODELS / "fused_graph"))
    groups["pu_network"]["feature_keys"].pop()
    write_groups(tmp_path, groups)
    with pytest.raises(FactfillError, match=r"damaged.*feature_keys"):
        load_artifacts(tmp_path)
