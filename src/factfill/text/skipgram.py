"""Skip-gram with negative sampling (Mikolov et al. 2013), trained on lock-free threads."""

import math
from pathlib import Path

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.graph.vocabulary import UNKNOWN_INDEX
from factfill.runtime.jit import kernel
from factfill.runtime.threads import ThreadPool
from factfill.runtime.vector_ops import ONE, ZERO, add_scaled, dot, fill_zeros
from factfill.text.node_sequence import WINDOW_RADIUS, NodeSequence

TRAINING_NODE_BUDGET = 12_000_000  # over all epochs, unless one epoch is longer
MAX_EPOCHS = 30
MIN_NODE_FREQUENCY = 5  # applies to nodes whose vectors are not requested
PASSAGE_END = -1

_NEGATIVE_COUNT = 5
_INITIAL_LEARNING_RATE = 0.025
_FINAL_LEARNING_RATE = 0.0001
_SUBSAMPLING_THRESHOLD = 1e-3
"""Nodes whose relative frequency exceeds approximately this are subsampled."""
_NOISE_EXPONENT = 0.75
"""Negatives are sampled in proportion to this power of their frequency."""
_NOISE_SLOTS_PER_NODE = 16
_NODE_BATCH_SIZE = 1 << 14


class SkipGramTrainer:
    """Spools node sequences to `spool_path`, then trains on that file."""

    def __init__(self, spool_path: Path) -> None:
        self._spool_path = spool_path
        self._frequencies = np.zeros(0, np.int64)

    def add_sequence(self, sequence: NodeSequence, node_count: int) -> None:
        """Append `sequence`, whose nodes are all below `node_count`, to the spool file."""
        # Repeat an entity throughout its document, so that every word's window contains it.
        nodes, passages, subjects = sequence
        indices = np.flatnonzero(subjects != UNKNOWN_INDEX)
        positions = indices - np.searchsorted(passages, passages[indices])
        indices = indices[positions % WINDOW_RADIUS == 0]
        indices = indices[nodes[indices] != subjects[indices]]
        nodes = np.insert(nodes, indices, subjects[indices])
        passages = np.insert(passages, indices, passages[indices])

        self._frequencies = np.pad(self._frequencies, (0, node_count - len(self._frequencies)))
        self._frequencies += np.bincount(nodes, minlength=node_count)
        passage_ends = np.flatnonzero(np.diff(passages, append=-1)) + 1
        with self._spool_path.open("ab") as spool:
            spool.write(np.insert(nodes.astype(np.int32), passage_ends, PASSAGE_END))

    def train_vectors(
        self, requested_nodes: IntArray, dim: int, seed: int, threads: int
    ) -> FloatArray:
        """Return the vectors of `requested_nodes`. A smaller corpus gets more epochs."""
        if len(requested_nodes) == 0:
            return np.zeros((0, dim), np.float32)
        frequent_nodes = np.flatnonzero(self._frequencies >= MIN_NODE_FREQUENCY)
        trained_nodes = np.union1d(requested_nodes, frequent_nodes)
        frequencies = self._frequencies[trained_nodes]
        # Both arrays are indexed by node; `PASSAGE_END` (-1) indexes the extra last element.
        node_rows = np.full(len(self._frequencies) + 1, PASSAGE_END)
        node_rows[trained_nodes] = np.arange(len(trained_nodes))
        keep_probabilities = np.zeros(len(self._frequencies) + 1)
        keep_probabilities[trained_nodes] = _compute_keep_probabilities(frequencies)
        keep_probabilities[PASSAGE_END] = 1
        noise_table = _build_noise_table(frequencies)
        shape = len(frequencies), dim
        input_vectors = (np.random.default_rng(seed).random(shape, np.float32) - 0.5) * 2 / dim
        output_vectors = np.zeros_like(input_vectors)
        batch_bytes = 4 * _NODE_BATCH_SIZE
        batch_count = math.ceil(self._spool_path.stat().st_size / batch_bytes)
        epoch_count = min(max(TRAINING_NODE_BUDGET // int(self._frequencies.sum()), 1), MAX_EPOCHS)
        step_count = batch_count * epoch_count

        def run_step(step: int) -> None:
            rng = np.random.default_rng([seed, step + 1])
            offset = step % batch_count * batch_bytes
            nodes = np.fromfile(self._spool_path, np.int32, _NODE_BATCH_SIZE, offset=offset)
            rows = node_rows[nodes[rng.random(len(nodes)) < keep_probabilities[nodes]]]
            radii = rng.integers(1, WINDOW_RADIUS + 1, len(rows))
            targets = np.column_stack([rows, rng.choice(noise_table, (len(rows), _NEGATIVE_COUNT))])
            learning_rate = np.float32(
                np.interp(step, [0, step_count], [_INITIAL_LEARNING_RATE, _FINAL_LEARNING_RATE])
            )
            input_update = np.empty(dim, np.float32)
            train_batch(input_vectors, output_vectors, targets, radii, learning_rate, input_update)

        with ThreadPool(threads) as pool:
            pool.map(run_step, range(step_count))
        return np.asarray(input_vectors[node_rows[requested_nodes]])


def _compute_keep_probabilities(frequencies: IntArray) -> FloatArray:
    ratios = _SUBSAMPLING_THRESHOLD * frequencies.sum() / frequencies
    return np.asarray(np.sqrt(ratios) + ratios)


def _build_noise_table(frequencies: IntArray) -> IntArray:
    bounds = np.cumsum(frequencies**_NOISE_EXPONENT)
    points = np.linspace(0, bounds[-1], _NOISE_SLOTS_PER_NODE * len(frequencies), endpoint=False)
    return np.searchsorted(bounds, points, side="right").astype(np.int32)


@kernel
def train_batch(
    input_vectors: FloatArray,
    output_vectors: FloatArray,
    targets: IntArray,
    radii: IntArray,
    learning_rate: np.float32,
    input_update: FloatArray,
) -> None:
    """Train each word within `radii` of a center to distinguish the center word from negatives.

    `targets` has one row per position: the center word, then its negatives. A whole window shares
    them, so they stay in the CPU cache. `input_update` is a scratch vector.
    """
    for center in range(len(targets)):
        word = targets[center, 0]
        if word == PASSAGE_END:
            continue
        first = last = center
        while first > max(center - radii[center], 0) and targets[first - 1, 0] != PASSAGE_END:
            first -= 1
        while (
            last < min(center + radii[center], len(targets) - 1)
            and targets[last + 1, 0] != PASSAGE_END
        ):
            last += 1
        for neighbor in range(first, last + 1):
            if neighbor == center:
                continue
            input_vector = input_vectors[targets[neighbor, 0]]
            fill_zeros(input_update)
            for k, target in enumerate(targets[center]):
                if k and target == word:
                    continue
                output_vector = output_vectors[target]
                label = ZERO if k else ONE
                probability = ONE / (ONE + math.exp(-dot(input_vector, output_vector)))
                step = learning_rate * (label - probability)
                add_scaled(input_update, step, output_vector)
                add_scaled(output_vector, step, input_vector)
            add_scaled(input_vector, ONE, input_update)
