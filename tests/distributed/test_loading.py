"""`factfill.load(cluster=...)` on the inline cluster."""

import json

import numpy as np
import pytest

import factfill
from factfill import FactfillError
from factfill.storage.model_directory import FORMAT_VERSION, MANIFEST_FILE


def read_format_version(model_directory):
    return json.loads((model_directory / MANIFEST_FILE).read_text())["format_version"]


def test_sharded_model_directory_has_one_checksummed_file_per_shard(
    geography_splits, inline_options, tmp_path
):
    test_facts = geography_splits.test
    options = {"model": "transe", "dim": 8, "epochs": 1, "partitions": np.int64(5)}
    model = factfill.train(geography_splits.train, out=tmp_path, **options, **inline_options)
    proposals = model.populate()
    shard_files = sorted(tmp_path.glob("*/*entities-*.safetensors"))
    assert len(shard_files) == 5
    assert read_format_version(tmp_path) == FORMAT_VERSION
    factfill.load(tmp_path).save(tmp_path / "joined")
    assert read_format_version(tmp_path / "joined") == FORMAT_VERSION
    assert not list((tmp_path / "joined").glob("*/*entities-*.safetensors"))
    resharded = factfill.load(tmp_path / "joined", **inline_options)
    assert resharded.evaluate(test_facts) == factfill.load(tmp_path).evaluate(test_facts)

    shard_files[3].write_bytes(shard_files[2].read_bytes())
    with pytest.raises(FactfillError, match="does not match its checksum"):
        factfill.load(tmp_path)
    model = factfill.load(tmp_path, **inline_options)
    assert model.populate().equals(proposals)  # reads no shard
    with pytest.raises(FactfillError, match="does not match its checksum"):
        model.evaluate(test_facts)


def test_lazy_shard_read_reports_replaced_directory(geography_splits, inline_options, tmp_path):
    options = {"model": "transe", "epochs": 1, "dim": 16, "probabilities": False}
    factfill.train(geography_splits.train, out=tmp_path, **options, **inline_options)
    model = factfill.load(tmp_path, **inline_options)
    factfill.load(tmp_path).save(tmp_path)
    with pytest.raises(FactfillError, match="has been replaced; load it again"):
        model.evaluate(geography_splits.test)


@pytest.mark.usefixtures("geography_model")
def test_loading_stacked_model_on_cluster_is_rejected(geography_splits, inline_options):
    with pytest.raises(FactfillError, match=r"fused model in .* does not run on a cluster"):
        factfill.load(geography_splits.model_directory, **inline_options)
