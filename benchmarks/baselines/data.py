"""The encoded data set, and the evaluation that is applied to every system's weights."""

from pathlib import Path

import numpy as np
from common import SPLIT_NAMES, read_splits

from factfill.embeddings.hyperparameters import Hyperparameters
from factfill.embeddings.models import MODELS
from factfill.embeddings.models.base import EmbeddingModel, ModelInitContext
from factfill.graph.building import build_split
from factfill.graph.indexes import AnswerIndex
from factfill.graph.triples import HEAD, TAIL, to_triple_array
from factfill.io.loading import read_triples
from factfill.scoring.ranks import compute_ranks


class Dataset:
    """`triples` has each split's triples whose ids all occur in training, shuffled."""

    def __init__(self, directory: Path, threads: int) -> None:
        self.threads = threads
        self.frames = dict(zip(SPLIT_NAMES, map(read_triples, read_splits(directory)), strict=True))
        graph = build_split(self.frames["train"], validation_rows=self.frames["valid"]).graph
        self.shape = graph.shape
        self.triples = {}
        for split, frame in self.frames.items():
            triples = to_triple_array(graph.encode_rows(frame))
            shuffled = np.random.default_rng(0).permutation(triples)
            self.triples[split] = self.shape.filter_covered(shuffled)
        known_triples = np.concatenate(list(self.triples.values()))
        self._known_answers = [AnswerIndex(known_triples, side) for side in (HEAD, TAIL)]

    def save_arrays(self, file: Path) -> None:
        sizes = self.shape.entity_count, self.shape.relation_count
        np.savez(file, **self.triples, sizes=sizes)

    def build_model(self, name: str, weights: dict) -> EmbeddingModel:
        """Return factfill's model `name` with these `weights`, and the L1 norm if it has one."""
        hyperparameters = Hyperparameters(dim=weights["entities"].shape[1], norm="l1")
        rng = np.random.default_rng(0)
        init_context = ModelInitContext(self.shape, self.triples["train"], hyperparameters, rng)
        return MODELS[name](**MODELS[name].initialize_parameters(init_context) | weights)

    def compute_reciprocal_ranks(self, model: EmbeddingModel, split: str) -> np.ndarray:
        """Return each triple's mean over both sides, filtered by all three splits."""
        ranks_by_side = [
            compute_ranks(model, self.triples[split], known, self.threads)
            for known in self._known_answers
        ]
        return np.mean([1 / ranks.filtered for ranks in ranks_by_side], axis=0)

    def compute_mrr(self, model: EmbeddingModel, split: str) -> float:
        """A triple with an id that does not occur in training counts as 0."""
        return float(self.compute_reciprocal_ranks(model, split).sum() / len(self.frames[split]))
