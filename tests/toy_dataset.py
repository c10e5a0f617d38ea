"""A graph with every relation cardinality, and models whose integer weights produce ties."""

from functools import cache

import numpy as np

from factfill.embeddings.models.base import ModelInitContext
from factfill.embeddings.models.pbe import PBE
from factfill.embeddings.models.transe import TransE
from factfill.graph.building import build_split
from factfill.io.loading import read_triples


class ToyDataset:
    """`train`, `valid` and `test` are lists of id tuples. The last two include unseen ids."""

    def __init__(self):
        rng = np.random.default_rng(1)
        pairs_by_relation = {
            "one_to_one": [(i, 29 - i) for i in range(30)],
            "fan_out": [(i % 4, i) for i in range(30)],
            "fan_in": [(i, i % 5) for i in range(30)],
            "many_to_many": [divmod(int(key), 12) for key in rng.permutation(144)[:80]],
        }
        facts = [(f"e{h}", r, f"e{t}") for r, pairs in pairs_by_relation.items() for h, t in pairs]
        facts = [facts[i] for i in rng.permutation(len(facts))]
        self.confidence = {fact: round(rng.uniform(0.1, 1), 2) for fact in facts}
        self.train = facts[60:]
        self.valid = [*facts[30:60], ("valid_only", "one_to_one", "e1")]
        self.test = [
            *facts[:30],
            ("unknown_entity", "one_to_one", "e1"),
            ("e1", "many_to_many", "valid_only"),
            ("e1", "unknown_relation", "e2"),
        ]
        self.split = build_split(
            self.make_rows(self.train), validation_rows=self.make_rows(self.valid)
        )
        self.graph = self.split.graph
        self.entities = self.graph.entity_table["id"].to_list()
        self.relations = self.graph.relations.ids.to_list()
        self.vectors = {
            name: rng.integers(-1, 2, 4).astype(np.float32)
            for name in self.entities + self.relations
        }
        self.transe = self._make_model(TransE, rng)
        self.pbe = self._make_model(PBE, rng)

    def make_rows(self, facts):
        return read_triples([(*fact, self.confidence.get(fact, 0.5)) for fact in facts])

    def is_covered(self, fact):
        return all(name in self.vectors for name in fact)

    def score_fact(self, h, r, t):
        return -float(np.abs(self.vectors[h] + self.vectors[r] - self.vectors[t]).sum())

    def _make_model(self, model_class, rng):
        shape = self.graph.shape
        hyperparameters = model_class.get_defaults(shape).apply_overrides({"dim": 4, "norm": "l1"})
        init_context = ModelInitContext(shape, self.graph.triples, hyperparameters, rng)
        return model_class.from_init_context(init_context)._replace(
            entities=np.array([self.vectors[name] for name in self.entities]),
            relations=np.array([self.vectors[name] for name in self.relations]),
        )


@cache
def get_toy_dataset():
    return ToyDataset()
