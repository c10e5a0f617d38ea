"""One gradient step for each positive triple, in a kernel that threads run without locks."""

from typing import NamedTuple

import numpy as np

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.models.base import SCRATCH_ROW_COUNT, EmbeddingModel, Gradients
from factfill.embeddings.models.mention import MentionModel
from factfill.embeddings.training.losses import MASKED_SCORE, Loss, ScoreBuffer
from factfill.embeddings.training.negative_sampling import NO_TRIPLE
from factfill.embeddings.training.optimizers import RowOptimizer, TableOptimizers
from factfill.graph.triples import HEAD, RELATION, TAIL
from factfill.runtime.jit import inline, kernel
from factfill.runtime.simd import prefetch
from factfill.runtime.vector_ops import allocate_aligned_zeros, fill_zeros, float32, prefetch_row

_MIN_SCORE_GRADIENT = float32(1e-4)
"""A triple whose score has a smaller gradient is not backpropagated."""
_PREFETCH_DISTANCE = 6
"""The minimum, in triples."""


class MentionInputs(NamedTuple):
    """The mentions of each triple and the words of each mention, as two ragged arrays."""

    mention_offsets: IntArray
    word_offsets: IntArray
    words: IntArray
    optimizer: RowOptimizer
    """Of the word table."""
    relation_negative_count: int
    """The number of negatives in a group that replace the relation."""
    epoch: int
    """A triple with n mentions uses mention `epoch` mod n."""


class SgdWorkspace(NamedTuple):
    """One thread's scratch buffers."""

    scratch: FloatArray
    triples: ScoreBuffer
    mentions: ScoreBuffer
    active: IntArray
    """The indices in a group of the triples to backpropagate."""
    positive_gradients: Gradients
    """For the rows of the positive, which its negatives share."""
    negative_gradients: Gradients
    """For a row that only one negative has."""
    mention_vector: FloatArray
    d_word: FloatArray

    @classmethod
    def allocate(cls, model: EmbeddingModel, group_size: int) -> SgdWorkspace:
        """Allocate buffers for groups of one positive and `group_size` − 1 negatives."""
        zeros = allocate_aligned_zeros
        relation_width = model.relations.shape[1]
        return cls(
            scratch=zeros(group_size, SCRATCH_ROW_COUNT, model.dim),
            triples=ScoreBuffer(zeros(group_size), zeros(group_size)),
            mentions=ScoreBuffer(zeros(group_size), zeros(group_size)),
            active=zeros(group_size).view(np.int32),
            positive_gradients=Gradients(zeros(model.dim), zeros(relation_width), zeros(model.dim)),
            negative_gradients=Gradients(zeros(model.dim), zeros(relation_width), zeros(model.dim)),
            mention_vector=zeros(model.dim),
            d_word=zeros(model.dim),
        )


@kernel
def train_on_groups(
    model: MentionModel,
    loss: Loss,
    optimizers: TableOptimizers,
    groups: IntArray,
    triple_indices: IntArray,
    confidence: FloatArray,
    mentions: MentionInputs | None,
    workspace: SgdWorkspace,
) -> float:
    """Take one step for each group (a positive and its negatives), and return the summed loss.

    `triple_indices` maps each group to its index in `confidence` and `mentions`. If `mentions` is
    None, the branches that need a `MentionModel` are compiled away and any model is accepted.
    """
    total_loss = 0.0
    positive = workspace.positive_gradients
    negative = workspace.negative_gradients
    scores, d_scores = workspace.triples
    lookahead = -(-_PREFETCH_DISTANCE // groups.shape[1])
    accumulators = optimizers.entities.accumulators
    for i in range(len(groups)):
        upcoming_index = min(i + lookahead, len(groups) - 1)
        group = groups[i]
        upcoming = groups[upcoming_index]
        prefetch(confidence, triple_indices[upcoming_index])
        model.prefetch_entity(upcoming[0, HEAD])
        for s in range(len(group)):
            model.prefetch_entity(_get_corrupted_entity(upcoming, s))
            h, r, t = group[s, HEAD], group[s, RELATION], group[s, TAIL]
            scores[s] = (
                MASKED_SCORE if h == NO_TRIPLE else model.score(h, r, t, workspace.scratch[s])
            )
        mention_score_count = 0
        if mentions is not None:
            start, end = _find_word_span(mentions, triple_indices[i])
            words = mentions.words[start:end]
            mention_score_count = 1 + mentions.relation_negative_count if len(words) else 0
            model.embed_mention(words, workspace.mention_vector)
        mention_buffer = ScoreBuffer(
            workspace.mentions.scores[:mention_score_count],
            workspace.mentions.gradients[:mention_score_count],
        )
        if mentions is not None:
            for s in range(mention_score_count):
                mention_buffer.scores[s] = (
                    MASKED_SCORE
                    if group[s, HEAD] == NO_TRIPLE
                    else model.score_mention(group[s, RELATION], workspace.mention_vector)
                )
        total_loss += float(
            loss.compute_loss(workspace.triples, mention_buffer, confidence[triple_indices[i]])
        )
        if d_scores[0] == 0:
            continue

        head, relation, tail = group[0, HEAD], group[0, RELATION], group[0, TAIL]
        active_count = _select_active_triples(group, mention_score_count, workspace)
        prefetched_count = 0
        if len(accumulators):
            prefetch_row(accumulators, head)
        for k in range(active_count):
            prefetch_end = min(k + _PREFETCH_DISTANCE, active_count)
            while len(accumulators) and prefetched_count < prefetch_end:
                entity = _get_corrupted_entity(group, workspace.active[prefetched_count])
                prefetch_row(accumulators, entity)
                prefetched_count += 1
            s = workspace.active[k]
            h, r, t = group[s, HEAD], group[s, RELATION], group[s, TAIL]
            gradients = Gradients(
                positive.head if h == head else negative.head,
                positive.relation if r == relation else negative.relation,
                positive.tail if t == tail else negative.tail,
            )
            model.accumulate_gradient(h, r, t, workspace.scratch[s], d_scores[s], gradients)
            if mentions is not None:  # noqa: SIM102 (Numba prunes only a lone test for None)
                if s < mention_score_count:
                    model.accumulate_mention_gradient(
                        r,
                        workspace.mention_vector,
                        mention_buffer.gradients[s],
                        gradients.relation,
                        workspace.d_word,
                    )
            is_corrupted = (h != head, r != relation, t != tail)
            _apply_gradients(model, optimizers, group[s], negative, is_corrupted)
        _apply_gradients(model, optimizers, group[0], positive, (True, True, True))
        if mentions is not None:
            for word in words:
                mentions.optimizer.update_row(word, workspace.d_word)
            fill_zeros(workspace.d_word)
    return total_loss


@inline
def _select_active_triples(
    group: IntArray, mention_score_count: int, workspace: SgdWorkspace
) -> int:
    """Fill `workspace.active`, and return its length."""
    active_count = 0
    d_scores = workspace.triples.gradients
    for s in range(len(group)):
        workspace.active[active_count] = s
        has_gradient = (s < mention_score_count) | (abs(d_scores[s]) >= _MIN_SCORE_GRADIENT)
        active_count += int(has_gradient & (group[s, HEAD] != NO_TRIPLE))
    return active_count


@inline
def _get_corrupted_entity(group: IntArray, s: int) -> int:
    """The head if negative `s` replaced it, else the tail. Branchless: the side is random."""
    return int(group[s, TAIL * int(group[s, HEAD] == group[0, HEAD])])


@inline
def _find_word_span(mentions: MentionInputs, triple_index: int) -> tuple[int, int]:
    """The start and end in `mentions.words` of the triple's mention for this epoch."""
    first_mention = mentions.mention_offsets[triple_index]
    mention_count = mentions.mention_offsets[triple_index + 1] - first_mention
    if mention_count == 0:
        return 0, 0
    mention = first_mention + mentions.epoch % mention_count
    return mentions.word_offsets[mention], mentions.word_offsets[mention + 1]


@inline
def _apply_gradients(
    model: EmbeddingModel,
    optimizers: TableOptimizers,
    triple: IntArray,
    gradients: Gradients,
    slot_mask: tuple[bool, bool, bool],
) -> None:
    """Update the rows of `triple` that `slot_mask` selects, and zero their gradients."""
    for side, gradient in ((HEAD, gradients.head), (TAIL, gradients.tail)):
        if slot_mask[side]:
            optimizers.entities.update_row(triple[side], gradient)
            model.apply_entity_constraint(triple[side], gradient)
            fill_zeros(gradient)
    if slot_mask[RELATION]:
        optimizers.relations.update_row(triple[RELATION], gradients.relation)
        model.apply_relation_constraint(triple[RELATION])
        fill_zeros(gradients.relation)
