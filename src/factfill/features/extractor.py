"""The base class of feature extractors. A new one is a subclass and an entry in `registry`."""

from typing import ClassVar, Protocol

from factfill.array_types import IntArray, State
from factfill.features.columns import Features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.retrieval import CandidateRetriever
from factfill.graph.triples import GraphShape, ScoredTriples


class FeatureSource(Protocol):
    """A `FeatureExtractor`, or a cache of what one has computed."""

    @property
    def name(self) -> str: ...

    @property
    def uses_text(self) -> bool: ...

    def compute_features(self, triples: IntArray) -> Features: ...


class FeatureExtractor:
    """Computes features of triples, and may also retrieve and propose candidates.

    What is expensive to learn goes into the `state`, which is stored with the model. The
    constructor rebuilds everything else from the `context`, when the extractor is first used.
    """

    name: ClassVar[str]
    """The stored name of the extractor, and the prefix of its features' stored names."""
    uses_text: ClassVar[bool] = False
    is_fast: ClassVar[bool] = False
    """Whether it is cheap enough for the prefilter, which reads millions of candidates."""

    def __init__(self, context: FeatureContext, state: State) -> None:
        self.context = context

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        """Whether a new model should use this extractor. False if the data lacks its input."""
        return True

    @classmethod
    def fit_state(cls, context: FeatureContext, options: FitOptions) -> State:
        """Learn the state from the training graph and the text."""
        return {}

    @classmethod
    def update_state(
        cls, state: State, old_shape: GraphShape, context: FeatureContext, options: FitOptions
    ) -> State:
        """Adapt `state`, fitted on a graph of `old_shape`, to the updated graph of `context`."""
        return state

    def compute_features(self, triples: IntArray) -> Features:
        """Describe `triples`. A row must not depend on the rest of the batch, to the last bit."""
        return {}

    def create_retriever(self, side: int, queries: IntArray) -> CandidateRetriever | None:
        """Return a source of candidates for `side` of `queries`, for use by one thread."""
        return None

    def propose_triples(self) -> ScoredTriples | None:
        """Return triples that the training graph lacks, scored by a confidence from 0 to 1."""
        return None
