"""Reference implementations of each model's score, in float64 and independent of the library."""

from functools import partial

import numpy as np

NORM_FORMULAS = {
    "l1": lambda residual: np.abs(residual).sum(),
    "l2": np.linalg.norm,
    "squared": lambda residual: residual @ residual,
}


def _compute_transh_residual(head, row, tail):
    translation, normal = np.split(row, 2)
    return (head - normal @ head * normal) + translation - (tail - normal @ tail * normal)


def _compute_transr_residual(head, row, tail):
    dim = len(head)
    matrix = row[dim:].reshape(dim, dim).T
    return head @ matrix + row[:dim] - tail @ matrix


def _compute_se_residual(head, row, tail):
    head_matrix, tail_matrix = row.reshape(2, len(head), -1)
    return head_matrix @ head - tail_matrix @ tail


def _score_network(head, row, tail, has_tensor):
    dim = len(head)
    unit_count = len(row) // (2 + 2 * dim + has_tensor * dim * dim)
    offsets = unit_count * np.cumsum([1, 1, dim, dim])
    output_weights, biases, head_weights, tail_weights, tensor = np.split(row, offsets)
    hidden = head_weights.reshape(-1, dim) @ head + tail_weights.reshape(-1, dim) @ tail + biases
    if has_tensor:
        hidden += head @ tensor.reshape(unit_count, dim, dim) @ tail
    return output_weights @ np.tanh(hidden)


def _score_complex(head, row, tail):
    return (to_complex(head) * to_complex(row) * to_complex(tail).conj()).sum().real


def to_complex(row):
    real, imaginary = np.split(row, 2)
    return real + 1j * imaginary


# Each formula takes the head vector, the relation row and the tail vector.
RESIDUAL_FORMULAS = {
    **dict.fromkeys(["transe", "transm", "pbe", "jrme", "teke-e"], lambda h, r, t: h + r - t),
    **dict.fromkeys(["transh", "teke-h"], _compute_transh_residual),
    **dict.fromkeys(["transr", "teke-r"], _compute_transr_residual),
    "unstructured": lambda h, r, t: h - t,
    "se": _compute_se_residual,
}
SCORE_FORMULAS = {
    "slm": partial(_score_network, has_tensor=False),
    "ntn": partial(_score_network, has_tensor=True),
    "rescal": lambda h, r, t: h @ r.reshape(len(h), -1) @ t,
    "complex": _score_complex,
}


def compute_pair_context(contexts, h, t):
    """Σ min(y_hk, y_tk) x_k / Σ min(y_hk, y_tk) over n(h) ∩ n(t), or zero."""
    head_counts = dict(zip(contexts.nodes[h], contexts.counts[h], strict=True))
    tail_counts = dict(zip(contexts.nodes[t], contexts.counts[t], strict=True))
    shared_nodes = [node for node in head_counts if node >= 0 and node in tail_counts]
    weights = np.array([min(head_counts[node], tail_counts[node]) for node in shared_nodes])
    return weights @ contexts.vectors[shared_nodes] / (weights.sum() or 1)


class ReferenceModel:
    """A float64 copy of a model's parameters, in `tables`, and the scores that they give."""

    def __init__(self, model, init_context):
        self.name = model.name
        self.init_context = init_context
        self.is_teke = self.name.startswith("teke")
        fields = ("entities", "relations", "words", "entity_map", "pair_map")
        self.tables = {
            field: getattr(model, field).astype(float) for field in fields if hasattr(model, field)
        }
        if self.is_teke:  # The model stores ĥ = n(h) A + h, but the formula takes h.
            self.context_vectors = init_context.contexts.compute_pointwise_embeddings()
            self.tables["entities"] -= self.context_vectors @ self.tables["entity_map"]

    def score_tail(self, h, r, t):
        """The score that ranks tails. `r` is a row of the relation table."""
        tables = self.tables
        head, row, tail = tables["entities"][h], tables["relations"][r], tables["entities"][t]
        if self.name in SCORE_FORMULAS:
            return SCORE_FORMULAS[self.name](head, row, tail)
        if self.is_teke:
            head = head + self.context_vectors[h] @ tables["entity_map"]
            tail = tail + self.context_vectors[t] @ tables["entity_map"]
            pair_context = compute_pair_context(self.init_context.contexts, h, t)
            row = row.copy()
            row[: len(head)] += pair_context @ tables["pair_map"]
        residual = RESIDUAL_FORMULAS[self.name](head, row, tail)
        distance = NORM_FORMULAS[self.init_context.hyperparameters.norm](residual)
        return -distance * (self._compute_transm_weight(r) if self.name == "transm" else 1)

    def score_head(self, h, r, t):
        """The score that ranks heads. ComplEx uses the reciprocal relation."""
        if self.name == "complex":
            return self.score_tail(t, r + self.init_context.shape.relation_count, h)
        return self.score_tail(h, r, t)

    def score_triple(self, h, r, t):
        return (self.score_tail(h, r, t) + self.score_head(h, r, t)) / 2

    def score_mention(self, r, words):
        return self.tables["words"][words].sum(axis=0) @ self.tables["relations"][r]

    def _compute_transm_weight(self, r):
        triples = self.init_context.triples
        heads, _, tails = triples[triples[:, 1] == r].T
        return 1 / np.log(len(heads) / len(set(tails)) + len(tails) / len(set(heads)))


def compute_numerical_gradient(compute_loss, values, step=1e-6):
    """The central-difference gradient of `compute_loss()` in the float64 array `values`."""
    gradient = np.zeros_like(values)
    for index in np.ndindex(values.shape):
        original = values[index]
        values[index] = original + step
        upper_loss = compute_loss()
        values[index] = original - step
        gradient[index] = (upper_loss - compute_loss()) / (2 * step)
        values[index] = original
    return gradient


def compute_margin_loss(scores, margin, confidence=None):
    """`scores` has the positive triple's score, then those of its negatives."""
    return (confidence or 1) * sum(max(0, margin + score - scores[0]) for score in scores[1:])


def compute_belief_loss(factors, confidence=None):
    """PBE's equation 4 or 5. Each factor is a list of logits, the positive triple's first."""
    log_factors = [
        _compute_log_sigmoid(positive) + sum(_compute_log_sigmoid(-logit) for logit in negatives)
        for positive, *negatives in factors
    ]
    log_belief = sum(log_factors) / 3
    return -log_belief if confidence is None else (log_belief - np.log(confidence)) ** 2 / 2


def _compute_log_sigmoid(logit):
    return -np.logaddexp(0, -logit)
