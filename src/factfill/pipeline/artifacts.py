"""Everything that training produces."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import polars as pl

from factfill.calibration.calibrator import PUCalibrator
from factfill.embeddings.embedding import Embedding
from factfill.extraction.relation_predictor import RelationPredictor
from factfill.features.base_models import BaseModels
from factfill.features.path_rules import PathRuleFeatures
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.pipeline.change_log import ChangeLog
from factfill.scoring.tiling import Rescorer
from factfill.stacking.confidence_regressor import ConfidenceRegressor
from factfill.stacking.confidence_scale import ConfidenceScale
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.reranker import rerank_scores
from factfill.stacking.triple_classifier import TripleClassifier

STACKED_MODEL_NAME = "fused"
"""The public name of the default model, which stacks MLPs on ComplEx and all other features."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelArtifacts:
    """The data, the base models, and one component per task, or None if it was not fitted."""

    split: DataSplit
    base_models: BaseModels
    relation_predictor: RelationPredictor
    reranker: MLPEnsemble | None
    triple_classifier: TripleClassifier | None
    confidence_model: ConfidenceRegressor | ConfidenceScale | None
    calibrator: PUCalibrator | None
    proposal_table: pl.DataFrame | None
    """Present if and only if `calibrator` is."""
    report: dict[str, Any]
    change_log: ChangeLog = field(default_factory=ChangeLog)

    @property
    def graph(self) -> KnowledgeGraph:
        return self.split.graph

    @property
    def embedding(self) -> Embedding:
        return self.base_models.embedding

    @property
    def is_stacked(self) -> bool:
        return PathRuleFeatures in self.base_models.features

    @property
    def name(self) -> str:
        return STACKED_MODEL_NAME if self.is_stacked else self.embedding.name

    @property
    def rescorer(self) -> Rescorer | None:
        return partial(rerank_scores, self.reranker, self.base_models) if self.reranker else None
