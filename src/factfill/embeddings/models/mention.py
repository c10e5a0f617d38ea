"""The base class of translational models that also embed entity-pair mentions."""

from scipy import sparse

from factfill.array_types import FloatArray, IntArray, State
from factfill.embeddings.models.base import ModelInitContext, Parameters
from factfill.embeddings.models.transe import TransE
from factfill.runtime.jit import method
from factfill.runtime.vector_ops import ONE, add_scaled, dot, fill_zeros, float32


class MentionModel(TransE):
    """TransE, plus the mention score F(r, m) = r · Σ w over the distinct words w of mention m."""

    words: FloatArray
    """[words, dim]"""

    trainable_fields = (*TransE.trainable_fields, "words")
    text_input = "mentions"

    @classmethod
    def initialize_parameters(cls, init_context: ModelInitContext) -> Parameters:
        parameters = super().initialize_parameters(init_context)
        return parameters | {"words": init_context.sample_uniform(init_context.word_count)}

    def get_state(self) -> State:
        return super().get_state() | {"words": self.words}

    @method
    def embed_mention(self, word_indices: IntArray, out: FloatArray) -> None:
        """Write the sum of the word vectors to `out`."""
        fill_zeros(out)
        for i in range(len(word_indices)):
            add_scaled(out, ONE, self.words[word_indices[i]])

    @method
    def score_mention(self, r: int, mention: FloatArray) -> float32:
        """F(r, m), where `mention` is the output of `embed_mention`."""
        return dot(mention, self.relations[r])

    @method
    def accumulate_mention_gradient(
        self,
        r: int,
        mention: FloatArray,
        d_score: float32,
        d_relation: FloatArray,
        d_word: FloatArray,
    ) -> None:
        """Add `d_score` times the gradient of F. All words of the mention share `d_word`."""
        add_scaled(d_relation, d_score, mention)
        add_scaled(d_word, d_score, self.relations[r])

    def embed_mentions(self, bags: sparse.csr_array) -> FloatArray:
        vectors: FloatArray = bags @ self.words
        return vectors
