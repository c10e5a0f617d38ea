"""The Neural Tensor Network: the Single Layer Model with a bilinear term in each unit."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.defaults import get_matrix_defaults
from factfill.embeddings.models.slm import SLM
from factfill.graph.triples import RELATION, TAIL, GraphShape, get_opposite_side
from factfill.runtime.jit import kernel, method
from factfill.runtime.vector_ops import (
    ONE,
    add_matrix_product,
    add_matrix_product_gradient,
    dot,
    fill_zeros,
    float32,
    tanh,
)
from factfill.scoring.scorer import ALL_ENTITIES, Candidates


class NTN(SLM):
    """score = u · tanh(hᵀ W t + W_h h + W_t t + b). A relation row is SLM's, then W [k, dim, dim].

    Socher et al., Reasoning With Neural Tensor Networks for Knowledge Base Completion, 2013.
    """

    name = "ntn"
    max_unit_count = 4

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        return get_matrix_defaults(shape, margin=2.0, negatives=4)

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        tensors = np.tile(init_context.create_identity_matrices(), parameters["unit_count"])
        return parameters | {"relations": np.hstack([parameters["relations"], tensors])}

    @method
    def get_slice_offset(self, unit: int) -> int:
        """The offset in a relation row of the slice of W that belongs to hidden `unit`."""
        dim = int(self.entities.shape[1])
        return self.unit_count * (2 + 2 * dim) + unit * dim * dim

    @method
    def score(self, h: int, r: int, t: int, scratch: FloatArray) -> float32:
        hidden = scratch[0][: self.unit_count]
        product = scratch[1]
        self.compute_preactivations(h, r, t, hidden)
        for i in range(self.unit_count):
            fill_zeros(product)
            matrix = self.relations[r][self.get_slice_offset(i) :]
            add_matrix_product(product, ONE, matrix, self.entities[t])
            hidden[i] += dot(self.entities[h], product)
        return self.compute_layer_output(r, hidden)

    @method
    def accumulate_gradient(
        self, h: int, r: int, t: int, scratch: FloatArray, d_score: float32, gradients: Gradients
    ) -> None:
        hidden = scratch[0][: self.unit_count]
        head, tail = self.entities[h], self.entities[t]
        self.accumulate_layer_gradient(h, r, t, hidden, d_score, gradients)
        for i in range(self.unit_count):
            offset = self.get_slice_offset(i)
            matrix, d_matrix = self.relations[r][offset:], gradients.relation[offset:]
            add_matrix_product(gradients.head, hidden[i], matrix, tail)
            add_matrix_product_gradient(head, hidden[i], matrix, tail, d_matrix, gradients.tail)

    def score_entities(
        self, side: int, queries: IntArray, candidates: Candidates = ALL_ENTITIES
    ) -> FloatArray:
        """One matrix product per unit, since a preactivation is linear in the candidate."""
        r = queries[0, RELATION]
        anchor_side = get_opposite_side(side)
        output_weights, biases, input_weights = self.get_layer(r)
        tensor = self.relations[r, self.get_slice_offset(0) :].reshape(-1, self.dim, self.dim)
        anchors = self.entities[queries[:, anchor_side]]
        candidate_vectors = self.entities[candidates]
        scores = np.zeros((len(anchors), len(candidate_vectors)), np.float32)
        pair_terms = np.empty_like(scores)
        for i, matrix in enumerate(tensor if side == TAIL else tensor.mT):
            query_vectors = anchors @ matrix + input_weights[side][i]
            np.matmul(query_vectors, candidate_vectors.T, out=pair_terms)
            anchor_terms = anchors @ input_weights[anchor_side][i] + biases[i]
            _add_unit_output(output_weights[i], pair_terms, anchor_terms, scores)
        return scores


@kernel
def _add_unit_output(
    weight: float32, pair_terms: FloatArray, anchor_terms: FloatArray, out: FloatArray
) -> None:
    for q in range(len(out)):
        row = out[q]
        query_terms = pair_terms[q]
        anchor_term = anchor_terms[q]
        for c in range(len(row)):
            row[c] += weight * tanh(query_terms[c] + anchor_term)
