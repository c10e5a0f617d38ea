"""The base class of embedding models: two parameter tables, a score and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape
from factfill.runtime.jit import Struct, kernel, method
from factfill.runtime.vector_ops import (
    ONE,
    allocate_aligned_zeros,
    clip_norm,
    float32,
    prefetch_row,
)
from factfill.scoring.ranks import compute_ranks
from factfill.scoring.scorer import ALL_ENTITIES, AnswerSearch, Candidates, Ranks
from factfill.text.contexts import TextContexts

SCRATCH_ROW_COUNT = 3
"""Rows, each of length `dim`, in the scratch buffer of `score` and `accumulate_gradient`."""

_AVERAGING_EXPONENT = 4
"""Step n has a weight of about n to this power in the parameter average."""

Parameters = dict[str, Any]
"""A model's values by field name."""

DenseOptimizer = Callable[[str, FloatArray], FloatArray]
"""Maps a shared parameter's name and gradient to the update to add to it."""


class Gradients(NamedTuple):
    """Accumulators for the gradients of one triple's three rows."""

    head: FloatArray
    relation: FloatArray
    tail: FloatArray


@dataclass(frozen=True)
class ModelInitContext:
    """The inputs of parameter initialization."""

    shape: GraphShape
    triples: IntArray
    hyperparameters: Hyperparameters
    rng: np.random.Generator
    word_count: int = 0
    contexts: TextContexts | None = None

    def sample_uniform(
        self, row_count: int, width: int | None = None, bound: float = 1.0
    ) -> FloatArray:
        """[row_count, width], uniform in ±bound/√dim. `width` defaults to `dim`."""
        dim = self.hyperparameters.dim
        values = allocate_aligned_zeros(row_count, dim if width is None else width)
        self.rng.random(dtype=np.float32, out=values)
        values *= 2
        values -= 1
        values *= np.float32(bound / np.sqrt(dim))
        return values

    def create_identity_matrices(self) -> FloatArray:
        """[relations, dim²]: one flattened identity matrix per relation."""
        identity = np.eye(self.hyperparameters.dim, dtype=np.float32).ravel()
        return np.tile(identity, (self.shape.relation_count, 1))


class EmbeddingModel(Struct):
    """The base class of all models. A higher score means a more plausible triple.

    A subclass must define `name`, `get_defaults`, `score` and `accumulate_gradient`. One that
    adds fields also extends `initialize_parameters` and `get_state`. Methods marked `@method` run
    inside kernels, take row indices, and cannot allocate.
    """

    entities: FloatArray
    """[entities, dim]"""
    relations: FloatArray
    """[relations, width]: each row concatenates all the parameters of one relation."""

    name: ClassVar[str]
    trainable_fields: ClassVar[tuple[str, ...]] = ("entities", "relations")
    """The fields that training changes."""
    corrupted_slots: ClassVar[tuple[int, ...]] = (HEAD, TAIL)
    """The slots that negative sampling replaces."""
    rows_per_relation: ClassVar[int] = 1
    """Blocks of `relation_count` rows in `relations`: 2 with reciprocal relations."""
    requires_single_relation: ClassVar[bool] = False
    """Whether all queries of one `score_entities` call must have the same relation."""
    warm_start_model: ClassVar[type[EmbeddingModel] | None] = None
    """A simpler model that is trained first, and whose parameters initialize this one."""
    text_input: ClassVar[Literal["none", "mentions", "contexts"]] = "none"
    """The text that the model trains on: entity-pair mentions, or `ModelInitContext.contexts`."""
    defines_beliefs: ClassVar[bool] = False
    """Whether `compute_log_beliefs` gives the probability that the model was trained for."""
    supports_sharding: ClassVar[bool] = True
    """Whether the entity table can be split across the nodes of a cluster."""

    # Construction and storage

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        """The default hyperparameters for a graph of this `shape`."""
        raise NotImplementedError

    @classmethod
    def list_unused_hyperparameters(cls, has_negatives: bool) -> list[str]:
        """The public keywords that have no effect on this model.

        Args:
            has_negatives: whether the training data has labeled negative triples.
        """
        return ["norm", "regularisation"]

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        """The value of each field before training."""
        return {
            "entities": init_context.sample_uniform(init_context.shape.entity_count),
            "relations": init_context.sample_uniform(init_context.shape.relation_count),
        }

    @classmethod
    def from_init_context(cls, init_context: ModelInitContext) -> Self:
        """An untrained model."""
        return cls(**cls.initialize_parameters(init_context))

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The inverse of `get_state`. Override it if a field's name differs from its key."""
        return cls(**state)

    def get_state(self) -> State:
        """The fields by stored key, without copying. The keys are part of the file format."""
        return {"entities": self.entities, "relations": self.relations}

    def resize_init_context(
        self, init_context: ModelInitContext, entity_indices: IntArray
    ) -> ModelInitContext:
        """Add to `init_context` the fixed inputs that a resized copy of this model inherits.

        Args:
            entity_indices: the index in the resized model of each entity of this one.
        """
        return init_context

    def copy_parameters(self, source: EmbeddingModel) -> None:
        """Copy each trainable table of `source` into the first rows and columns of this model's."""
        for field in source.trainable_fields:
            block_count = self.rows_per_relation if field == "relations" else 1
            target_blocks, source_blocks = (
                table.reshape(block_count, len(table) // block_count, table.shape[1])
                for table in (getattr(self, field), getattr(source, field))
            )
            target_blocks[:, : source_blocks.shape[1], : source_blocks.shape[2]] = source_blocks

    @property
    def dim(self) -> int:
        return int(self.entities.shape[1])

    @property
    def entity_count(self) -> int:
        return len(self.entities)

    @property
    def relation_count(self) -> int:
        return len(self.relations) // self.rows_per_relation

    @property
    def local_model(self) -> Self:
        return self

    # Training

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        """The score of one triple. It may leave intermediates in `scratch` for the gradient."""
        raise NotImplementedError

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        """Add `d_score` times the score's gradient to `gradients`. `scratch` is from `score`."""
        raise NotImplementedError

    @method
    def apply_entity_constraint(self, entity: int, gradient: FloatArray) -> None:
        """Project an entity onto the unit ball. Called after each step, with its `gradient`."""
        clip_norm(self.entities[entity], ONE)

    @method
    def apply_relation_constraint(self, r: int) -> None:
        """Project a relation onto its constraint set. Called after each step of its row."""

    @method
    def prefetch_entity(self, entity: int) -> None:
        """Start loading an entity's data into the CPU cache, shortly before it is scored."""
        prefetch_row(self.entities, entity)

    def update_shared_parameters(self, optimizer: DenseOptimizer, regularization: float) -> None:
        """Update the parameters that all triples share. Called between training rounds."""

    def snapshot(self) -> Self:
        """A copy that further training does not change. Fixed fields are shared."""
        copies = {field: getattr(self, field).copy() for field in self.trainable_fields}
        return self._replace(**copies)

    def update_average(self, latest: Self, step: int) -> None:
        """Add `latest` to this running parameter average, in place, as its term number `step`.

        Polynomial-decay averaging cancels SGD noise, and needs no final epoch fixed in advance.
        """
        weight = np.float32((_AVERAGING_EXPONENT + 1) / (_AVERAGING_EXPONENT + step))
        for field in self.trainable_fields:
            _interpolate(getattr(self, field).ravel(), getattr(latest, field).ravel(), weight)
        _apply_relation_constraints(self)

    def get_mutable_parameters(self) -> Parameters:
        """The trainable tables and any pending gradients, without copying."""
        return {field: getattr(self, field) for field in self.trainable_fields}

    def load_parameters(self, parameters: Parameters) -> None:
        """Overwrite tables in place with a result of `get_mutable_parameters`."""
        for field, values in parameters.items():
            getattr(self, field)[:] = values

    def compute_max_magnitude(self) -> float:
        """The largest absolute value of a trainable parameter, or NaN if one is NaN."""
        tables = [getattr(self, field) for field in self.trainable_fields]
        return float(np.max([(table.max(initial=0), -table.min(initial=0)) for table in tables]))

    # Scoring

    def score_triples(self, triples: IntArray, side: int | None = None) -> FloatArray:
        """[n]: the score of each triple; with a `side`, the one that `score_entities` gives it."""
        scores = np.empty(len(triples), np.float32)
        scratch = np.empty((SCRATCH_ROW_COUNT, self.dim), np.float32)
        _score_triples(self, np.ascontiguousarray(triples, np.int32), scratch, scores)
        return scores

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        """[n, candidates]: the scores with each candidate at `side` of each query.

        Subclasses override this with the fastest algorithm that their score allows.
        """
        return self._score_substitutions(side, queries, np.arange(self.entity_count)[candidates])

    def score_relations(self, queries: IntArray) -> FloatArray:
        """[n, relations]: the scores with each relation substituted into each query."""
        return self._score_substitutions(RELATION, queries, np.arange(self.relation_count))

    def _score_substitutions(
        self, slot: int, queries: IntArray, candidates: IntArray
    ) -> FloatArray:
        # Candidates are the outer dimension, so that a large relation row stays in the CPU cache.
        triples = np.tile(queries, (len(candidates), 1, 1))
        triples[:, :, slot] = candidates[:, None]
        scores = self.score_triples(triples.reshape(-1, 3)).reshape(len(candidates), len(queries))
        return np.ascontiguousarray(scores.T)

    def rank_answers(
        self, triples: IntArray, known: AnswerIndex, threads: int, candidate_count: int
    ) -> Ranks:
        """The result of `compute_ranks` for this model."""
        return compute_ranks(self, triples, known, threads, candidate_count=candidate_count)

    def build_answer_search(self) -> AnswerSearch | None:
        """An approximate top-k search over all entities, or None unless the model is bilinear."""
        return None

    # Vectors

    def get_entity_vectors(self) -> FloatArray:
        """[entities, dim], without copying."""
        return self.entities

    def get_relation_vectors(self) -> FloatArray:
        """[relations, width]: each row has every parameter of one relation that a score uses."""
        return self.relations

    def compute_entity_similarities(self, entity_index: int) -> tuple[str, FloatArray]:
        """Compare one entity with all entities.

        Returns:
            The name of the measure, and [entities] scores where higher is nearer: "distance"
            with negated distances, or "similarity" with cosines (0 for a zero vector).
        """
        norms = np.sqrt(np.einsum("ij,ij->i", self.entities, self.entities))
        denominators = np.maximum(norms * norms[entity_index], np.finfo(np.float32).tiny)
        cosines = self.entities @ self.entities[entity_index] / denominators
        return "similarity", np.clip(cosines, -1, 1)

    def embed_mentions(self, bags: sparse.csr_array) -> FloatArray:
        """[n, dim]: the vector of each row of `bags` [n, words], if `text_input` is "mentions"."""
        raise NotImplementedError


@kernel
def _score_triples(
    model: EmbeddingModel, triples: IntArray, scratch: FloatArray, out: FloatArray
) -> None:
    for i in range(len(triples)):
        out[i] = model.score(triples[i, HEAD], triples[i, RELATION], triples[i, TAIL], scratch)


@kernel
def _apply_relation_constraints(model: EmbeddingModel) -> None:
    for r in range(len(model.relations)):
        model.apply_relation_constraint(r)


@kernel
def _interpolate(values: FloatArray, target: FloatArray, weight: float32) -> None:
    for j in range(len(values)):
        values[j] += weight * (target[j] - values[j])
