import numpy as np
import pytest

import factfill
from factfill import FactfillError


def test_evaluate_and_predict_use_the_same_reranker_after_reload(geography_splits, geography_model):
    test_facts = geography_splits.test
    model = factfill.load(geography_splits.model_directory)
    assert model.report["ranking"]["ranker"]
    assert model.evaluate(test_facts) == geography_model.evaluate(test_facts)
    new_rows = model.score(test_facts[:50]).filter(status="new")
    comparison_count = 0
    for head, relation, tail in new_rows["head", "relation", "tail"].rows():
        answers = model.predict(head=head, relation=relation)
        is_reranked = answers["tail"][0] != answers.sort("score")["tail"][-1]
        if is_reranked and tail in answers["tail"]:
            rank = model.evaluate([(head, relation, tail)])["by_side"]["tail"]["mean_rank"]
            assert rank == answers["tail"].index_of(tail) + 1
            comparison_count += 1
    assert comparison_count


def test_evaluate_classifies_each_test_row_independently(geography_splits, geography_model):
    positives = geography_splits.test
    negatives = [(t, r, h) for h, r, t in positives]

    def sum_metrics(rows):
        report = geography_model.evaluate(positives[rows], task="classify", false=negatives[rows])
        row_count = report["facts"] + report["false_facts"]
        return np.array([report["accuracy"], report["brier"]]) * row_count

    expected = pytest.approx(sum_metrics(slice(None)))
    assert sum_metrics(slice(70)) + sum_metrics(slice(70, None)) == expected


def test_evaluate_treats_zero_confidence_rows_as_negatives(geography_splits, geography_model):
    positives = geography_splits.test
    negatives = [(t, r, h) for h, r, t in positives]
    rows = [(*fact, 1) for fact in positives] + [(*fact, 0) for fact in negatives]
    expected = geography_model.evaluate(positives, task="classify", false=negatives)
    assert geography_model.evaluate(rows, task="classify") == expected
    assert geography_model.evaluate(rows) == geography_model.evaluate(positives * 2)


def test_evaluate_predicts_confidences_without_reading_the_targets(mention_dataset):
    train, test = mention_dataset.train, mention_dataset.test
    model = factfill.train(train[120:], valid=train[:120], model="pbe", dim=8, epochs=2, threads=1)
    predictions = model.score([row[:3] for row in test])["predicted_confidence"]
    for target in (0.1, 1):
        report = model.evaluate([(*row[:3], target) for row in test], task="confidence")
        assert report["mae"] == pytest.approx((predictions - target).abs().mean())
    assert model.score(train)["probability"].to_list() == [row[3] for row in train]


def test_evaluate_warns_of_stored_test_facts(geography_splits, geography_model, caplog):
    report = geography_model.evaluate(geography_splits.test + geography_splits.valid[:7])
    assert report["stored"] == 7
    assert "7 of the 207 test facts were training or held-out facts" in caplog.text


@pytest.mark.parametrize("sample", [0, 2.5, float("nan"), float("inf"), "10"])
def test_evaluate_sample_must_be_a_positive_integer(geography_splits, geography_model, sample):
    with pytest.raises(FactfillError, match="`sample` must be an integer"):
        geography_model.evaluate(geography_splits.test, sample=sample)
