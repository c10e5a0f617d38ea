"""PBE's exact probability of a belief."""

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.embedding import Embedding
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.scoring.softmax import compute_log_partitions, compute_log_sum_exp

_MENTION_BATCH_SIZE = 4096


def compute_log_beliefs(
    embedding: Embedding,
    triples: IntArray,
    training_triples: IntArray,
    threads: int,
    mention_vectors: FloatArray | None = None,
) -> FloatArray:
    """log ∛[Pr(h|r,t) · Pr(r|h,t) · Pr(r|m) · Pr(t|h,r)], equation 1 of Fan et al. 2015.

    Args:
        training_triples: Pr(h|r,t) is normalized over their heads and h itself; likewise tails.
        mention_vectors: [n, dim], one per triple. A row of zeros omits the factor Pr(r|m).
    """
    scores = embedding.score_triples(triples)
    log_product = scores - compute_log_partitions(embedding, RELATION, triples, threads)
    for side in (HEAD, TAIL):
        candidates = np.unique(training_triples[:, side])
        log_partitions = compute_log_partitions(
            embedding, side, triples, threads, candidates=candidates
        )
        is_unseen = ~np.isin(triples[:, side], candidates)
        log_product += scores - np.where(
            is_unseen, np.logaddexp(log_partitions, scores), log_partitions
        )
    if mention_vectors is not None:
        mention_rows = np.flatnonzero(mention_vectors.any(axis=1))
        for batch in np.array_split(mention_rows, 1 + len(mention_rows) // _MENTION_BATCH_SIZE):
            logits = mention_vectors[batch] @ embedding.local_model.relations.T
            target_logits = logits[np.arange(len(batch)), triples[batch, RELATION]]
            log_product[batch] += target_logits - compute_log_sum_exp(logits)
    return log_product / 3
