"""Features and candidates from the path rules that lead from a triple's head to its tail."""

from typing import ClassVar

import numpy as np

from factfill.array_types import FloatArray, IntArray, State
from factfill.features.columns import Features, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.features.retrieval import (
    CandidateRetriever,
    compute_budget_scale,
    select_unknown_answers,
)
from factfill.graph.adjacency import AdjacencyIndex
from factfill.graph.triples import RELATION, GraphShape, ScoredTriples, get_opposite_side
from factfill.rules.grounding import STATISTIC_NAMES
from factfill.rules.mining import extend_rules, mine_rules
from factfill.rules.rule_set import RuleSet

_CANDIDATES_PER_QUERY = 40


class PathRuleFeatures(FeatureExtractor):
    """Rules over the graph's relations."""

    name = "path_rules"
    explanation_column: ClassVar[str] = "evidence"

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        adjacency = self.get_adjacency(context)
        self.rule_set = RuleSet(state["rules"], adjacency, context.degrees.triple_counts)

    @staticmethod
    def get_adjacency(context: FeatureContext) -> AdjacencyIndex:
        return context.adjacency

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return options.is_stacked

    @classmethod
    def fit_state(cls, context: FeatureContext, options: FitOptions) -> State:
        graph = context.graph
        rules = mine_rules(
            cls.get_adjacency(context),
            graph.triples,
            graph.shape.relation_count,
            options.threads,
            options.max_rules,
        )
        return {"rules": rules}

    @classmethod
    def update_state(
        cls, state: State, old_shape: GraphShape, context: FeatureContext, options: FitOptions
    ) -> State:
        """Keep the rules of the old relations, and mine those of the new ones."""
        graph, old_count = context.graph, old_shape.relation_count
        if graph.shape.relation_count == old_count:
            return state
        adjacency = cls.get_adjacency(context)
        return {"rules": extend_rules(state["rules"], old_count, graph, adjacency, options.threads)}

    def compute_features(self, triples: IntArray) -> Features:
        return convert_rule_statistics(self.rule_set.ground_triples(triples).statistics)

    def create_retriever(self, side: int, queries: IntArray) -> CandidateRetriever:
        return _RuleRetriever(self.rule_set, side, queries)

    def propose_triples(self) -> ScoredTriples:
        return self.rule_set.propose_triples(compute_budget_scale(len(self.context.graph.triples)))


class TextPathRuleFeatures(PathRuleFeatures):
    """Rules with at least one step along a text edge, such as "reads like"."""

    name = "text_path_rules"
    uses_text = True
    explanation_column = "text_evidence"

    @staticmethod
    def get_adjacency(context: FeatureContext) -> AdjacencyIndex:
        return context.text_adjacency

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return options.use_text_rules and context.text_index is not None


class _RuleRetriever(CandidateRetriever):
    def __init__(self, rule_set: RuleSet, side: int, queries: IntArray) -> None:
        self._grounder = rule_set.create_grounder()
        self._anchors = queries[:, get_opposite_side(side)].tolist()
        self._edge_types = rule_set.adjacency.get_edge_types(queries[:, RELATION], side).tolist()

    def retrieve_candidates(self, query_index: int, scores: FloatArray) -> list[IntArray]:
        entities, priorities = self._grounder.find_answers(
            self._anchors[query_index], self._edge_types[query_index]
        )
        return [select_unknown_answers(scores, entities, priorities, _CANDIDATES_PER_QUERY)]

    def get_statistics(self, entities: IntArray) -> FloatArray:
        return self._grounder.get_statistics(entities)

    def convert_statistics(self, statistics: FloatArray, entities: IntArray) -> Features:
        return convert_rule_statistics(statistics)


def convert_rule_statistics(statistics: FloatArray) -> Features:
    """Turn `Groundings.statistics` into features."""
    logs = zip(STATISTIC_NAMES, np.log(statistics.T + np.float32(1e-3)), strict=True)
    return build_features(
        **{f"log_{name}": values for name, values in logs},
        max_confidence=statistics[:, STATISTIC_NAMES.index("max_confidence")],
    )
