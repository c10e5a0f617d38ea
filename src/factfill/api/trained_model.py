"""`load`, and the methods of a trained model."""

import logging
import pickle
from functools import partial
from typing import Any

import polars as pl

from factfill.api.arguments import to_path, validate_count
from factfill.api.evaluation import TASKS, run_evaluation
from factfill.distributed.loading import ClusterLoader
from factfill.errors import FactfillError
from factfill.graph.triples import TRIPLE_COLUMNS, to_triple_array
from factfill.inference.audit import build_audit_table, load_suspects
from factfill.inference.calibration_summary import format_calibration_summary
from factfill.inference.embedding_queries import build_vector_table, find_nearest_entities
from factfill.inference.filters import filter_rows, list_entity_triples, list_top_rules
from factfill.inference.label_overlay import LabelOverlay, LabelTracker
from factfill.inference.prediction import predict_answers
from factfill.inference.proposals import (
    explain_proposals,
    filter_by_probability,
    list_proposals,
    log_expected_count,
)
from factfill.inference.result_tables import build_result_table
from factfill.inference.search import search_vocabulary
from factfill.inference.triple_scoring import score_triples
from factfill.io.files import FilePath
from factfill.io.loading import TableSource, read_triples
from factfill.io.tabular.column_mapping import ColumnsOption
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.pipeline.carry_over import CurationState
from factfill.pipeline.serialization import (
    deserialize_artifacts,
    load_artifacts,
    save_artifacts,
    serialize_artifacts,
)
from factfill.results.embeddings import write_vectors
from factfill.runtime.fork_guard import check_not_forked
from factfill.runtime.threads import resolve_thread_count
from factfill.storage.model_directory import lock_for_writing
from factfill.storage.review_labels import ReviewLabelStore

logger = logging.getLogger("factfill")

Id = str | int
"""Ids are text, so 7 stands for "7"."""

_DEFAULT_PROPOSAL_COUNT = 100


def load(
    folder: FilePath, *, threads: int | None = None, cluster: str | None = None
) -> TrainedModel:
    """Open a saved model.

    Args:
        folder: the model directory.
        threads: the default is the number of CPUs available to the process.
        cluster: the address of a Ray cluster, or "local", to hold the entity vectors.
    """
    check_not_forked()
    loader = None if cluster is None else ClusterLoader(cluster, threads)
    directory = to_path(folder)
    artifacts = load_artifacts(directory, loader)
    return TrainedModel(artifacts, resolve_thread_count(threads), ReviewLabelStore(directory))


class TrainedModel:
    """What `train` and `load` return. Its tables are Polars data frames, in the user's ids.

    An entity or a relation is given by its id, or by a name that only one id has. A model can be
    pickled and deep-copied, unless it is on a cluster. If it was loaded from or trained into a
    directory, each query reflects the verdicts that are there at that moment.
    """

    def __init__(
        self, artifacts: ModelArtifacts, threads: int, label_store: ReviewLabelStore | None = None
    ) -> None:
        self._contents: ModelArtifacts | bytes = artifacts
        self._threads = threads
        self._labels = LabelTracker(label_store)

    def __repr__(self) -> str:
        entity_count, relation_count, triple_count = self._artifacts.graph.shape
        sizes = f"{entity_count:,} entities, {relation_count:,} relations, {triple_count:,} facts"
        return f"<factfill {self._artifacts.name}: {sizes}>"

    def __getstate__(self) -> dict[str, Any]:
        # The artifacts are unpickled on first use. A multiprocessing.Pool hangs if a worker raises
        # or deadlocks while it unpickles its task, as it would after a fork.
        contents = pickle.dumps(serialize_artifacts(self._artifacts))
        return {"_contents": contents, "_threads": self._threads, "_labels": self._labels}

    @property
    def _artifacts(self) -> ModelArtifacts:
        check_not_forked()
        if isinstance(contents := self._contents, bytes):
            self._contents = contents = deserialize_artifacts(pickle.loads(contents))
        return contents

    @property
    def _overlay(self) -> LabelOverlay:
        return self._labels.get_overlay(self._artifacts)

    @property
    def report(self) -> dict[str, Any]:
        """What training read, chose and measured: the keys of `factfill train --json`."""
        return self._artifacts.report

    @property
    def relation_ids(self) -> list[str]:
        """The id of every relation."""
        return self._artifacts.graph.relations.ids.to_list()

    def save(self, folder: FilePath, *, discard_updates: bool = False) -> None:
        """Write the model to the directory `folder`, replacing any model there atomically.

        It refuses if that one has updates that this one lacks, or verdicts of a different graph.
        With `discard_updates`, those updates are dropped and all verdicts there are withdrawn.
        A directory without verdicts receives a copy of this model's.
        """
        artifacts, directory = self._artifacts, to_path(folder)
        with lock_for_writing(directory):
            previous = CurationState.from_directory(directory)
            if not discard_updates:
                previous.check_replaceable_by(artifacts)
            save_artifacts(artifacts, directory)
            if discard_updates:
                previous.discard_labels()
            if self._labels.store:
                self._labels.store.copy_to(directory)

    def populate(
        self,
        *,
        relation: Id | None = None,
        entity: Id | None = None,
        top: int | None = None,
        min_probability: float | None = None,
        mirrors: bool = True,
        missing_share: float | None = None,
    ) -> pl.DataFrame:
        """Return the facts most likely to be missing, best first.

        Args:
            relation: keep only the facts with this relation.
            entity: keep only the facts with this head or tail.
            top: the maximum number of rows. It is 100 unless `min_probability` is given.
            min_probability: keep only the facts with at least this probability.
            mirrors: False omits the facts that only reverse a known one.
            missing_share: the fraction of all true facts that the graph lacks. It scales the
                probabilities, and is estimated by default.
        """
        artifacts = self._artifacts
        rows = filter_rows(
            artifacts.graph, list_proposals(artifacts, missing_share), relation, entity
        )
        if not mirrors:
            rows = rows.filter(~pl.col("mirror"))
        rows = self._overlay.exclude_labeled(rows)
        if min_probability is not None:
            rows = filter_by_probability(artifacts, rows, min_probability)
        if top is not None or min_probability is None:
            rows = rows.head(validate_count(_DEFAULT_PROPOSAL_COUNT if top is None else top))
        logger.info(format_calibration_summary(artifacts.calibrator, missing_share))
        log_expected_count(rows)
        if top is not None and min_probability is None and 0 < len(rows) < top:
            logger.warning(
                f"`top` asks for {top:,} rows, but only {len(rows):,} of the proposals that "
                "training kept match; predict and score accept any other fact"
            )
        return build_result_table(artifacts, explain_proposals(artifacts, rows, self._threads))

    def rules(self, *, relation: Id | None = None, top: int = 100) -> pl.DataFrame:
        """Return the `top` path rules by `confidence`, of one `relation` or of all.

        A rule's path links some `pairs` of entities, of which its relation links `support` too.
        """
        return list_top_rules(self._artifacts, relation, validate_count(top))

    def predict(
        self,
        *,
        head: Id | None = None,
        relation: Id | None = None,
        tail: Id | None = None,
        mention: str | None = None,
        top: int = 10,
        known: bool = False,
        missing_share: float | None = None,
    ) -> pl.DataFrame:
        """Fill in whichever of `head`, `relation` and `tail` is omitted, best `share` first.

        Args:
            mention: the words between head and tail in a sentence, which indicate the relation.
            top: the maximum number of rows.
            known: list stored facts too.
            missing_share: as in `populate`.
        """
        head, relation, tail = (
            None if part is None else str(part) for part in (head, relation, tail)
        )
        results = predict_answers(
            self._artifacts,
            self._overlay,
            (head, relation, tail),
            mention,
            validate_count(top),
            known,
            missing_share,
            self._threads,
        )
        return build_result_table(self._artifacts, results)

    def score(
        self,
        facts: TableSource,
        *,
        missing_share: float | None = None,
        columns: ColumnsOption = None,
        skip_bad_rows: bool = False,
    ) -> pl.DataFrame:
        """Return every row of `facts`, in order, with its `probability`, `status` and `score`.

        `missing_share` is as in `populate`, and `columns` and `skip_bad_rows` as in `train`.
        """
        artifacts = self._artifacts
        rows = read_triples(facts, columns=columns, skip_bad_rows=skip_bad_rows, check_truth=False)
        triples = to_triple_array(artifacts.graph.encode_rows(rows))
        results = score_triples(
            artifacts, self._overlay, triples, rows["mention"], missing_share, self._threads
        )
        return build_result_table(artifacts, results, ids=rows.select(TRIPLE_COLUMNS))

    def audit(self, *, top: int = 100) -> pl.DataFrame:
        """Return the `top` stored facts most likely to be wrong, highest `suspicion` first.

        The first audit of a graph trains several small models. Its result is cached on disk.
        """
        count = validate_count(top)
        suspects = self._overlay.exclude_labeled(load_suspects(self._artifacts, self._threads))
        return build_audit_table(self._artifacts, suspects.head(count))

    def vectors(self, *, relations: bool = False) -> pl.DataFrame:
        """Return the `id`, `name` and `vector` of each entity, or each relation if `relations`."""
        return build_vector_table(self._artifacts, relations)

    def export(self, path: FilePath, *, relations: bool = False) -> None:
        """Write `vectors(relations=relations)` to a file.

        `path` ends in .parquet or .tsv, or in .txt, .vec or .w2v for word2vec's text format.
        """
        table = self.vectors(relations=relations)
        write_vectors(table, path)
        logger.info(
            f"wrote {len(table):,} vectors of {len(table['vector'][0]):,} numbers to {path}"
        )

    def neighbours(self, entity: Id, *, top: int = 10) -> pl.DataFrame:
        """Return the `top` entities whose vectors are nearest to that of `entity`."""
        return find_nearest_entities(self._artifacts, str(entity), validate_count(top))

    def search(self, text: str, *, kind: str = "entity", top: int = 10) -> pl.DataFrame:
        """Return the `top` items with every word of `text` in their name or id, best first.

        `kind` is "entity" or "relation".
        """
        return search_vocabulary(self._artifacts.split, text, kind, validate_count(top))

    def facts(self, entity: Id) -> pl.DataFrame:
        """Return the stored facts that have `entity` as their head or tail.

        Each has its `confidence`, and its `date` if the graph has dates.
        """
        return list_entity_triples(self._artifacts.split, self._overlay, entity)

    def evaluate(
        self,
        test: TableSource,
        *,
        task: str = "entity",
        false: TableSource | None = None,
        sample: int | None = None,
        columns: ColumnsOption = None,
        skip_bad_rows: bool = False,
    ) -> dict[str, Any]:
        """Measure the model on the facts in `test`: the keys of `factfill evaluate --json`.

        Args:
            task: "entity", "relation", "classify" or "confidence".
            false: false facts to classify. Without any, test facts are corrupted to make some.
            sample: rank only this many test facts, drawn at random. All of them still filter.
            columns: as in `train`.
            skip_bad_rows: as in `train`.
        """
        artifacts = self._artifacts
        if task not in TASKS:
            raise FactfillError(f"there is no task {task!r}; choose {', '.join(TASKS)}")
        if false is not None and task != "classify":
            raise FactfillError("false facts are for `task='classify'`")
        if sample is not None and task != "entity":
            raise FactfillError("`sample` is for `task='entity'`; the other tasks are fast")
        sample_size = None if sample is None else validate_count(sample, "sample")
        read_rows = partial(read_triples, columns=columns, skip_bad_rows=skip_bad_rows)
        rows = read_rows(test)
        if false is not None:
            negative_rows = read_rows(false, check_truth=False).with_columns(confidence=0.0)
            rows = pl.concat([rows, negative_rows])
        return run_evaluation(artifacts, rows, task, self._threads, sample_size)
