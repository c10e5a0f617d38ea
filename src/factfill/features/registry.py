"""Every feature extractor, by stored name."""

from factfill.features.confidences import ConfidenceFeatures
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.degrees import DegreeFeatures
from factfill.features.entity_types import EntityTypeFeatures
from factfill.features.extractions import ExtractionFeatures
from factfill.features.extractor import FeatureExtractor
from factfill.features.lexical_overlap import LexicalOverlapFeatures
from factfill.features.negative_triples import NegativeTripleFeatures
from factfill.features.pagerank import PageRankFeatures, TextPageRankFeatures
from factfill.features.path_rules import PathRuleFeatures, TextPathRuleFeatures
from factfill.features.shared_attributes import SharedAttributeFeatures, SharedTermFeatures
from factfill.features.single_hop_rules import SingleHopRuleFeatures
from factfill.features.text_embeddings import TextEmbeddingFeatures

EXTRACTORS: dict[str, type[FeatureExtractor]] = {
    extractor.name: extractor
    for extractor in (
        PathRuleFeatures,
        PageRankFeatures,
        TextPathRuleFeatures,
        TextPageRankFeatures,
        DegreeFeatures,
        SingleHopRuleFeatures,
        SharedAttributeFeatures,
        SharedTermFeatures,
        LexicalOverlapFeatures,
        TextEmbeddingFeatures,
        ExtractionFeatures,
        EntityTypeFeatures,
        ConfidenceFeatures,
        NegativeTripleFeatures,
    )
}
"""The order affects the random initialization of new models, but no stored model."""


def select_extractors(context: FeatureContext, options: FitOptions) -> list[str]:
    """Return the names of the extractors that apply to `context` under `options`."""
    return [name for name, cls in EXTRACTORS.items() if cls.is_applicable(context, options)]
