"""The training pipeline.

1. `carry_over` and `dataset`: apply earlier curation, encode the triples and draw the hold-out.
2. `text_preparation`: read the text.
3. `embeddings.training`: train the embedding, with early stopping on the hold-out.
4. `second_stage`: fit features, the reranker, classifiers and probabilities.
5. `serialization`: save the result.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from factfill.embeddings.default_hyperparameters import get_default_hyperparameters
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.training.run import TrainingResult
from factfill.embeddings.training.trainer import train_embedding, train_fixed_epochs
from factfill.graph.knowledge_graph import KnowledgeGraph
from factfill.graph.splits import DataSplit
from factfill.pipeline.artifacts import STACKED_MODEL_NAME, ModelArtifacts
from factfill.pipeline.config import TrainingConfig
from factfill.pipeline.dataset import Dataset
from factfill.pipeline.input_warnings import log_training_inputs
from factfill.pipeline.presets import choose_preset
from factfill.pipeline.second_stage import SecondStage
from factfill.pipeline.text_preparation import PreparedText, estimate_text_bytes, prepare_text
from factfill.runtime.progress import StageTimer
from factfill.storage.checkpoints import CheckpointStore
from factfill.text.contexts import TextContexts
from factfill.text.documents import list_corpus_files


def run_training(
    dataset: Dataset, config: TrainingConfig, checkpoints: CheckpointStore, timer: StageTimer
) -> ModelArtifacts:
    """Run steps 2 to 4 on `dataset`. `timer` supplies the `seconds` of the report."""
    split, graph = dataset.split, dataset.split.graph
    text_bytes = estimate_text_bytes(graph, config)
    preset = choose_preset(
        config.preset_name, config.time_budget, split, text_bytes, config.threads
    )
    defaults = get_default_hyperparameters(config.model_class, split)
    if config.is_stacked:
        defaults = preset.apply_to(defaults)
    hyperparameters = defaults.apply_overrides(config.overrides)
    log_training_inputs(dataset, config)
    timer.record_stage("read")

    text = prepare_text(graph, config)
    if text.corpus or text.text_index:
        timer.record_stage("text")

    rng = np.random.default_rng(config.seed)
    result = _train_main_embedding(split, config, hyperparameters, text, rng, checkpoints)
    timer.record_stage("embedding")

    retrain_embedding = partial(
        train_fixed_epochs,
        config.model_class,
        replace(hyperparameters, epochs=result.best_epoch),
        rng,
        config.threads,
        checkpoints,
    )
    second_stage = SecondStage(dataset, config, preset, text, retrain_embedding, timer)
    artifacts = second_stage.fit(result.model)

    total_seconds = timer.seconds["total"] + result.resumed_seconds
    report = {
        "model": STACKED_MODEL_NAME if config.is_stacked else config.model_class.name,
        **dataset.row_counts,
        "held_out": len(split.held_out),
        "literals": len(graph.metadata.literals),
        "relation_names": dict(graph.relations.to_frame().drop_nulls().iter_rows()),
        "mentions": len(text.training_triples.mention_triple_indices),
        "text": text.corpus.coverage.to_report() if text.corpus else None,
        "encoder": text.text_index.encoder if text.text_index else None,
        "focus": graph.relations.ids.gather(list(graph.focus_relations)).to_list(),
        "plan": preset.name if config.is_stacked else None,
        "settings": hyperparameters.to_report(),
        "seed": config.seed,
        "epochs": result.epochs,
        "warm_start_epochs": result.warm_start_epochs,
        "best_epoch": result.best_epoch,
        "held_out_mrr": result.validation_mrr.get(result.best_epoch),
        "checks": [{"epoch": epoch, "mrr": mrr} for epoch, mrr in result.validation_mrr.items()],
        **artifacts.report,
        "seconds": timer.seconds | {"fit": result.seconds, "total": total_seconds},
    }
    return replace(artifacts, report=report)


def _train_main_embedding(
    split: DataSplit,
    config: TrainingConfig,
    hyperparameters: Hyperparameters,
    text: PreparedText,
    rng: np.random.Generator,
    checkpoints: CheckpointStore,
) -> TrainingResult[Any]:
    graph = split.graph
    contexts = text.corpus.contexts if text.corpus else None
    init_context = ModelInitContext(
        graph.shape,
        graph.triples,
        hyperparameters,
        rng,
        word_count=len(text.mention_encoder.words) if text.mention_encoder else 0,
        contexts=contexts and _restore_word_vectors(contexts, graph, config, checkpoints),
    )
    train = config.cluster_trainer.train_embedding if config.cluster_trainer else train_embedding
    return train(
        config.model_class,
        init_context,
        split,
        text.training_triples,
        config.threads,
        checkpoints=checkpoints,
    )


def _restore_word_vectors(
    contexts: TextContexts,
    graph: KnowledgeGraph,
    config: TrainingConfig,
    checkpoints: CheckpointStore,
) -> TextContexts:
    """Give `contexts` the vectors of an interrupted run on the same text, or checkpoint its own.

    Multithreaded skip-gram is not deterministic, and with new vectors no checkpoint would match.
    """
    vector_file = config.word_vectors and Path(config.word_vectors).expanduser()
    inputs = config.seed, graph.entity_table, list_corpus_files(config.corpus), vector_file
    if checkpoint := checkpoints.get_checkpoint(
        "contexts", contexts.nodes, contexts.counts, inputs
    ):
        if groups := checkpoint.read():
            return replace(contexts, vectors=groups["contexts"]["vectors"])
        checkpoint.write({"contexts": {"vectors": contexts.vectors}})
    return contexts
