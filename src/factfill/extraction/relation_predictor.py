"""What relation prediction adds to the embedding: a temperature, and the words of a mention."""

from dataclasses import dataclass

import polars as pl

from factfill.array_types import FloatArray, IntArray
from factfill.embeddings.embedding import Embedding
from factfill.extraction.mention_classifier import MentionRelationClassifier
from factfill.scoring.tiling import MentionLogits
from factfill.text.mention_encoding import MentionEncoder


@dataclass(frozen=True)
class RelationPredictor:
    inverse_temperature: float = 1.0
    """The factor on relation scores that calibrates their softmax."""
    mention_encoder: MentionEncoder | None = None
    """For an embedding with word vectors."""
    mention_classifier: MentionRelationClassifier | None = None
    """For the stacked model."""

    def embed_mentions(
        self, embedding: Embedding, queries: IntArray, mentions: pl.Series
    ) -> FloatArray | None:
        """Embed each query's mention, or its pair's in the corpus. None without word vectors."""
        if self.mention_encoder is None:
            return None
        bags = self.mention_encoder.encode_queries(queries, mentions)
        return embedding.local_model.embed_mentions(bags)

    def create_mention_logits(
        self, embedding: Embedding, queries: IntArray, mentions: pl.Series
    ) -> MentionLogits | None:
        """Return what `mentions` add to relation scores, or None if none were trained on."""
        if classifier := self.mention_classifier:
            return lambda rows: (
                classifier.predict_logits(mentions.gather(rows)) / self.inverse_temperature
            )
        if (vectors := self.embed_mentions(embedding, queries, mentions)) is None:
            return None
        return lambda rows: vectors[rows] @ embedding.local_model.relations.T
