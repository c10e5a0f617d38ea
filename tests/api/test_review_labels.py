import getpass
import pickle

import polars as pl
import pytest

import factfill
from factfill.cli import main
from factfill.errors import FactfillError
from factfill.storage.review_labels import LABEL_FILE, Label, ReviewLabelStore

PERU = ("Peru", "borders", "Chile")
CHAD = ("Chad", "borders", "Peru")
HEADER = "head,relation,tail,judged_true\n"


@pytest.fixture
def directory(geography_model, tmp_path):
    geography_model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def store(directory):
    return ReviewLabelStore(directory)


@pytest.fixture
def named_directory(tmp_path):
    facts = [(f"Q{i}", "next", f"Q{i + 1}") for i in range(20)]
    entities = pl.DataFrame(
        {"id": ["Q1", "Q2", "Q5", "Q6"], "name": ["One", "=Two", "Twin", "Twin"]}
    )
    options = {"model": "complex", "dim": 4, "epochs": 1, "probabilities": False}
    factfill.train(facts, entities=entities, out=tmp_path / "named", **options)
    return tmp_path / "named"


def list_triples(frame):
    return frame.select("head", "relation", "tail").rows()


def add_text(directory, text, **options):
    (path := directory.parent / "sheet.csv").write_text(text)
    return factfill.verdicts(directory, add=path, **options)


def test_verdicts_of_an_unlabeled_model_is_empty_and_creates_no_file(directory):
    assert factfill.verdicts(directory).is_empty()
    assert not (directory / LABEL_FILE).exists()


def test_exported_verdicts_are_read_with_rejections_as_negatives(directory, store, tmp_path):
    store.put_label(Label(PERU, True, "populate", "ann", probability=0.0))
    store.put_label(Label(CHAD, False, "populate"))
    factfill.verdicts(directory).write_csv(tmp_path / "verdicts.csv")
    report = factfill.inspect(tmp_path / "verdicts.csv")
    assert (report["facts"], report["false_facts"]) == (1, 1)


def test_verdicts_error_names_a_missing_directory_or_a_corrupt_file(directory, tmp_path):
    with pytest.raises(FactfillError, match=r"no model in .*absent"):
        factfill.verdicts(tmp_path / "absent")
    (directory / LABEL_FILE).write_text("not a database, though long enough to have a header")
    with pytest.raises(FactfillError, match=r"verdicts.sqlite \(file is not a database\)"):
        factfill.verdicts(directory)


def test_verdicts_are_listed_although_the_model_is_damaged(directory, store):
    store.put_label(Label(PERU, True, "populate"))
    (directory / "factfill.json").write_text("{")
    assert list_triples(factfill.verdicts(directory)) == [PERU]


@pytest.mark.parametrize("judged_true", [True, False])
def test_verdict_removes_proposal_from_loaded_model_at_once(directory, store, judged_true):
    model = factfill.load(directory)
    first, *others = list_triples(model.populate(top=4, mirrors=False))
    query = {"head": first[0], "relation": first[1]}
    assert first in list_triples(model.predict(**query))
    store.put_label(Label(first, judged_true, "populate", "ann"))
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert list_triples(each.populate(top=3, mirrors=False)) == others
        assert first not in list_triples(each.predict(**query, top=1000))
    assert model.predict(**query, top=1000)["share"].sum() == pytest.approx(1)
    assert (first in list_triples(model.predict(**query, known=True, top=1000))) == judged_true
    assert (first in list_triples(model.facts(first[0]))) == judged_true
    expected = ("stored", 1) if judged_true else ("false", 0)
    assert model.score([first]).select("status", "probability").row(0) == expected
    store.withdraw_labels(first, "ann")
    assert list_triples(model.populate(top=1, mirrors=False)) == [first]


@pytest.mark.parametrize("judged_true", [True, False])
def test_undo_after_update_returns_proposal_to_populate(directory, store, judged_true):
    (proposal,) = list_triples(factfill.load(directory).populate(top=1, mirrors=False))
    store.put_label(Label(proposal, judged_true, "populate", "ann"))
    factfill.update(directory, threads=1)
    store.withdraw_labels(proposal, "ann")
    status, probability = factfill.load(directory).score([proposal])["status", "probability"].row(0)
    assert status == "new"
    assert (probability is None) == judged_true  # the model was trained on an accepted fact
    assert factfill.update(directory, threads=1)["undone"] == 1
    assert proposal in list_triples(factfill.load(directory).populate(top=200, mirrors=False))


@pytest.mark.parametrize("extension", ["csv", "tsv", "xlsx", "parquet", "jsonl"])
def test_add_reads_filled_in_proposals(directory, tmp_path, extension):
    proposals = factfill.load(directory).populate(top=4)
    path = tmp_path / f"sheet.{extension}"
    marks = pl.Series(["Yes", None, "FALSE", " "])
    factfill.write(proposals.with_columns(judged_true=marks, comment=pl.lit("=checked")), path)
    labels = factfill.verdicts(directory, add=path)
    assert list_triples(labels) == list_triples(proposals[::2])
    assert labels.select("judged_true", "origin", "curator", "comment").rows() == [
        (value, "file", getpass.getuser(), "=checked") for value in (True, False)
    ]
    events = factfill.verdicts(directory, history=True)
    assert events["probability"].to_list() == pytest.approx(proposals["probability"][::2], rel=1e-5)
    assert events["evidence"].equals(proposals["evidence"][::2])


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_adding_a_download_adds_only_its_edits(named_directory, tmp_path, extension):
    store, path = ReviewLabelStore(named_directory), tmp_path / f"verdicts.{extension}"
    withdrawn, overruled, unnamed, edited = ((f"Q{i}", "next", "Q9") for i in range(4))
    for triple in (withdrawn, overruled, edited):
        store.put_label(Label(triple, True, "populate", "ann", comment="sure "))
    store.put_label(Label(unnamed, True, "populate"))
    download = factfill.verdicts(named_directory)
    factfill.write(download.with_columns(judged_true=pl.col("head") != edited[0]), path)
    store.withdraw_labels(withdrawn, "ann")
    store.put_label(Label(overruled, False, "audit", "bob"))
    for _ in range(2):
        labels = factfill.verdicts(named_directory, add=path)
        assert labels.select("head", "judged_true", "curator").rows() == [
            ("Q2", True, None),
            ("Q1", False, "bob"),
            ("Q3", False, getpass.getuser()),
        ]
    with pytest.raises(FactfillError, match="is a history"):
        factfill.verdicts(named_directory, add=factfill.verdicts(named_directory, history=True))


def test_adding_a_file_again_restores_discarded_but_not_withdrawn_verdicts(named_directory):
    store, text = ReviewLabelStore(named_directory), f"{HEADER}Q1,next,Q9,no\nQ2,next,Q9,no\n"
    add_text(named_directory, text, curator="ann")
    history = store.withdraw_labels(("Q1", "next", "Q9"), "ann")
    store.discard_labels(history.last_event_id)
    assert add_text(named_directory, text, curator="ann")["head"].to_list() == ["Q2"]


def test_adding_a_file_again_does_not_overrule_later_verdicts(directory, store):
    add_text(directory, f"{HEADER}Peru,borders,Chile,accept\n", curator="ann")
    store.put_label(Label(PERU, False, "question", "bob"))
    labels = add_text(
        directory, f"{HEADER}Peru,borders,Chile,1\nChad,borders,Peru,0\n", curator="ann"
    )
    assert labels.select("judged_true", "curator").rows() == [(False, "bob"), (False, "ann")]
    assert factfill.verdicts(directory, disagreements=True)["curator"].to_list() == ["ann", "bob"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}Chad,borders,Peru,no\nPeru,borders,Chile,maybe\n", "line 3.*not true or false"),
        (f"{HEADER}Chad,borders,Peru,no\nPeru,borders,Chlie,yes\n", "line 3.*did you mean 'Chile'"),
        (f"{HEADER}Chad,borders,Peru,no\nPeru,borders,,yes\n", "line 3.*has no tail"),
        (f"{HEADER}Chad,borders,Peru,no\nChad,borders,Peru,yes\n", "line 2.*both true and false"),
        ("head,relation,tail,ok\nChad,borders,Peru,no\n", "no column 'judged_true'"),
        ("Chad,borders,Peru,no\n", "needs a header"),
    ],
)
def test_add_rejects_the_whole_file_for_an_invalid_row(directory, text, message):
    with pytest.raises(FactfillError, match=message):
        add_text(directory, text)
    assert factfill.verdicts(directory).is_empty()


def test_add_resolves_names_and_every_list_has_names(named_directory):
    with pytest.raises(FactfillError, match=r"line 2: more than one entity is named 'Twin'"):
        add_text(named_directory, f"{HEADER}One,next,Twin,no\n")
    add_text(named_directory, f"{HEADER}One,next,Q2,no\n", curator="ann")
    add_text(named_directory, f"{HEADER}Q1,next,=Two,yes\n", curator="bob")
    for options in ({}, {"history": True}, {"disagreements": True}):
        labels = factfill.verdicts(named_directory, **options)
        assert labels.select("head", "head_name", "tail_name").row(0) == ("Q1", "One", "=Two")


def test_verdicts_command_adds_a_file_and_lists_the_history(named_directory, tmp_path, capsys):
    (sheet := tmp_path / "sheet.csv").write_text(f"{HEADER}Q1,next,Q2,no\nQ2,next,Q1,\n")
    with pytest.raises(SystemExit, match="0"):
        main(["verdicts", str(named_directory), "--add", str(sheet), "--curator", "ann"])
    assert capsys.readouterr() == ("", "added 1 verdicts (0 true, 1 false); 0 were not new\n")
    with pytest.raises(SystemExit, match="0"):
        main(["verdicts", str(named_directory), "--history"])
    assert "\tOne\t=Two\tann\t" in capsys.readouterr().out
