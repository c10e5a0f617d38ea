"""A new extractor needs only a registry entry, and does not affect stored models."""

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import factfill
from factfill.features.columns import build_features
from factfill.features.extractor import FeatureExtractor
from factfill.features.registry import EXTRACTORS
from factfill.graph.triples import HEAD, TAIL
from factfill.pipeline.serialization import load_artifacts
from factfill.storage.model_directory import read_groups, write_groups


class LookaheadFeatures(FeatureExtractor):
    """Its names contain "head", "tail" and "text", which must have no special meaning."""

    name = "lookahead_context"

    def __init__(self, context, state):
        super().__init__(context, state)
        self.out_degrees = state["out_degrees"]

    @classmethod
    def fit_state(cls, context, options):
        graph = context.graph
        return {"out_degrees": np.bincount(graph.triples[:, HEAD], None, graph.shape.entity_count)}

    def compute_features(self, triples):
        features = build_features(detail=triples[:, HEAD] < triples[:, TAIL])
        for side in (HEAD, TAIL):
            features |= build_features(side, overhead=np.log1p(self.out_degrees[triples[:, side]]))
        return features


def predict_and_score(directory, geography_splits):
    model = factfill.load(directory)
    predictions = model.predict(relation="borders", tail="Peru")
    return predictions.drop("share").vstack(model.score(geography_splits.test).drop("status"))


def test_new_extractor_is_trained_stored_and_required(geography_splits, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(EXTRACTORS, LookaheadFeatures.name, LookaheadFeatures)
        options = {"plan": "short", "dim": 16, "epochs": 3}
        model = factfill.train(geography_splits.train, out=tmp_path, **options)
        artifacts = load_artifacts(tmp_path)
        keys = {f"lookahead_context.{key}" for key in ("detail", "overhead.head", "overhead.tail")}
        assert keys <= set(artifacts.reranker.feature_keys)
        assert keys <= set(artifacts.calibrator.classifier.network.feature_keys)
        assert "graph" not in model.report["ranking"]  # no feature counts as text
        scores = factfill.load(tmp_path).score(geography_splits.test)
        assert_frame_equal(scores, model.score(geography_splits.test), check_exact=True)
    with pytest.raises(factfill.FactfillError, match=r"'lookahead_context'.*upgrade factfill"):
        factfill.load(tmp_path)


def test_stored_model_ignores_new_extractor(geography_model, geography_splits, monkeypatch):
    expected = predict_and_score(geography_splits.model_directory, geography_splits)
    monkeypatch.setitem(EXTRACTORS, LookaheadFeatures.name, LookaheadFeatures)
    actual = predict_and_score(geography_splits.model_directory, geography_splits)
    assert_frame_equal(actual, expected, check_exact=True)


def test_extractor_order_does_not_affect_stored_model(geography_model, geography_splits, tmp_path):
    groups = read_groups(geography_splits.model_directory).groups
    groups["model"]["extractors"].reverse()
    write_groups(tmp_path, groups)
    expected = predict_and_score(geography_splits.model_directory, geography_splits)
    assert_frame_equal(predict_and_score(tmp_path, geography_splits), expected, check_exact=True)


def test_missing_feature_is_an_error(geography_model, geography_splits, tmp_path):
    groups = read_groups(geography_splits.model_directory).groups
    groups["model"]["extractors"].remove("degrees")
    write_groups(tmp_path, groups)
    with pytest.raises(factfill.FactfillError, match=r"needs the feature 'degrees\."):
        predict_and_score(tmp_path, geography_splits)
