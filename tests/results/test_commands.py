"""The writers, through the command line."""

import pytest

import factfill
from factfill.cli import main


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("audit MODEL --out rows.nt", "is not an IRI"),
        ("audit absent --out rows.pdf", "cannot infer the format"),
        ("rules absent --out rows.nt", "only facts"),
        ("neighbours absent oak --format nt", "only facts"),
        ("export absent --out vectors.xlsx", ".parquet, .tsv, .txt"),
    ],
)
def test_commands_validate_output_before_running(
    geography_splits, geography_model, tmp_path, monkeypatch, capsys, command, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(factfill.TrainedModel, "audit")
    model_directory = str(geography_splits.model_directory)
    with pytest.raises(SystemExit, match="2"):
        main([argument.replace("MODEL", model_directory) for argument in command.split()])
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_predict_command_prints_ntriples_for_rdf_graph(tmp_path, capsys):
    triples = [("urn:x:a", "urn:x:p", "_:b"), ("urn:x:c", "urn:x:p", "urn:x:d")]
    factfill.train(triples, out=tmp_path, dim=8, epochs=1, threads=1)
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(tmp_path), "--head=_:b", "--relation=urn:x:p", "--format=nt"])
    lines = sorted(capsys.readouterr().out.splitlines())
    assert lines == [f"_:b <urn:x:p> <urn:x:{tail}> ." for tail in "acd"]
