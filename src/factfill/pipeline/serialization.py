"""Model artifacts as the groups of a model directory, and back.

Every stored key is a literal here or in a `get_state` method, so no rename changes the format. An
optional component that was not fitted has no group.
"""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from factfill.array_types import State
from factfill.calibration.calibrator import PUCalibrator
from factfill.calibration.pu_classifier import PUClassifier
from factfill.distributed.loading import ClusterLoader
from factfill.embeddings.embedding import Embedding
from factfill.embeddings.models import get_model_class
from factfill.errors import FactfillError
from factfill.extraction.mention_classifier import MentionRelationClassifier
from factfill.extraction.relation_predictor import RelationPredictor
from factfill.features.base_models import BaseModels
from factfill.features.context import FeatureContext
from factfill.features.feature_set import FeatureSet
from factfill.features.registry import EXTRACTORS
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.metadata import GraphMetadata
from factfill.graph.splits import DataSplit
from factfill.graph.triples import GraphShape, TripleTable
from factfill.graph.vocabulary import Vocabulary
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.change_log import ChangeLog
from factfill.pipeline.stored_groups import open_groups
from factfill.stacking.confidence_regressor import ConfidenceRegressor
from factfill.stacking.confidence_scale import ConfidenceScale
from factfill.stacking.mlp import MLPEnsemble
from factfill.stacking.thresholds import HierarchicalThresholdModel, RelationThresholds
from factfill.stacking.triple_classifier import TripleClassifier
from factfill.storage.model_directory import (
    StoredGroups,
    write_groups,
)
from factfill.storage.sharded_array import ShardedArray
from factfill.text.entity_text_index import EntityTextIndex
from factfill.text.mention_encoding import MentionEncoder

EmbeddingLoader = Callable[[str, State], Embedding]


def save_artifacts(artifacts: ModelArtifacts, directory: Path) -> None:
    """Write `artifacts` to `directory`, replacing any model there atomically."""
    write_groups(directory, serialize_artifacts(artifacts))


def load_artifacts(directory: Path, cluster: ClusterLoader | None = None) -> ModelArtifacts:
    """Read a model of any released format. With a `cluster`, its entity table goes there."""
    with open_groups(directory, cluster.load_shards if cluster else ShardedArray.join) as groups:
        if cluster is None:
            return deserialize_artifacts(groups)
        cluster.check_supported(groups["model"]["report"]["model"], directory)
        return deserialize_artifacts(groups, cluster.load_embedding)


def load_graph_and_changes(directory: Path) -> tuple[DataSplit, ChangeLog]:
    """Read a model's data alone, without loading any shard."""
    with open_groups(directory) as groups:
        return _deserialize_split(groups["graph"]), ChangeLog.from_state(groups["change_log"])


def serialize_artifacts(artifacts: ModelArtifacts) -> StoredGroups:
    base_models, predictor = artifacts.base_models, artifacts.relation_predictor
    classifier, calibrator = artifacts.triple_classifier, artifacts.calibrator
    groups: StoredGroups = {
        "model": {
            "report": artifacts.report,
            "embedding": artifacts.embedding.name,
            "extractors": list(base_models.features.states),
            "entity_inverse_temperature": base_models.inverse_temperature,
            "relation_inverse_temperature": predictor.inverse_temperature,
            "query_statistics": base_models.query_statistics,
            "exact_inverses": calibrator.exact_inverses if calibrator else None,
            "proposals": artifacts.proposal_table,
        },
        "graph": _serialize_split(artifacts.split),
        "change_log": artifacts.change_log.get_state(),
        "embedding": artifacts.embedding.get_state(),
        **{f"features-{name}": state for name, state in base_models.features.states.items()},
    }
    components = {
        "text_index": base_models.context.text_index,
        "mention_encoder": predictor.mention_encoder,
        "mention_classifier": predictor.mention_classifier,
        "reranker": artifacts.reranker,
        "thresholds": classifier.thresholds if classifier else None,
        "corruption_classifier": classifier.network if classifier else None,
        "threshold_model": classifier.threshold_model if classifier else None,
        "pu_classifier": calibrator.classifier if calibrator else None,
        "pu_network": calibrator.classifier.network if calibrator else None,
    }
    match artifacts.confidence_model:
        case ConfidenceScale() as scale:
            groups["confidence_scale"] = scale.get_state()
        case ConfidenceRegressor(weights, network):
            groups["confidence_regressor"] = {"weights": weights}
            components["confidence_network"] = network
    return groups | {name: each.get_state() for name, each in components.items() if each}


def deserialize_artifacts(
    groups: StoredGroups, load_embedding: EmbeddingLoader | None = None
) -> ModelArtifacts:
    """Invert `serialize_artifacts`. `load_embedding` replaces the loading of a local model."""

    def load_optional[Component](name: str, load: Callable[[State], Component]) -> Component | None:
        return load(groups[name]) if name in groups else None

    model = groups["model"]
    if unknown := [name for name in model["extractors"] if name not in EXTRACTORS]:
        raise FactfillError(
            f"the model uses the feature extractor {unknown[0]!r}, which this version of factfill "
            "lacks; upgrade factfill"
        )
    split = _deserialize_split(groups["graph"])
    features = FeatureSet(
        FeatureContext(split.graph, load_optional("text_index", EntityTextIndex.from_state)),
        {name: groups.get(f"features-{name}", {}) for name in model["extractors"]},
    )
    classifier = calibrator = None
    if thresholds := load_optional("thresholds", RelationThresholds.from_state):
        classifier = TripleClassifier(
            thresholds,
            load_optional("corruption_classifier", MLPEnsemble.from_state),
            load_optional("threshold_model", HierarchicalThresholdModel.from_state),
        )
    if state := groups.get("pu_classifier"):
        network = load_optional("pu_network", MLPEnsemble.from_state)
        calibrator = PUCalibrator(PUClassifier.from_state(state, network), model["exact_inverses"])
    regressor = None
    if state := groups.get("confidence_regressor"):
        network = load_optional("confidence_network", MLPEnsemble.from_state)
        regressor = ConfidenceRegressor(state["weights"], network)
    return ModelArtifacts(
        split=split,
        base_models=BaseModels(
            (load_embedding or _load_local_embedding)(model["embedding"], groups["embedding"]),
            model["entity_inverse_temperature"],
            features,
            model["query_statistics"],
        ),
        relation_predictor=RelationPredictor(
            model["relation_inverse_temperature"],
            load_optional("mention_encoder", MentionEncoder.from_state),
            load_optional("mention_classifier", MentionRelationClassifier.from_state),
        ),
        reranker=load_optional("reranker", MLPEnsemble.from_state),
        triple_classifier=classifier,
        confidence_model=regressor or load_optional("confidence_scale", ConfidenceScale.from_state),
        calibrator=calibrator,
        proposal_table=model["proposals"],
        report=model["report"],
        change_log=ChangeLog.from_state(groups["change_log"]),
    )


def _load_local_embedding(name: str, state: State) -> Embedding:
    return get_model_class(name).from_state(state)


def _serialize_split(split: DataSplit) -> State:
    graph = split.graph
    return {
        "entities": graph.entities.to_frame(),
        "relations": graph.relations.to_frame(),
        "entity_count": graph.shape.entity_count,
        "relation_count": graph.shape.relation_count,
        "candidate_count": graph.candidate_count,
        "focus_relations": graph.focus_relations,
        "entity_attributes": graph.entity_attributes,
        "positives": _serialize_triples(graph.positives),
        "negatives": _serialize_triples(graph.negatives),
        "held_out": _serialize_triples(split.held_out),
        "held_out_negatives": _serialize_triples(split.held_out_negatives),
        **graph.metadata.get_state(),
    }


def _deserialize_split(state: State) -> DataSplit:
    graph = KnowledgeGraph(
        Vocabulary.from_frame(state["entities"]),
        Vocabulary.from_frame(state["relations"]),
        GraphShape(state["entity_count"], state["relation_count"], len(state["positives"])),
        _deserialize_triples(state["positives"]),
        _deserialize_triples(state["negatives"]),
        state["entity_attributes"],
        state["candidate_count"],
        tuple(state["focus_relations"]),
        GraphMetadata.from_state(state),
    )
    return DataSplit(
        graph,
        _deserialize_triples(state["held_out"]),
        _deserialize_triples(state["held_out_negatives"]),
    )


def _serialize_triples(table: TripleTable) -> pl.DataFrame:
    """Omit a `date` column of nulls, which would take memory if it were read from a file."""
    return table.frame if table.has_dates else table.frame.drop("date")


def _deserialize_triples(frame: pl.DataFrame) -> TripleTable:
    return TripleTable(frame if "date" in frame else frame.with_columns(date=pl.lit(None, pl.Date)))
