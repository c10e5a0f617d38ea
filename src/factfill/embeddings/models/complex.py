"""ComplEx, with N3 regularization and reciprocal relations."""

import math

from factfill.array_types import FloatArray
from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models.base import Gradients, ModelInitContext, Parameters
from factfill.embeddings.models.bilinear import BilinearModel
from factfill.embeddings.models.defaults import interpolate_by_density, scale_epoch_count
from factfill.errors import FactfillError
from factfill.graph.triples import GraphShape
from factfill.runtime.jit import inline, method
from factfill.runtime.vector_ops import (
    ONE,
    ZERO,
    fill_zeros,
    finish_reduction,
    float32,
    unsigned_range,
)


class ComplEx(BilinearModel):
    """score = Re⟨h, r, conj t⟩. A vector has dim/2 real parts, then dim/2 imaginary parts.

    Trouillon et al., Complex Embeddings for Simple Link Prediction, 2016, trained as in
    Lacroix et al., Canonical Tensor Decomposition for Knowledge Base Completion, 2018.
    """

    name = "complex"

    @classmethod
    def get_defaults(cls, shape: GraphShape) -> Hyperparameters:
        # More entities means more low-degree entities, which need stronger regularization.
        regularization = min(max(0.05 * (shape.entity_count / 15_000) ** 0.7, 0.01), 0.1)
        # A large graph trains for few epochs, in which a row does not converge under a high
        # learning rate and regularization, unless the graph is so sparse that it has few updates.
        density = shape.triple_count / shape.entity_count
        divisor = max(min((shape.triple_count / 300_000) ** 2, density / 3), 1)
        return Hyperparameters(
            dim=256,
            objective="softmax",
            negatives=512,
            learning_rate=round(max(interpolate_by_density(shape, 0.3, 0.24) / divisor, 0.1), 2),
            regularization=round(max(regularization / divisor, 0.002), 3),
            # In a dense graph, many triples share a query, so an epoch has fewer updates.
            max_epochs=scale_epoch_count(shape, round(interpolate_by_density(shape, 24, 29))),
        )

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        shape = init_context.shape
        hyperparameters = init_context.hyperparameters
        if hyperparameters.dim % 2:
            raise FactfillError(
                f"complex needs an even `dim`, not {hyperparameters.dim}: "
                "each complex number takes two floats"
            )
        # Adagrad escapes the saddle point at zero in one step; plain SGD does not.
        bound = 0.03 if hyperparameters.optimizer == "adagrad" else 4.0
        return {
            "entities": init_context.sample_uniform(shape.entity_count, bound=bound),
            "relations": init_context.sample_uniform(2 * shape.relation_count, bound=bound),
        }

    @method
    def compute_query(self, h: int, r: int, out: FloatArray) -> None:
        fill_zeros(out)
        _add_complex_product(out, self.entities[h], self.relations[r], ONE)

    @method
    def accumulate_query_gradient(
        self, h: int, r: int, d_query: FloatArray, gradients: Gradients
    ) -> None:
        _add_complex_product(gradients.head, d_query, self.relations[r], -ONE)
        _add_complex_product(gradients.relation, d_query, self.entities[h], -ONE)

    @method
    def compute_relation_query(self, h: int, t: int, out: FloatArray) -> None:
        fill_zeros(out)
        _add_complex_product(out, self.entities[t], self.entities[h], -ONE)

    @method
    def accumulate_relation_query_gradient(
        self, h: int, t: int, d_query: FloatArray, gradients: Gradients
    ) -> None:
        _add_complex_product(gradients.head, self.entities[t], d_query, -ONE)
        _add_complex_product(gradients.tail, self.entities[h], d_query, ONE)

    @method
    def accumulate_penalty(self, row: FloatArray, weight: float32, d_row: FloatArray) -> float32:
        """N3: the sum of the cubed moduli."""
        half = len(row) // 2
        imaginary, d_imaginary = row[half:], d_row[half:]
        cube_sum = ZERO
        for j in unsigned_range(half):
            modulus = float32(math.sqrt(row[j] * row[j] + imaginary[j] * imaginary[j]))
            cube_sum += modulus * modulus * modulus
            d_row[j] += float32(3) * weight * modulus * row[j]
            d_imaginary[j] += float32(3) * weight * modulus * imaginary[j]
        return weight * finish_reduction(cube_sum)


@inline
def _add_complex_product(
    out: FloatArray, left: FloatArray, right: FloatArray, sign: float32
) -> None:
    """out += left · right elementwise, or left · conj(right) if `sign` is −1."""
    half = len(out) // 2
    out_imaginary, left_imaginary, right_imaginary = out[half:], left[half:], right[half:]
    for j in unsigned_range(half):
        out[j] += left[j] * right[j] - sign * left_imaginary[j] * right_imaginary[j]
    for j in unsigned_range(half):
        out_imaginary[j] += left_imaginary[j] * right[j] + sign * left[j] * right_imaginary[j]
