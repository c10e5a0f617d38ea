"""A classifier that predicts a relation from the text of a mention that is given with a query."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax

from factfill.array_types import FloatArray, IntArray, State
from factfill.graph.triples import RELATION, TripleTable
from factfill.text.mention_encoding import collect_mentions
from factfill.text.tokenization import tokenize

_MAX_EXAMPLE_COUNT = 500_000
_EPOCH_COUNT = 3
_LEARNING_RATE = 0.3
_MAX_BATCH_SIZE = 512
_MIN_STEP_COUNT = 30
"""Small training sets use smaller batches, so that they get this many gradient steps."""
_INITIAL_ACCUMULATOR = 0.1
"""Adagrad's initial sum of squared gradients, which damps the first steps."""


@dataclass(frozen=True, eq=False)
class MentionRelationClassifier:
    """A softmax regression from the unigrams and bigrams of a mention to its relation.

    The log relation frequencies are a fixed bias during training, so the weights exclude the
    prior. An n-gram has a weight only for the relations that it occurred with.
    """

    ngrams: pl.Series
    """The sorted vocabulary: n-grams that occur in at least two training mentions."""
    weights: sparse.csr_array
    """[ngrams, relations]."""

    @classmethod
    def fit(
        cls, positives: TripleTable, corpus_mentions: pl.DataFrame | None, relation_count: int
    ) -> Self:
        """Train on the mentions of `positives`, and the `corpus_mentions` of their pairs."""
        examples = collect_mentions(positives, corpus_mentions)
        order = np.random.default_rng(0).permutation(len(examples))
        examples = examples[order[:_MAX_EXAMPLE_COUNT]]
        labels = positives.triples[examples["position"].to_numpy(), RELATION]
        occurrences = _extract_ngrams(examples["mention"])
        ngrams = occurrences.filter(pl.col("ngram").is_duplicated())["ngram"].unique().sort()
        features = _build_feature_matrix(occurrences, ngrams, len(examples))
        return cls(ngrams, _fit_softmax_regression(features, labels, relation_count))

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Restore a classifier from the result of `get_state`."""
        ngrams = state["ngrams"]["ngram"]
        csr_arrays = state["weight_data"], state["weight_indices"], state["weight_indptr"]
        return cls(ngrams, sparse.csr_array(csr_arrays, (len(ngrams), state["relation_count"])))

    def get_state(self) -> State:
        """Return the values to store. The keys are part of the model directory format."""
        return {
            "relation_count": self.relation_count,
            "ngrams": self.ngrams.to_frame("ngram"),
            "weight_indptr": self.weights.indptr,
            "weight_indices": self.weights.indices,
            "weight_data": self.weights.data,
        }

    @property
    def relation_count(self) -> int:
        """The number of classes."""
        return int(self.weights.shape[1])

    @property
    def is_empty(self) -> bool:
        """Whether the vocabulary is empty, in which case all logits are 0."""
        return self.ngrams.is_empty()

    def resize(self, relation_count: int) -> Self:
        """Return a copy for `relation_count` relations. The appended ones have logit 0."""
        return self.from_state(self.get_state() | {"relation_count": relation_count})

    def predict_logits(self, mentions: pl.Series) -> FloatArray:
        """Return float32 logits [mentions, relations], to add to the relation log-probabilities.

        A row is 0 if its mention is null or has no n-gram in the vocabulary.
        """
        features = _build_feature_matrix(_extract_ngrams(mentions), self.ngrams, len(mentions))
        return np.asarray((features @ self.weights).toarray())


def _extract_ngrams(mentions: pl.Series) -> pl.DataFrame:
    """Return the distinct (mention `index`, `ngram`) rows. Bigrams mark boundaries with ^ and $."""
    words = tokenize(mentions).to_frame("word").with_row_index().explode("word").drop_nulls()
    index, word = pl.col("index"), pl.col("word")
    previous_word = pl.when(index == index.shift(1)).then(word.shift(1)).otherwise(pl.lit("^"))
    unigrams = words.select(index, ngram=word)
    bigrams = words.select(index, ngram=previous_word + " " + word)
    final_bigrams = words.filter(index.is_last_distinct()).select(index, ngram=word + " $")
    return pl.concat([unigrams, bigrams, final_bigrams]).unique()


def _build_feature_matrix(
    occurrences: pl.DataFrame, ngrams: pl.Series, mention_count: int
) -> sparse.csr_array:
    """Return the binary matrix [mention_count, ngrams] of `occurrences` from `_extract_ngrams`."""
    columns = ngrams.search_sorted(occurrences["ngram"])
    is_known = ngrams.extend_constant(None, 1).gather(columns).eq_missing(occurrences["ngram"])
    rows = occurrences["index"].filter(is_known).to_numpy()
    entries = np.ones(len(rows), np.float32), (rows, columns.filter(is_known).to_numpy())
    return sparse.csr_array(entries, (mention_count, len(ngrams)))


def _fit_softmax_regression(
    features: sparse.csr_array, labels: IntArray, relation_count: int
) -> sparse.csr_array:
    """Run Adagrad over shuffled examples. The low epoch count is the only regularization."""
    example_count = len(labels)
    one_hot_labels = sparse.csr_array(
        (np.ones(example_count), labels, np.arange(example_count + 1)),
        (example_count, relation_count),
    )
    weights = (features.T @ one_hot_labels).tocsr().astype(np.float32)
    weights.data[:] = 0
    # Maps (n-gram, relation) to its index in `weights.data`.
    data_indices = sparse.csr_array(
        (np.arange(weights.nnz), weights.indices, weights.indptr), weights.shape
    )
    accumulators = np.full(weights.nnz, _INITIAL_ACCUMULATOR, np.float32)
    log_prior = np.log(np.bincount(labels, minlength=relation_count) + 0.5, dtype=np.float32)
    batch_size = int(np.clip(example_count * _EPOCH_COUNT // _MIN_STEP_COUNT, 1, _MAX_BATCH_SIZE))
    for start in [*range(0, example_count, batch_size)] * _EPOCH_COUNT:
        batch = features[start : start + batch_size]
        batch_labels = labels[start : start + batch_size]
        active_ngrams = np.unique(batch.indices)
        batch = batch[:, active_ngrams]
        entries = data_indices[active_ngrams].tocoo()
        logit_gradients = softmax(batch @ weights[active_ngrams].toarray() + log_prior, axis=1)
        logit_gradients[np.arange(len(batch_labels)), batch_labels] -= 1
        gradients = (batch.T @ logit_gradients)[entries.row, entries.col]
        accumulators[entries.data] += gradients**2
        updates = _LEARNING_RATE * gradients / np.sqrt(accumulators[entries.data])
        weights.data[entries.data] -= updates
    return weights
