"""The commands, run through `main`."""

import inspect
import io
import json
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import polars as pl
import pytest

import factfill
from factfill.cli import main
from factfill.cli.commands.training import train_model
from factfill.demo import geography
from factfill.embeddings.models import MODELS

RANKING_METRICS = {"mrr", "mean_rank", "hits_at_1", "hits_at_3", "hits_at_10"}
FAST_OPTIONS = "--dim 8 --epochs 2 --threads 1"
SHORT_PLAN_OPTIONS = f"{FAST_OPTIONS} --plan short"


@pytest.fixture
def run_cli(geography_splits, geography_model, tmp_path, monkeypatch, capsys):
    """Return a command runner, in a directory with train.tsv, test.tsv and their model, m."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(geography_splits.model_directory, "m")
    for path in (geography_splits.train_file, geography_splits.test_file):
        shutil.copy(path, tmp_path)

    def run_cli(command, exit_status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(shlex.split(command))
        out, err = capsys.readouterr()
        assert exit_info.value.code == exit_status, err
        return SimpleNamespace(out=out, err=err)

    return run_cli


def write_tsv(name, rows):
    pl.DataFrame(rows, orient="row").write_csv(name, separator="\t", include_header=False)


def parse_tsv(result):
    return pl.read_csv(io.StringIO(result.out), separator="\t", infer_schema=False)


def snapshot_files(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_inspect_reports_sizes(run_cli, geography_splits):
    report = json.loads(run_cli("inspect train.tsv --json").out)
    entities = {entity for triple in geography_splits.train for entity in triple[::2]}
    assert (report["rows"], report["facts"]) == (len(geography_splits.train),) * 2
    assert (report["entities"], report["relations"]) == (len(entities), 13)
    assert "borders" in run_cli("inspect train.tsv").out


def test_train_prints_json_to_stdout_and_logs_to_stderr(run_cli):
    result = run_cli(f"train train.tsv --out new --json --no-probabilities {SHORT_PLAN_OPTIONS}")
    report = json.loads(result.out)
    assert {"rows", "facts", "entities", "relations"} <= report.keys()
    assert (report["epochs"], report["settings"]["dim"]) == (2, 8)
    seconds = report["seconds"]
    assert seconds["read"] + seconds["fit"] <= seconds["total"]
    assert result.err.startswith("training on")
    assert "--no-probabilities" in run_cli("score new test.tsv").err


def test_train_summary_compares_fused_model_with_baselines(run_cli, geography_splits):
    out = run_cli(f"train train.tsv --out new --no-probabilities {SHORT_PLAN_OPTIONS}").out
    assert all(text in out for text in ("with paths", "embedding alone", "most frequent"))
    write_tsv("few.tsv", geography_splits.train[:200])
    assert (
        "ranks by the embedding alone"
        in run_cli(f"train few.tsv --out new {SHORT_PLAN_OPTIONS}").out
    )


def test_train_accepts_time_budget_focus_and_encoder(run_cli, tmp_path):
    geography.load_entities().write_csv(tmp_path / "entities.csv")
    options = "--time-budget 1s --focus member_of --entities entities.csv --encoder words"
    result = run_cli(f"train train.tsv --out new {options} --no-probabilities {FAST_OPTIONS}")
    assert "over budget" in result.err
    assert "with your text too" in result.out
    assert "member_of: MRR" in result.out
    report = factfill.load("new").report
    assert [report[key] for key in ("plan", "focus", "encoder")] == [
        "short",
        ["member_of"],
        "words",
    ]


def test_train_forwards_every_option(run_cli, monkeypatch):
    keywords = {}

    def record_keywords(source, **kwargs):
        keywords.update(kwargs | {"facts": source})
        return SimpleNamespace(report={})

    monkeypatch.setattr(factfill, "train", record_keywords)
    run_cli("train train.tsv --out new --json")
    assert keywords.keys() == set(inspect.signature(train_model).parameters) - {"as_json"}


def test_train_help_lists_every_model(run_cli):
    words = run_cli("train --help").out.replace(",", " ").replace(".", " ").split()
    assert set(MODELS) <= set(words)


@pytest.mark.parametrize(
    ("command", "row_count", "column"),
    [
        ("populate m --top 7 --relation borders --min-probability 0.001", 7, "mirror"),
        ("predict m --head France --relation borders --top 4", 4, "share"),
        ("score m test.tsv", 200, "status"),
    ],
)
def test_rows_are_written_as_tsv_jsonl_or_file(run_cli, command, row_count, column):
    table = parse_tsv(run_cli(command))
    assert len(table) == row_count
    assert table.columns[:3] == ["head", "relation", "tail"]
    assert {"probability", column} <= set(table.columns)
    records = [json.loads(line) for line in run_cli(f"{command} --format jsonl").out.splitlines()]
    assert [list(row) for row in records] == [table.columns] * row_count
    assert run_cli(f"{command} --out rows.parquet").out == ""
    assert pl.read_parquet("rows.parquet").to_dicts() == records


def test_rules_lists_best_paths(run_cli):
    table = parse_tsv(run_cli("rules m --relation borders --top 3"))
    assert table.columns == ["relation", "path", "confidence", "support", "pairs"]
    assert table["relation"].to_list() == ["borders"] * 3
    assert table["path"][0] == "head <-borders- tail"


@pytest.mark.parametrize("task", ["entity", "relation"])
def test_evaluate_reports_ranking_metrics(run_cli, task):
    report = json.loads(run_cli(f"evaluate m test.tsv --task {task} --json").out)
    assert report["raw"].keys() == report["filtered"].keys() == RANKING_METRICS
    assert 0 < report["raw"]["mrr"] <= report["filtered"]["mrr"] <= 1
    assert f"{report['filtered']['mrr']:.3f}" in run_cli(f"evaluate m test.tsv --task {task}").out


def test_evaluate_classifies_and_plots(run_cli, tmp_path):
    report = json.loads(run_cli("evaluate m test.tsv --task classify --json --plot curve.png").out)
    assert all(0 < report[key] < 1 for key in ("accuracy", "auc", "brier", "ece"))
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert f"{report['auc']:.3f}" in run_cli("evaluate m test.tsv --task classify").out
    assert "cannot write" in run_cli("evaluate m test.tsv --task classify --plot no/a.png", 2).err


def test_plot_requires_extra_before_loading_model(run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run_cli("evaluate absent test.tsv --task classify --plot curve.png", 2)
    assert "pip install '.[plots]'" in result.err


def test_ids_are_preserved_as_strings(run_cli):
    triples = [("007", "1.0", "nan"), ("7", "1.0", "NA"), ("null", "1.0", "1e3")]
    write_tsv("odd.tsv", triples)
    run_cli(f"train odd.tsv --out odd {FAST_OPTIONS}")
    assert [row[:3] for row in parse_tsv(run_cli("score odd odd.tsv")).rows()] == triples
    answers = parse_tsv(run_cli("predict odd --head 007 --relation 1.0"))
    assert set(answers["tail"]) == {"7", "NA", "null", "1e3"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect absent.tsv", "absent.tsv"),
        ("train absent.tsv --out m", "absent.tsv"),
        ("train train.tsv --out m --valid absent.tsv", "absent.tsv"),
        ("train empty.tsv --out m", "no facts in empty.tsv"),
        ("train short.tsv --out m", "short.tsv, line 2"),
        ("score m short.tsv", "--skip-bad-rows"),
        ("train train.tsv --out .", "is not a model"),
        ("train train.tsv --out test.tsv", "is not a directory"),
        ("train train.tsv --out m --learning-rate 1e30", "diverged"),
        ("train train.tsv --out m --model pbe --learning-rate 1e30", "diverged"),
        ("train train.tsv --out m --model transf", "transe"),
        ("train train.tsv --out m --dim 0", "dim must be"),
        ("train train.tsv --out m --dim 7", "even"),
        ("train train.tsv --out m --epochs -1", "epochs must be"),
        ("train train.tsv --out m --norm l3", "norm must be"),
        ("train train.tsv --out m --seed -1", "seed"),
        ("train train.tsv --out m --threads 0", "threads"),
        ("train train.tsv --out m --plan slow", "full, quick, short"),
        ("train train.tsv --out m --time-budget soon", "such as 90s"),
        ("train train.tsv --out m --time-budget 9m --plan quick", "not both"),
        ("train train.tsv --out m --model pbe --plan quick", "--epochs"),
        ("train train.tsv --out m --focus border", "did you mean 'borders'"),
        ("train train.tsv --out m --corpus nothing.txt --encoder .", "--encoder words"),
        ("train train.tsv --out m --model teke-e", "--entities"),
        ("train train.tsv --out m --model teke-e --corpus nothing.txt", "mentions no entity"),
        ("train train.tsv --out m --model pbe --corpus absent.txt", "absent.txt"),
        ("populate absent", "does not exist"),
        ("populate m --relation border", "did you mean 'borders'"),
        ("populate m --top 0", "top must be"),
        ("populate m --min-probability 80", "from 0 to 1"),
        ("populate m --missing-share 1", "--missing-share is"),
        ("populate m --format xml", "no format"),
        ("populate m --out rows.xls", ".parquet"),
        ("predict m --head Pariss --relation city_in", "did you mean 'Paris'"),
        ("predict m --head Paris", "give two"),
        ("predict m --head Paris --relation city_in --tail France", "score"),
        ("predict m --head Paris --relation city_in --mention in", "a head and a tail"),
        ("predict m --head Paris --tail France --mention in", "no mentions"),
        ("evaluate m test.tsv --task rank", "no task"),
        ("evaluate m test.tsv --task confidence", "confidence column"),
        ("evaluate m test.tsv --false test.tsv", "--task classify"),
        ("evaluate m test.tsv --plot curve.png", "--task classify"),
        ("evaluate m test.tsv --columns relation,head,tail", "order of columns"),
    ],
)
def test_user_error_prints_one_message_and_changes_no_file(run_cli, tmp_path, command, message):
    (tmp_path / "empty.tsv").touch()
    (tmp_path / "short.tsv").write_text("a\tr\tb\nc\tr\n")
    (tmp_path / "nothing.txt").write_text("These words name no place at all.\n")
    previous_files = snapshot_files(tmp_path)
    result = run_cli(command, 2)
    last_line = result.err.splitlines()[-1]
    assert last_line.startswith("error: ")
    assert message in last_line
    assert (result.out, result.err.count("error: ")) == ("", 1)
    assert snapshot_files(tmp_path) == previous_files


@pytest.mark.parametrize("command", ["train train.tsv", "populate m --top many", "populate m -x"])
def test_usage_error_prints_usage(run_cli, command):
    result = run_cli(command, 2)
    assert result.out == ""
    assert "Usage" in result.err


def test_corrupt_model_directory_is_reported(run_cli, tmp_path):
    next(tmp_path.glob("m/*/arrays.safetensors")).write_bytes(b"")
    assert run_cli("populate m", 2).err.startswith("error: the model in m is damaged")


def test_interrupt_preserves_model_directory(run_cli, tmp_path, monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", raise_interrupt)
    previous_files = snapshot_files(tmp_path)
    run_cli(f"train test.tsv --out m {SHORT_PLAN_OPTIONS}", 130)
    assert snapshot_files(tmp_path) == previous_files


def test_read_only_commands_change_no_file(run_cli, tmp_path):
    (tmp_path / "m/.factfill.lock").unlink()
    previous_files = snapshot_files(tmp_path)
    for command in ("populate m", "score m test.tsv", "evaluate m test.tsv"):
        run_cli(command)
    assert snapshot_files(tmp_path) == previous_files


def test_pbe_uses_mentions_and_confidences(run_cli, mention_dataset):
    write_tsv("staff.tsv", mention_dataset.train)
    write_tsv("more.tsv", mention_dataset.test)
    run_cli("train staff.tsv --out pbe --model pbe --dim 16 --epochs 30 --threads 1")
    head, _, tail = mention_dataset.test[0][:3]
    command = f"predict pbe --head {head} --tail {tail} --mention"
    for mention, relation in {"is employed by": "works_at", "set up": "founded"}.items():
        top_row = parse_tsv(run_cli(f"{command} '{mention}'")).row(0, named=True)
        assert top_row["relation"] == relation
        assert 0 < float(top_row["belief"]) < 1
    assert "knows no word" in run_cli(f"{command} zebra").err

    report = json.loads(run_cli("evaluate pbe more.tsv --task relation --json").out)
    assert (report["with_mention"], report["raw"]["hits_at_1"] > 0.9) == (60, True)
    errors = json.loads(run_cli("evaluate pbe more.tsv --task confidence --json").out)
    assert errors["mse"] < errors["constant"]["mse"] / 2
    assert f"{errors['mae']:.3f}" in run_cli("evaluate pbe more.tsv --task confidence").out


def test_teke_accepts_entities_with_and_without_text(run_cli, mention_dataset):
    write_tsv("staff.tsv", [row[:3] for row in mention_dataset.train])
    activities = ["bakes bread and cakes", "builds ships and boats"]
    firms = [(f"firm{i}", f"Works {i}", f"A company that {activities[i % 2]}.") for i in range(31)]
    write_tsv("firms.tsv", [("id", "name", "description"), *firms])
    command = (
        f"train staff.tsv --out teke --model teke-e --entities firms.tsv --json {FAST_OPTIONS}"
    )
    coverage = json.loads(run_cli(command).out)["text"]
    assert coverage["entities"] == 71
    assert 31 <= coverage["with_text"] < 71
    # The persons have no text, and firm30 has text but no triple.
    answers = parse_tsv(run_cli("predict teke --relation founded --tail 'Works 30' --top 100"))
    assert set(answers["tail", "tail_name"].rows()) == {("firm30", "Works 30")}
    assert answers.filter(head="person0")["score"].count() == 1


def test_module_entry_point_sets_output_and_exit_status(run_cli):
    def run_program(*arguments):
        command = [sys.executable, "-m", "factfill", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run_program("--version").stdout == f"factfill {factfill.__version__}\n"
    process = run_program("inspect", "absent.tsv")
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (2, "", 1)


def test_repeated_option_reads_every_file(run_cli):
    write_tsv("1.tsv", [("Peru", "borders", "Japan")])
    write_tsv("2.tsv", [("Peru", "borders", "Nepal")])
    report = json.loads(run_cli("inspect train.tsv --valid 1.tsv --valid 2.tsv --json").out)
    assert report["splits"]["valid"]["facts"] == 2
    report = json.loads(run_cli("update m --false 1.tsv --false 2.tsv --threads 1 --json").out)
    assert report["rows"]["denied"] == 2
