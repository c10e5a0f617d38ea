"""The Single Layer Model: a one-hidden-layer network for each relation."""

from typing import ClassVar

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import EmbeddingModel, Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_matrix_defaults
from factfill.graph.triples import HEAD, RELATION, TAIL, GraphShape, get_opposite_side
from factfill.runtime.jit import kernel, method
from factfill.runtime.vector_ops import (
    ONE,
    TWO,
    add_matrix_product,
    add_matrix_product_gradient,
    add_scaled,
    copy_vector,
    dot,
    fill_zeros,
    float32,
    tanh,
    unsigned_range,
)
from factfill.scoring.scorer import ALL_ENTITIES, Candidates


class SLM(EmbeddingModel):
    """score = u · tanh(W_h h + W_t t + b).

    A relation row is u [k], b [k], W_h [k, dim], W_t [k, dim].

    Socher et al., Reasoning With Neural Tensor Networks for Knowledge Base Completion, 2013.
    """

    unit_count: int
    """k, the number of hidden units."""

    name = "slm"
    requires_single_relation = True
    max_unit_count: ClassVar[int] = 32

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_matrix_defaults(shape, margin=2.0, negatives=8)

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        dim = init_context.hyperparameters.dim
        unit_count = min(cls.max_unit_count, dim)
        width = unit_count * (2 + 2 * dim)
        relations = init_context.sample_uniform(init_context.shape.relation_count, width, bound=4)
        parameters = super().initialize_parameters(init_context)
        return parameters | {"relations": relations, "unit_count": unit_count}

    def get_state(self) -> State:
        return super().get_state() | {"unit_count": self.unit_count}

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        self.compute_preactivations(h, r, t, scratch[0][: self.unit_count])
        return self.compute_layer_output(r, scratch[0][: self.unit_count])

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        self.accumulate_layer_gradient(h, r, t, scratch[0][: self.unit_count], d_score, gradients)

    @method
    def compute_preactivations(self, h: int, r: int, t: int, hidden: FloatArray) -> None:
        """hidden = W_h h + W_t t + b"""
        row = self.relations[r]
        unit_count = self.unit_count
        dim = self.entities.shape[1]
        copy_vector(hidden, row[unit_count:])
        add_matrix_product(hidden, ONE, row[2 * unit_count :], self.entities[h])
        add_matrix_product(hidden, ONE, row[(2 + dim) * unit_count :], self.entities[t])

    @method
    def compute_layer_output(self, r: int, hidden: FloatArray) -> float32:
        """Return u · tanh(hidden), and leave the activations in `hidden`."""
        for i in unsigned_range(len(hidden)):
            hidden[i] = tanh(hidden[i])
        return dot(hidden, self.relations[r])

    @method
    def accumulate_layer_gradient(
        self, h: int, r: int, t: int, hidden: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        """Backpropagate from the activations in `hidden`; leave the preactivations' gradient."""
        row, d_row = self.relations[r], gradients.relation
        unit_count = self.unit_count
        head_offset = 2 * unit_count
        tail_offset = (2 + self.entities.shape[1]) * unit_count
        add_scaled(d_row, d_score, hidden)
        for i in range(unit_count):
            hidden[i] = d_score * row[i] * (ONE - hidden[i] * hidden[i])
        add_scaled(d_row[unit_count:], ONE, hidden)
        add_matrix_product_gradient(
            hidden, ONE, row[head_offset:], self.entities[h], d_row[head_offset:], gradients.head
        )
        add_matrix_product_gradient(
            hidden, ONE, row[tail_offset:], self.entities[t], d_row[tail_offset:], gradients.tail
        )

    def get_layer(self, r: int) -> tuple[FloatArray, FloatArray, dict[int, FloatArray]]:
        """The output weights u, the biases b, and the input weights W by side, of relation `r`."""
        row = self.relations[r]
        unit_count = self.unit_count
        weights = row[2 * unit_count : 2 * unit_count * (1 + self.dim)]
        head_weights, tail_weights = weights.reshape(2, unit_count, self.dim)
        biases = row[unit_count : 2 * unit_count]
        return row[:unit_count], biases, {HEAD: head_weights, TAIL: tail_weights}

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        output_weights, biases, input_weights = self.get_layer(queries[0, RELATION])
        anchor_side = get_opposite_side(side)
        anchors = self.entities[queries[:, anchor_side]]
        anchor_terms = anchors @ input_weights[anchor_side].T + biases
        candidate_terms = input_weights[side] @ self.entities[candidates].T
        scores = np.empty((len(queries), candidate_terms.shape[1]), np.float32)
        anchor_factors = np.exp(2 * anchor_terms.clip(-20, 20))
        candidate_factors = np.exp(2 * candidate_terms.clip(-20, 20))
        _sum_unit_outputs(output_weights, anchor_factors, candidate_factors, scores)
        return scores


@kernel
def _sum_unit_outputs(
    output_weights: FloatArray,
    anchor_factors: FloatArray,
    candidate_factors: FloatArray,
    out: FloatArray,
) -> None:
    """tanh(a + c) = 1 − 2 / (1 + e²ᵃ e²ᶜ), so a pair costs one division and no exponential."""
    for q in range(len(out)):
        row = out[q]
        fill_zeros(row)
        for i in range(len(output_weights)):
            weight = output_weights[i]
            anchor_factor = anchor_factors[q, i]
            unit_factors = candidate_factors[i]
            for c in range(len(row)):
                row[c] += weight * (ONE - TWO / (ONE + anchor_factor * unit_factors[c]))
