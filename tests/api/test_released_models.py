"""Model directories that a release wrote keep opening, with the outputs that the release gave."""

import json
import shutil
from pathlib import Path

import pytest
from model_outputs import collect_outputs

import factfill

ROOT = Path(__file__).parents[1] / "released_models"
TEST_FILE = ROOT / "test_triples.tsv"
MODEL_NAMES = ["fused_text", "fused_graph", "teke", "pbe", "sharded"]


def flatten_values(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten_values(item, f"{path}/{key}")
    else:
        yield path, value


def assert_released_outputs(name, directory):
    """The last bits of a float depend on the CPU, and everything else must be equal."""
    expected = json.loads((ROOT / f"{name}.json").read_text())
    verdicts = expected.pop("verdicts")
    assert factfill.verdicts(directory).select(*verdicts).to_dict(as_series=False) == verdicts
    (directory / "verdicts.sqlite").unlink(missing_ok=True)  # the release ignored pending verdicts
    actual = collect_outputs(directory, TEST_FILE)
    del actual["verdicts"]
    expected_values = {
        path: pytest.approx(value, rel=1e-3, abs=1e-6) if isinstance(value, float) else value
        for path, value in flatten_values(expected)
    }
    assert dict(flatten_values(actual)) == expected_values


@pytest.fixture(params=MODEL_NAMES)
def model_copy(request, tmp_path):
    return shutil.copytree(ROOT / request.param, tmp_path / request.param)


def test_released_model_gives_released_outputs(model_copy):
    assert_released_outputs(model_copy.name, model_copy)


def test_released_model_gives_released_outputs_after_saving(model_copy):
    factfill.load(model_copy).save(model_copy)
    assert_released_outputs(model_copy.name, model_copy)


def test_loading_does_not_modify_released_model(model_copy):
    def read_files():
        return {path: path.read_bytes() for path in model_copy.rglob("*") if path.is_file()}

    files = read_files()
    factfill.load(model_copy).populate(top=1)
    assert read_files() == files


def test_released_model_accepts_update(model_copy):
    new_fact = ("person90", "works_at", "firm0")
    report = factfill.update(model_copy, [new_fact], threads=1)
    model = factfill.load(model_copy)
    assert report["rows"]["added"] == 1
    assert model.score([new_fact])["status"].to_list() == ["stored"]
    verdicts = factfill.verdicts(model_copy)
    assert sum(report["verdicts"].values()) == min(1, len(verdicts))  # the latest was pending
    if len(verdicts):
        statuses = model.score(verdicts.select("head", "relation", "tail"))["status"]
        assert (statuses == "stored").to_list() == verdicts["judged_true"].to_list()
