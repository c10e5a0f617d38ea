"""`train` and `update` say which columns they read."""

import pytest

from factfill.cli import main
from factfill.cli.source_summary import print_source_columns

OPTIONS = ["--model", "complex", "--dim", "4", "--epochs", "1", "--no-probabilities"]


def test_train_and_update_list_columns_and_store_no_path(tmp_path, capsys):
    facts, relations, directory = (tmp_path / name for name in ("facts.csv", "names.csv", "model"))
    rows = [f"e{i},P1,e{(i + 1) % 9},checked" for i in range(9)]
    facts.write_text("\n".join(["subject,relation,tail,remark", *rows]))
    relations.write_text("id,name\nP1,precedes\n")
    for arguments in (["train", facts, "--out", directory, *OPTIONS], ["update", directory, facts]):
        with pytest.raises(SystemExit, match="0"):
            main([*map(str, arguments), "--relations", str(relations), "--threads", "1"])
        expected = "facts.csv: read subject as head, relation, tail; left out remark.\n"
        assert expected in capsys.readouterr().out
    assert not [path for path in directory.rglob("*.json") if tmp_path.name in path.read_text()]


def test_long_column_list_is_truncated(capsys):
    columns = [{"column": f"c{i}", "read_as": None if i else "id"} for i in range(20)]
    print_source_columns([{"source": "wide.csv", "columns": columns}])
    assert capsys.readouterr().out.endswith("c12 and 7 more that --json lists.\n")
