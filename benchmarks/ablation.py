"""The contribution of each feature group to a trained model's test MRR.

    python benchmarks/ablation.py MODEL TEST

The reranker is refitted on the model's validation triples, without auxiliary splits, and with one
group's features set to 0. Candidates still come from every retriever.
"""

import argparse
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from common import print_row

import factfill
from factfill.features.columns import FeatureMatrix, Features
from factfill.features.registry import EXTRACTORS
from factfill.pipeline.presets import PRESETS
from factfill.pipeline.serialization import load_artifacts
from factfill.runtime.threads import resolve_thread_count
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.reranker import fit_rerankers
from factfill.stacking.split_context import SplitContext

FEATURE_GROUPS = {
    "nothing": set(),
    "the embedding": {"query"},
    "path rules and PageRank": {"path_rules", "pagerank", "single_hop_rules"},
    "shared attributes": {"shared_attributes"},
    "text path rules and PageRank": {"text_path_rules", "text_pagerank"},
    "text embeddings": {"text_embeddings"},
    "terms, names and extractions": {"shared_terms", "lexical_overlap", "extractions"},
    "all text": {name for name, extractor in EXTRACTORS.items() if extractor.uses_text},
}
"""The prefixes of each group's feature names: an extractor's name, or "query" for the embedding."""


def mask_features(prefixes: set[str]) -> AbstractContextManager[object]:
    """Return a context in which the features with these `prefixes` are 0 in every matrix."""
    build_matrix = FeatureMatrix.from_features

    def build_masked_matrix(features: Features) -> FeatureMatrix:
        matrix = build_matrix(features)
        matrix.values[:, [spec.name.partition(".")[0] in prefixes for spec in matrix.specs]] = 0
        return matrix

    return patch.object(FeatureMatrix, "from_features", build_masked_matrix)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path, help="a model directory from train with --valid")
    parser.add_argument("test", type=Path)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    artifacts = load_artifacts(options.model)
    threads = resolve_thread_count(options.threads)
    contexts = [SplitContext(artifacts.split, artifacts.base_models)]
    preset = PRESETS["full"]

    def compute_test_mrr(reranker: MLPEnsemble | None) -> float:
        model = factfill.TrainedModel(replace(artifacts, reranker=reranker), threads)
        return model.evaluate(options.test)["filtered"]["mrr"]

    print_row("the embedding alone", compute_test_mrr(None))
    for title, prefixes in FEATURE_GROUPS.items():
        with mask_features(prefixes):
            rerankers = fit_rerankers(
                contexts, preset.max_reranker_triples, preset.max_mlp_steps, seed=0, threads=threads
            )
            print_row(f"without {title}", compute_test_mrr(rerankers["fused"]))


if __name__ == "__main__":
    main()
