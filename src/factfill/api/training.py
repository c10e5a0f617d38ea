"""`train`: from the user's files to a model."""

import operator
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, Unpack

from factfill import __version__
from factfill.api.arguments import to_path, to_path_list
from factfill.api.trained_model import TrainedModel
from factfill.distributed.trainer import ClusterTrainer
from factfill.embeddings.hyperparameters import HyperparameterOverrides, Hyperparameters
from factfill.embeddings.models import get_model_class
from factfill.embeddings.models.complex import ComplEx
from factfill.errors import FactfillError
from factfill.graph.metadata import GraphMetadata
from factfill.io.files import FilePath
from factfill.io.loading import LoadedInput, TableSource, read_input
from factfill.io.tabular.column_mapping import ColumnsOption
from factfill.pipeline.artifacts import STACKED_MODEL_NAME
from factfill.pipeline.carry_over import CurationState
from factfill.pipeline.change_log import ChangeLog
from factfill.pipeline.config import TrainingConfig
from factfill.pipeline.dataset import TrainingInputs, build_dataset
from factfill.pipeline.input_warnings import warn_of_unmatched_relations
from factfill.pipeline.serialization import save_artifacts
from factfill.pipeline.training import run_training
from factfill.runtime.fork_guard import check_not_forked
from factfill.runtime.progress import StageTimer
from factfill.runtime.threads import resolve_thread_count
from factfill.storage.checkpoints import CheckpointStore
from factfill.storage.model_directory import check_writable, lock_for_writing
from factfill.storage.review_labels import ReviewLabelStore


def train(
    facts: TableSource,
    *,
    out: FilePath | None = None,
    model: str | None = None,
    valid: TableSource | None = None,
    false: TableSource | None = None,
    valid_false: TableSource | None = None,
    entities: TableSource | None = None,
    relations: TableSource | None = None,
    corpus: FilePath | Sequence[FilePath] = (),
    encoder: FilePath | None = None,
    word_vectors: FilePath | None = None,
    focus: str | Sequence[str] = (),
    time_budget: float | str | None = None,
    plan: str | None = None,
    probabilities: bool = True,
    columns: ColumnsOption = None,
    skip_bad_rows: bool = False,
    seed: int = 0,
    threads: int | None = None,
    cluster: str | None = None,
    partitions: int | None = None,
    discard_updates: bool = False,
    **overrides: Unpack[HyperparameterOverrides],
) -> TrainedModel:
    """Train a model.

    Args:
        facts: the training facts: paths, a data frame or a list of tuples.
        out: the directory to save the model in, and its checkpoints during training. The verdicts
            and updates that it already holds are kept, and override the files.
        model: the name of an embedding model, to use alone. The default is the fused model.
        valid: facts to stop early and to calibrate on. Without it, some are held out by `seed`.
        false: facts to train on as false.
        valid_false: false facts that only set the classification thresholds.
        entities: ids with names, aliases, descriptions and types.
        relations: ids of relations with names and descriptions.
        corpus: text files or directories, for the models that read text.
        encoder: the sentence encoder: a directory, a name on the model hub, "words" or "none".
        word_vectors: a word2vec or GloVe file for TEKE, which otherwise trains its own.
        focus: the relations that matter most, to hold out more of and to report on.
        time_budget: seconds, or text such as "10m", from which the fused model selects a `plan`.
        plan: "full", "quick" or "short". The default follows the size of the graph.
        probabilities: False skips what `populate` and probabilities need, to save time.
        columns: the role of each column in the files of facts, if it cannot be inferred.
        skip_bad_rows: skip invalid rows instead of raising an error.
        seed: determines the hold-out and all other random draws.
        threads: the default is the number of CPUs available to the process.
        cluster: the address of a Ray cluster to train on, or "local" to start one here.
        partitions: the number of parts of the entity table on the cluster. A worker holds two.
        discard_updates: withdraw the verdicts in `out`, and drop its updates.
        overrides: `dim`, `epochs`, `max_epochs`, `negatives`, `learning_rate`, `optimiser`,
            `sampler`, `norm`, `margin` and `regularisation` replace the model's defaults.
    """
    check_not_forked()
    timer = StageTimer()
    is_stacked = not model or model.lower() == STACKED_MODEL_NAME
    model_class = get_model_class(model) if model and not is_stacked else ComplEx
    thread_count = resolve_thread_count(threads)
    Hyperparameters().apply_overrides(overrides)  # validates them before any work
    if (seed := operator.index(seed)) < 0:
        raise FactfillError(f"`seed` must be 0 or more, not {seed}")
    if (directory := None if out is None else to_path(out)) is not None:
        check_writable(directory)
    if not is_stacked and (plan or time_budget is not None):
        raise FactfillError(
            "`plan` and `time_budget` are for the default model; set `epochs` instead"
        )
    cluster_trainer = None
    if cluster is not None or partitions is not None:
        name = STACKED_MODEL_NAME if is_stacked else model_class.name
        cluster_trainer = ClusterTrainer.connect(cluster, partitions, name, threads)
    config = TrainingConfig(
        model_class=model_class,
        is_stacked=is_stacked,
        overrides=overrides,
        corpus=to_path_list(corpus),
        encoder=None if encoder is None else os.fspath(encoder),
        word_vectors=word_vectors,
        focus=[focus] if isinstance(focus, str) else list(focus),
        preset_name=plan,
        time_budget=time_budget,
        fit_probabilities=probabilities,
        seed=seed,
        threads=thread_count,
        cluster_trainer=cluster_trainer,
    )

    read_source = partial(read_input, columns=columns, skip_bad_rows=skip_bad_rows)
    inputs, sources = _combine_inputs(
        read_source(facts, entities=entities, relations=relations),
        None if valid is None else read_source(valid),
        None if false is None else read_source(false, check_truth=False),
        None if valid_false is None else read_source(valid_false, check_truth=False),
    )

    with ExitStack() as stack:
        previous, change_log, carried_over = None, ChangeLog(), None
        if directory is not None and directory.exists():
            stack.enter_context(lock_for_writing(directory))
            previous = CurationState.from_directory(directory)
            if not discard_updates:
                change_log, carried_over = previous.merge_into_inputs(inputs)
                previous.check_corpus(config.corpus)
            previous = replace(previous, split=None)  # frees the old graph
        checkpoints = stack.enter_context(CheckpointStore(directory, __version__))
        dataset = build_dataset(inputs, config)
        if relations is not None:
            warn_of_unmatched_relations(inputs.metadata.relation_rows, dataset.split.graph)
        artifacts = run_training(dataset, config, checkpoints, timer)
        report = artifacts.report | {"sources": sources, "carried_over": carried_over}
        artifacts = replace(artifacts, report=report, change_log=change_log)
        if directory is not None:
            save_artifacts(artifacts, directory)
        if previous and discard_updates:
            previous.discard_labels()
    return TrainedModel(artifacts, thread_count, ReviewLabelStore(directory) if directory else None)


def _combine_inputs(
    facts: LoadedInput,
    valid: LoadedInput | None,
    false: LoadedInput | None,
    valid_false: LoadedInput | None,
) -> tuple[TrainingInputs, list[dict[str, Any]]]:
    """Return the frames to train on, and the report's `sources`, which name no directory."""
    inputs = TrainingInputs(
        rows=facts.triples,
        entity_rows=facts.entities,
        metadata=GraphMetadata.from_rows(facts.literals, facts.relations),
        validation_rows=valid.triples if valid else None,
        negative_rows=false.triples.with_columns(confidence=0.0) if false else None,
        validation_negative_rows=valid_false.triples if valid_false else None,
    )
    return inputs, [
        statistics.to_report() | {"source": PurePath(statistics.source_name).name}
        for loaded in filter(None, (facts, valid, false, valid_false))
        for statistics in loaded.statistics
    ]
