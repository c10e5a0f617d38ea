"""The review page's view of a model: paged queues of triples, each with its supporting paths."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.features.extractions import ExtractionFeatures
from factfill.features.text_embeddings import TextEmbeddingFeatures
from factfill.graph.triples import SIDES
from factfill.inference.audit import Corrections, build_audit_table, load_suspects
from factfill.inference.calibration_summary import format_calibration_summary
from factfill.inference.explanations import PathExplainer
from factfill.inference.filters import filter_rows, list_entity_triples
from factfill.inference.groundings import GroundedTriples, ground_triples
from factfill.inference.label_listing import Row
from factfill.inference.label_overlay import LabelOverlay, LabelTracker
from factfill.inference.prediction import predict_answers
from factfill.inference.proposals import explain_proposals, list_proposals
from factfill.inference.result_tables import TripleResults, build_name_columns
from factfill.inference.search import search_vocabulary
from factfill.inference.short_ids import get_short_ids
from factfill.inference.triple_scoring import score_triples
from factfill.pipeline.artifacts import ModelArtifacts
from factfill.runtime.threads import ThreadPool
from factfill.storage.label_history import TripleIds
from factfill.storage.review_labels import ReviewLabelStore

_WARMED_RELATION_COUNT = 256
"""The most frequent relations get their text projections in advance, and others on demand."""


class PageRequest(NamedTuple):
    relation: str | None = None
    entity: str | None = None
    after: int = 0
    """The `place` of the last row already seen. Labels added meanwhile do not shift places."""
    top: int = 50
    include_labeled: bool = False


class Page(NamedTuple):
    rows: list[Row]
    remaining: int
    """The number of matching rows after these."""


class ReviewService:
    """Thread-safe. Rows have the columns of the matching command, `paths` and name spans."""

    def __init__(
        self,
        artifacts: ModelArtifacts,
        label_store: ReviewLabelStore,
        threads: int,
        missing_share: float | None = None,
    ) -> None:
        self._artifacts, self._threads, self._missing_share = artifacts, threads, missing_share
        self._labels = LabelTracker(label_store)
        self.calibration_summary = format_calibration_summary(artifacts.calibrator, missing_share)

    @property
    def overlay(self) -> LabelOverlay:
        """The present labels, and their status in this model."""
        return self._labels.get_overlay(self._artifacts)

    def warm_caches(self) -> None:
        """Build the indexes, load the kernels and fit the projections that queries need."""
        graph, base_models = self._artifacts.graph, self._artifacts.base_models
        head, relation, tail = graph.decode_triples(graph.triples[:1]).row(0)
        search_vocabulary(self._artifacts.split, "", "entity", 1)
        get_short_ids(graph.entities, graph.entities.ids.head(1))
        self.predict_answers(head=head, relation=relation)
        self.predict_answers(relation=relation, tail=tail)
        self.predict_answers(head=head, tail=tail)
        for extractor in base_models.features.get_extractors(TextEmbeddingFeatures):
            relations = np.argsort(-base_models.context.degrees.triple_counts)
            triples = (np.array([[0, r, 0]], np.int32) for r in relations[:_WARMED_RELATION_COUNT])
            with ThreadPool(self._threads) as pool:
                pool.map(extractor.compute_features, triples)

    def resolve_ids(self, triple: TripleIds) -> TripleIds:
        """Return the ids of a `triple` that is given by ids or names."""
        head, relation, tail = self._artifacts.graph.decode_triples(
            self._encode_triple(triple)
        ).row(0)
        return head, relation, tail

    def describe_entity(
        self, id_or_name: str, count: int, relation: str | None = None, after: str | None = None
    ) -> Row:
        """Return an entity with up to `count` stored triples per relation and direction.

        A group lists its entities by index, starting behind the entity `after`. Labels added
        between two pages therefore shift no row.
        """
        entities, relations = self._artifacts.graph.entities, self._artifacts.graph.relations
        index = entities.resolve_index(id_or_name, "entity")
        triples = list_entity_triples(self._artifacts.split, self.overlay, id_or_name)
        is_incoming = pl.col("head") != entities.ids[index]
        neighbor = pl.struct(
            id=pl.when(is_incoming).then("head").otherwise("tail"),
            name=pl.when(is_incoming).then("head_name").otherwise("tail_name"),
        )
        rows = triples.select("relation", backwards=is_incoming, others=neighbor)
        if relation is not None:
            relation_id = relations.ids[relations.resolve_index(relation, "relation")]
            rows = rows.filter(relation=relation_id)
        is_listed = pl.lit(True)
        if after is not None:
            indices = entities.encode(rows["others"].struct["id"])
            is_listed = pl.lit(pl.Series(indices > entities.resolve_index(after, "entity")))
        groups = (
            rows.with_columns(is_listed=is_listed)
            .group_by("backwards", "relation")
            .agg(
                pl.col("others").filter("is_listed").head(count),
                facts=pl.len(),
                remaining=pl.col("is_listed").sum().clip(count) - count,
            )
            .sort("backwards", "relation")
        )
        if relations.has_names:
            groups = groups.with_columns(relation_name=relations.get_names(groups["relation"]))
        return {
            "id": entities.ids[index],
            "name": entities.names[index],
            "facts": len(triples),
            "groups": groups.to_dicts(),
        }

    def list_proposals(self, request: PageRequest, include_mirrors: bool = True) -> Page:
        """Return a page of `populate`."""
        queue = self._proposals if include_mirrors else self._proposals.filter(~pl.col("mirror"))
        return self._get_page(
            queue, request, lambda rows: self._to_rows(explain_proposals(self._artifacts, rows))
        )

    def list_suspects(self, request: PageRequest) -> Page:
        """Return a page of `audit`. Evidence is for corrections.

        The first call trains models, so callers should hold a lock, or each would repeat that.
        """

        def to_rows(suspects: pl.DataFrame) -> list[Row]:
            triples, replaced_entities = Corrections.from_suspects(suspects)
            groundings = ground_triples(self._artifacts.base_models.features, triples)
            table = build_audit_table(self._artifacts, suspects)
            return self._add_evidence(table, triples, groundings, replaced_entities)

        return self._get_page(self._suspects, request, to_rows)

    def predict_answers(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        mention: str | None = None,
        top: int = 10,
        known: bool = False,
    ) -> list[Row]:
        """As `TrainedModel.predict`."""
        query = head, relation, tail
        return self._to_rows(
            predict_answers(
                self._artifacts, self.overlay, query, mention, top, known, self._missing_share
            )
        )

    def score_triple(self, triple: TripleIds) -> list[Row]:
        """As `TrainedModel.score`, for one `triple` of ids or names."""
        mentions = pl.Series([None], dtype=pl.String)
        return self._to_rows(
            score_triples(
                self._artifacts,
                self.overlay,
                self._encode_triple(triple),
                mentions,
                self._missing_share,
                1,
            )
        )

    @cached_property
    def _proposals(self) -> pl.DataFrame:
        return list_proposals(self._artifacts, self._missing_share).with_row_index(
            "place", offset=1
        )

    @cached_property
    def _suspects(self) -> pl.DataFrame:
        return load_suspects(self._artifacts, self._threads).with_row_index("place", offset=1)

    def _encode_triple(self, triple: TripleIds) -> IntArray:
        (head, relation, tail), graph = triple, self._artifacts.graph
        indices = (
            graph.entities.resolve_index(head, "entity"),
            graph.relations.resolve_index(relation, "relation"),
            graph.entities.resolve_index(tail, "entity"),
        )
        return np.array([indices], np.int32)

    def _get_page(
        self,
        queue: pl.DataFrame,
        request: PageRequest,
        to_rows: Callable[[pl.DataFrame], list[Row]],
    ) -> Page:
        graph = self._artifacts.graph
        queue = queue.filter(pl.col("place") > request.after)
        queue = filter_rows(graph, queue, request.relation, request.entity)
        if not request.include_labeled:
            queue = self.overlay.exclude_labeled(queue)
        page = queue.head(request.top)
        rows = zip(to_rows(page), page["place"], strict=True)
        return Page([row | {"place": cursor} for row, cursor in rows], len(queue) - len(page))

    def _to_rows(self, results: TripleResults) -> list[Row]:
        graph, triples = self._artifacts.graph, results.triples
        table = graph.decode_triples(triples).hstack(results.columns)
        table = table.hstack(build_name_columns(graph, triples, always_name_entities=True))
        return self._add_evidence(table, triples, results.groundings)

    def _add_evidence(
        self,
        table: pl.DataFrame,
        triples: IntArray,
        groundings: list[GroundedTriples],
        excluded_entities: IntArray | None = None,
    ) -> list[Row]:
        rows = table.to_dicts()
        for grounded in groundings:
            explainer = PathExplainer(grounded, excluded_entities)
            texts = explainer.format_paths()
            for row, text, paths in zip(rows, texts, explainer.list_paths(), strict=True):
                row |= {texts.name: text, "paths": row.get("paths", []) + paths}
        for extractor in self._artifacts.base_models.features.get_extractors(ExtractionFeatures):
            sources = extractor.index.get_provenance(triples).to_dicts()
            for row, source in zip(rows, sources, strict=True):
                row |= {"sentence": source["sentence"], "source": source["source"]}
                for side in SIDES:
                    if source[f"{side}_start"] is not None:
                        row[f"{side}_span"] = source[f"{side}_start"], source[f"{side}_end"]
        return rows
