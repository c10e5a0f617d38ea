"""Models whose score is the negated norm of a residual between head and tail."""

from typing import ClassVar

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.models.base import (
    DenseOptimizer,
    EmbeddingModel,
    Gradients,
    ModelInitContext,
    Parameters,
)
from factfill.embeddings.models.norms import (
    L1,
    L2,
    NORMS,
    compute_negative_distances,
    compute_norm,
    replace_with_norm_gradient,
)
from factfill.graph.triples import HEAD, RELATION, TAIL, get_opposite_side
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import float32
from factfill.scoring.scorer import ALL_ENTITIES, Candidates


class TranslationalModel(EmbeddingModel):
    """score = −‖residual‖, where residual = project(h) + translation − project(t).

    For training, a subclass defines the residual of one triple and its gradient. For ranking, it
    overrides `project_entities` and `get_translations`, which take batches.
    """

    norm: int
    """A value of `NORMS`."""

    default_weight_decay: ClassVar[float] = 0.04
    """The default `regularization` if most validation entity pairs do not occur in training."""

    @classmethod
    def list_unused_hyperparameters(cls, has_negatives: bool) -> list[str]:
        return [] if cls.corrupted_slots == (HEAD, TAIL) else ["sampler"]

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        norm = NORMS[init_context.hyperparameters.norm]
        return super().initialize_parameters(init_context) | {"norm": norm}

    def get_state(self) -> State:
        return super().get_state() | {"norm": self.norm}

    @method
    def compute_residual(self, h: int, r: int, t: int, scratch: FloatArray) -> None:
        """Write the residual to `scratch[0]`."""
        raise NotImplementedError

    @method
    def accumulate_residual_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, gradients: Gradients
    ) -> None:
        """Backpropagate through `compute_residual`. `scratch[0]` has the residual's gradient."""
        raise NotImplementedError

    def project_entities(self, side: int, vectors: FloatArray, r: int) -> FloatArray:
        """Project entity `vectors` into the space of relation `r` at `side`."""
        return vectors

    def get_translations(self, relations: IntArray) -> FloatArray:
        """The translation vectors of `relations`, broadcastable to [n, dim]."""
        return self.relations[relations, : self.dim]

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        self.compute_residual(h, r, t, scratch)
        return -compute_norm(scratch[0], self.norm)

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        replace_with_norm_gradient(scratch[0], self.norm, -d_score)
        self.accumulate_residual_gradient(h, r, t, scratch, gradients)

    def update_shared_parameters(self, optimizer: DenseOptimizer, regularization: float) -> None:
        """Apply weight decay to the entities, so that low-degree ones do not overfit."""
        if regularization:
            self.entities[:] *= 1 - min(regularization, 1)

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        query_vectors, candidate_vectors = self.project_queries(side, queries, candidates)
        return compute_negative_distances(query_vectors, candidate_vectors, self.norm)

    def project_queries(
        self, side: int, queries: IntArray, candidates: Candidates
    ) -> tuple[FloatArray, FloatArray]:
        """The translated query vectors and the candidate vectors, in the relation's space."""
        anchor_side = get_opposite_side(side)
        relations = queries[:, RELATION]
        anchors = self.entities[queries[:, anchor_side]]
        anchors = self.project_entities(anchor_side, anchors, relations[0])
        translations = self.get_translations(relations)
        query_vectors = anchors + translations if side == TAIL else anchors - translations
        return query_vectors, self.project_entities(side, self.entities[candidates], relations[0])

    def compute_entity_similarities(self, entity_index: int) -> tuple[str, FloatArray]:
        norm = L1 if self.norm == L1 else L2
        query_vectors = self.entities[entity_index, None]
        return "distance", compute_negative_distances(query_vectors, self.entities, norm)[0]
