"""The fitted extractors of one model."""

from collections.abc import Iterable, Sequence

from factfill.array_types import IntArray, State
from factfill.features.columns import Features, qualify_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor, FeatureSource
from factfill.features.registry import EXTRACTORS
from factfill.graph.triples import ScoredTriples


class FeatureSet:
    """The extractors named in `states`, each constructed on `context` when it is first used."""

    def __init__(self, context: FeatureContext, states: dict[str, State]) -> None:
        self.context = context
        self.states = states
        self._extractors: dict[str, FeatureExtractor] = {}

    @classmethod
    def fit(cls, context: FeatureContext, names: Sequence[str], options: FitOptions) -> FeatureSet:
        """Fit the registered extractors with these `names` on `context`."""
        return cls(context, {name: EXTRACTORS[name].fit_state(context, options) for name in names})

    def update(self, context: FeatureContext, options: FitOptions) -> FeatureSet:
        """Adapt the same extractors to `context`, whose graph extends the present one."""
        old_shape = self.context.graph.shape
        states = {
            name: EXTRACTORS[name].update_state(state, old_shape, context, options)
            for name, state in self.states.items()
        }
        return FeatureSet(context, states)

    def __contains__(self, extractor_class: type[FeatureExtractor]) -> bool:
        return extractor_class.name in self.states

    @property
    def extractors(self) -> list[FeatureExtractor]:
        return self.get_extractors(FeatureExtractor)

    def get_extractors[Extractor: FeatureExtractor](self, base: type[Extractor]) -> list[Extractor]:
        """Return the extractors of class `base` or a subclass, constructing no others."""
        selected = []
        for name, state in self.states.items():
            if issubclass(extractor_class := EXTRACTORS[name], base):
                if not isinstance(extractor := self._extractors.get(name), base):
                    extractor = self._extractors[name] = extractor_class(self.context, state)
                selected.append(extractor)
        return selected

    def propose_triples(self) -> list[ScoredTriples]:
        proposals = (extractor.propose_triples() for extractor in self.extractors)
        return [triples for triples in proposals if triples is not None]


def extract_features(extractors: Iterable[FeatureSource], triples: IntArray) -> Features:
    """Return the features of `triples` from all `extractors`, under their qualified names."""
    features: Features = {}
    for extractor in extractors:
        columns = extractor.compute_features(triples)
        features |= qualify_features(extractor.name, columns, extractor.uses_text)
    return features
