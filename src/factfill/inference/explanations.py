"""Rules and their example paths, in the user's ids and names."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factfill.array_types import IntArray
from factfill.features.path_rules import PathRuleFeatures
from factfill.graph.adjacency import MAX_PATH_LENGTH, PADDING
from factfill.graph.triples import HEAD, TAIL
from factfill.inference.groundings import GroundedTriples
from factfill.inference.short_ids import list_display_names
from factfill.rules.mining import BODY_COLUMNS


@dataclass(frozen=True)
class PathStep:
    """A stored fact that leads on to `entity`. It is `backwards` if that entity is its head."""

    relation: str
    backwards: bool
    entity: str
    name: str | None
    by_text: bool = False
    """Whether it is no fact, but a text edge such as "reads like"."""
    relation_name: str | None = None


@dataclass(frozen=True)
class PathExplanation:
    """A path from a fact's head to its tail, and the confidence of the rule that it follows."""

    confidence: float
    steps: list[PathStep]


class PathExplainer:
    """For each of the `grounded` triples, one example path of each of its best rules.

    A path is omitted if it has the same entities as the first one, or if it passes through the
    triple's item of `excluded_entities`.
    """

    def __init__(
        self, grounded: GroundedTriples, excluded_entities: IntArray | None = None
    ) -> None:
        self._extractor, self._triple_count = grounded.extractor, len(grounded.triples)
        paths = grounded.groundings.paths
        rules, intermediates = paths[..., 0], paths[..., 1:]
        is_shown = rules != PADDING
        is_distinct = (intermediates != intermediates[:, :1]).any(axis=2)
        is_distinct |= intermediates[..., 0] == PADDING
        is_shown[:, 1:] &= is_distinct[:, 1:]
        if excluded_entities is not None:
            is_shown &= (intermediates != excluded_entities[grounded.rows, None, None]).all(axis=2)
        self._rows, self._rules = grounded.rows[np.nonzero(is_shown)[0]], rules[is_shown]

        heads, tails = (grounded.triples[self._rows, side, None] for side in (HEAD, TAIL))
        nodes = np.hstack([heads, intermediates[is_shown], tails])
        entities, nodes = np.unique(np.where(nodes == PADDING, tails, nodes), return_inverse=True)
        self._nodes = nodes.reshape(-1, MAX_PATH_LENGTH + 1)
        """Indices into `_entities`. A short path repeats its tail."""
        self._entities = entities

    def format_paths(self) -> pl.Series:
        """Return each triple's paths as text, with the confidences of their rules, or null."""
        rule_set, graph = self._extractor.rule_set, self._extractor.context.graph
        labels = np.array(list_display_names(graph.entities, self._entities), object)
        paths = _format_bodies(self._extractor, rule_set.bodies[self._rules], labels[self._nodes])
        values, value_indices = np.unique(rule_set.confidence[self._rules], return_inverse=True)
        suffixes = [f" ({float(f'{value:.2g}')})" for value in values.tolist()]
        texts: list[str | None] = [None] * self._triple_count
        for row, path, index in zip(
            self._rows.tolist(), paths, value_indices.tolist(), strict=True
        ):
            prefix = f"{texts[row]}; " if texts[row] else ""
            texts[row] = f"{prefix}{path}{suffixes[index]}"
        return pl.Series(self._extractor.explanation_column, texts, pl.String)

    def list_paths(self) -> list[list[PathExplanation]]:
        """Return each triple's paths, step by step."""
        rule_set, graph = self._extractor.rule_set, self._extractor.context.graph
        entities = graph.entities.to_frame()[self._entities].rows()
        relations = graph.relations.to_frame().head(graph.shape.relation_count).rows()
        edges = relations + [(label, None) for label in _list_text_edges(self._extractor)]

        def build_step(edge_type: int, node: int) -> PathStep:
            is_inverse, index = divmod(edge_type, len(edges))
            (relation, relation_name), (entity, name) = edges[index], entities[node]
            by_text = index >= len(relations)
            return PathStep(relation, bool(is_inverse), entity, name, by_text, relation_name)

        paths: list[list[PathExplanation]] = [[] for _ in range(self._triple_count)]
        for row, rule, nodes in zip(self._rows, self._rules, self._nodes.tolist(), strict=True):
            body = [
                edge_type for edge_type in rule_set.bodies[rule].tolist() if edge_type != PADDING
            ]
            steps = list(map(build_step, body, nodes[1:], strict=False))
            paths[row].append(PathExplanation(float(rule_set.confidence[rule]), steps))
        return paths


def format_rules(extractor: PathRuleFeatures, rules: pl.DataFrame) -> pl.DataFrame:
    """Format some `rules` of `extractor`, each body as in "head -borders-> A <-part of- tail"."""
    bodies = rules.select(BODY_COLUMNS).to_numpy()
    nodes = np.tile(np.array(["head", "A", "B", "tail"], object), (len(rules), 1))
    nodes[:, 1:-1][bodies[:, 1:] == PADDING] = "tail"
    vocabulary = extractor.context.graph.relations
    relations = vocabulary.to_frame()[rules["relation"]]
    return rules.select(
        relations["id"].alias("relation"),
        *([relations["name"].alias("relation_name")] if vocabulary.has_names else []),
        pl.Series("path", _format_bodies(extractor, bodies, nodes), pl.String),
        "confidence",
        "support",
        "pairs",
    )


def _list_text_edges(extractor: PathRuleFeatures) -> list[str]:
    """Label the forward edge types that follow the relations."""
    text_index = extractor.context.text_index
    return list(text_index.text_edges) if text_index and extractor.uses_text else []


def _format_bodies(
    extractor: PathRuleFeatures, bodies: IntArray, nodes: NDArray[np.object_]
) -> list[str]:
    """Join the `nodes` of each of `bodies` with arrows.

    NumPy joins the strings, since one Polars call costs more than the few rows of a query do.
    """
    graph = extractor.context.graph
    labels = list_display_names(graph.relations, np.arange(graph.shape.relation_count))
    labels += _list_text_edges(extractor)

    def format_arrow(edge_type: int) -> str:
        is_inverse, index = divmod(edge_type, len(labels))
        dash = "~" if index >= graph.shape.relation_count else "-"
        line = f"{dash}{labels[index]}{dash}"
        return f" <{line} " if is_inverse else f" {line}> "

    is_step = bodies != PADDING
    edge_types, indices = np.unique(bodies[is_step], return_inverse=True)
    arrows = np.array(list(map(format_arrow, edge_types.tolist())), object)
    steps = np.full(bodies.shape, "", object)
    steps[is_step] = arrows[indices] + nodes[:, 1:][is_step]
    return list(nodes[:, 0] + steps.sum(axis=1))
