"""The summary of `train` states what could not be evaluated."""

import pytest

from factfill.cli import main, training_summary

OPTIONS = ["--plan", "short", "--dim", "8", "--epochs", "1", "--threads", "1"]


def test_summary_names_untested_relations_and_probabilities(geography_splits, tmp_path, capsys):
    (valid_file := tmp_path / "valid.tsv").write_text("Spain\tmember_of\tFrance\n")
    arguments = [geography_splits.train_file, "--valid", valid_file, "--out", tmp_path / "model"]
    with pytest.raises(SystemExit, match="0"):
        main(["train", *map(str, arguments), "--focus", "borders", *OPTIONS])
    output = capsys.readouterr().out
    relation_count = len({triple[1] for triple in geography_splits.train})
    assert "MRR on 1 held-out fact (" in output
    assert "borders: no held-out fact has this relation" in output
    assert f"Relations with too few held-out facts to evaluate: {relation_count}." in output
    assert "proposals have only an order" in output


@pytest.mark.parametrize(
    ("stated", "expected"),
    [(0.9, "if the graph lacks 12.5% of all true facts"), (0.1, "Too few candidates")],
)
def test_calibration_summary_states_missing_share(stated, expected, capsys):
    bins = [{"stated": stated, "observed": 0.75, "rows": 30}]
    calibration = {"calibrated": True, "missing_share": 0.125, "reliability": bins}
    training_summary._print_calibration(calibration)
    output = capsys.readouterr().out
    assert expected in output
    assert ("given about 0.90 were true at a rate of 0.75" in output) == (stated == 0.9)
