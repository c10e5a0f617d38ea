import pytest

import factfill
from factfill.cli.commands.demo import print_summary
from factfill.demo import geography
from factfill.demo.experiment import run_experiment, write_sample_files


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def result(model_directory):
    return run_experiment(model_directory, seed=0)


def test_true_positives_are_true_and_held_out(result, model_directory):
    triples = set(geography.load_triples())
    model = factfill.load(model_directory)
    true_positives = [row[:3] for row in result.true_positives.rows()]
    false_positives = [row[:3] for row in result.false_positives.rows()]
    assert len(true_positives) >= 5
    assert set(true_positives) <= triples
    assert not set(false_positives) & triples
    assert set(model.score(true_positives + false_positives)["status"]) == {"new"}
    assert model.report["facts"] + result.held_out_count == result.triple_count == len(triples)


def test_top_probability_bin_has_high_precision(result):
    top_bin = result.reliability.row(0, named=True)
    assert top_bin["true"] >= 0.8 * top_bin["proposals"] >= 40


def test_summary_lists_correct_and_incorrect_proposals(result, capsys):
    print_summary(result)
    correct_section, incorrect_section = capsys.readouterr().out.split("Incorrect")
    assert result.true_positives["head"][0] in correct_section
    assert result.false_positives["head"][0] in incorrect_section
    assert result.true_positives["evidence"].drop_nulls()[0] in correct_section


def test_sample_files_train_text_model_and_are_not_overwritten(tmp_path):
    facts, entities, corpus = write_sample_files(tmp_path)
    model = factfill.train(
        facts, model="pbe", entities=entities, corpus=corpus, epochs=1, probabilities=False
    )
    assert model.report["facts"] == len(geography.load_triples())
    assert model.report["text"]["named_in_corpus"] > 100
    with pytest.raises(factfill.FactfillError, match="exists already"):
        write_sample_files(tmp_path)
