"""A rule table bound to an adjacency index: grounds given triples and proposes new ones."""

import numpy as np
import polars as pl

from factfill.array_types import IntArray
from factfill.graph.adjacency import PADDING, AdjacencyIndex, reverse_paths
from factfill.graph.triples import HEAD, RELATION, TAIL, ScoredTriples
from factfill.rules.counting import RuleCounter, compute_step_budget
from factfill.rules.grounding import Groundings, RuleGrounder
from factfill.rules.mining import BODY_COLUMNS
from factfill.runtime.threads import ThreadPool

_MIN_CHUNK_SIZE = 500
_CHUNKS_PER_THREAD = 8
_MIN_PROPOSAL_CONFIDENCE = 0.02
_BASE_PROPOSAL_COUNT = 20_000
_PROPOSALS_PER_TRIPLE = 2
_STEPS_PER_PROPOSAL = 5


class RuleSet:
    """Applies a rule table (see `factfill.rules.mining`) to the edges of `adjacency`.

    `relation_triple_counts` is the training triple count of each relation. Any further relations
    of `adjacency` are text edges.
    """

    def __init__(
        self, rules: pl.DataFrame, adjacency: AdjacencyIndex, relation_triple_counts: IntArray
    ) -> None:
        self.rules = rules
        self.adjacency = adjacency
        self.bodies = _get_bodies(rules)
        self.confidence = rules["confidence"].to_numpy()
        self._relation_triple_counts = relation_triple_counts

        # Rule i + len(rules) is rule i reversed: it predicts the inverse relation.
        relation_count = adjacency.relation_count
        relations = rules["relation"].to_numpy()
        edge_types = np.concatenate([relations, relations + relation_count])
        self._directed_offsets = np.searchsorted(edge_types, np.arange(2 * relation_count + 1))
        self._directed_bodies = np.concatenate(
            [self.bodies, reverse_paths(self.bodies, relation_count)]
        )
        self._directed_confidence = np.tile(self.confidence, 2).astype(np.float32)

    def create_grounder(self) -> RuleGrounder:
        """Return a grounder for head and tail queries, for use by one thread."""
        return RuleGrounder.from_rules(
            self.adjacency, self._directed_offsets, self._directed_bodies, self._directed_confidence
        )

    def ground_triples(self, triples: IntArray, threads: int = 1) -> Groundings:
        """Return the groundings of `triples`, with paths oriented from head to tail.

        The result is independent of `threads`. Threads process consecutive chunks, and queries are
        shared only within a chunk, so `triples` sorted by relation and head are fastest.
        """
        chunk_count = min(_CHUNKS_PER_THREAD * threads, len(triples) // _MIN_CHUNK_SIZE)
        if threads == 1 or chunk_count < 2:
            return self._ground_chunk(triples)
        with ThreadPool(threads) as pool:
            chunks = pool.map(self._ground_chunk, np.array_split(triples, chunk_count))
        return Groundings._make(map(np.concatenate, zip(*chunks, strict=True)))

    def propose_triples(self, budget_scale: float) -> ScoredTriples:
        """Return triples that the best rules derive and the graph lacks, with rule confidences.

        A triple repeats if several rules derive it. `budget_scale` multiplies the number of
        proposals per training triple.
        """
        counter = RuleCounter(self.adjacency)
        proposals = [ScoredTriples(np.empty((0, 3), np.int32), np.empty(0))]
        confident_rules = self.rules.filter(pl.col("confidence") >= _MIN_PROPOSAL_CONFIDENCE)
        count_per_triple = _PROPOSALS_PER_TRIPLE * budget_scale
        base_count = _BASE_PROPOSAL_COUNT // len(self._relation_triple_counts)
        for (relation,), rules in confident_rules.group_by("relation", maintain_order=True):
            triple_count = int(self._relation_triple_counts[relation])
            max_count = int(count_per_triple * triple_count) + base_count
            step_budget = max(compute_step_budget(triple_count), _STEPS_PER_PROPOSAL * max_count)
            counts = counter.count_pairs(relation, _get_bodies(rules), step_budget, max_count)
            triples = np.insert(counts.novel_pairs[:, :2], RELATION, relation, axis=1)
            confidence = rules["confidence"].to_numpy()[counts.novel_pairs[:, 2]]
            proposals.append(ScoredTriples(triples, confidence))
        return ScoredTriples.concatenate(proposals)

    def _ground_chunk(self, triples: IntArray) -> Groundings:
        """Ground each triple from whichever of its head and tail has the lower degree."""
        entities = triples[:, [HEAD, TAIL]]
        degrees = self.adjacency.offsets[1:][entities] - self.adjacency.offsets[:-1][entities]
        is_inverted = degrees[:, 1] < degrees[:, 0]
        inverse_edges = triples[:, ::-1] + np.array([0, self.adjacency.relation_count, 0])
        edges = np.where(is_inverted[:, None], inverse_edges, triples)
        groundings = self.create_grounder().ground_edges(np.ascontiguousarray(edges, np.int32))

        rule_indices, intermediates = groundings.paths[..., 0], groundings.paths[..., 1:]
        intermediates[rule_indices == PADDING] = PADDING
        rule_indices[rule_indices >= len(self.bodies)] -= len(self.bodies)
        needs_swap = is_inverted[:, None] & (intermediates[..., 1] != PADDING)
        intermediates[needs_swap] = intermediates[needs_swap][:, ::-1]
        return groundings


def _get_bodies(rules: pl.DataFrame) -> IntArray:
    return rules.select(BODY_COLUMNS).to_numpy(order="c", writable=True)
