"""Features from the terms that two entities share, and from one's name in the other's text."""

import numpy as np
import polars as pl

from factfill.array_types import BoolArray, FloatArray, IntArray, State
from factfill.features.columns import Features, FeatureSpec, build_features
from factfill.features.context import FeatureContext, FitOptions
from factfill.features.extractor import FeatureExtractor
from factfill.graph.indexes import pack_keys
from factfill.graph.triples import HEAD, TAIL, get_opposite_side
from factfill.runtime.jit import Struct, kernel
from factfill.runtime.sorted_arrays import find_sorted_keys

_OVERLAP_SPECS = (
    FeatureSpec("name_terms_in_other_name", HEAD),
    FeatureSpec("name_terms_in_other_text", HEAD),
    FeatureSpec("name_terms_in_other_name", TAIL),
    FeatureSpec("name_terms_in_other_text", TAIL),
    FeatureSpec("term_cosine"),
)
_MATCH_COLUMNS = (
    "position",
    "trailing_word_count",
    "length",
    "sense_count",
    "is_exact",
    "is_nested",
    "sense_rank",
)
_DECAYING_COLUMNS = ("position", "trailing_word_count", "sense_count", "sense_rank")
"""A low value is a strong match, so the feature is 1 / √(1 + value)."""


class _TermLists(Struct):
    """The terms of entity e lie from `offsets[e]` to `offsets[e + 1]`, in order."""

    offsets: IntArray
    terms: IntArray
    idf: FloatArray
    in_name: BoolArray
    in_text: BoolArray


class LexicalOverlapFeatures(FeatureExtractor):
    name = "lexical_overlap"
    uses_text = True

    def __init__(self, context: FeatureContext, state: State) -> None:
        super().__init__(context, state)
        assert context.text_index
        text_index = context.text_index
        matrix, terms = text_index.term_matrix, text_index.terms
        entity_count, self._term_count = matrix.shape
        entities, in_name = terms["entity"].to_numpy(), terms["in_name"].to_numpy()
        self._lists = _TermLists(
            offsets=matrix.indptr,
            terms=matrix.indices,
            idf=matrix.data,
            in_name=in_name,
            in_text=terms["in_text"].to_numpy(),
        )
        self._matches = {
            "name_match": _NameMatches(text_index.name_matches),
            "text_match": _NameMatches(text_index.text_matches),
        }
        self._log_term_counts = np.log1p(np.diff(matrix.indptr))
        self._name_weights = np.bincount(entities, matrix.data * in_name, entity_count) + 1e-6
        self._norms = np.sqrt(np.bincount(entities, matrix.data**2, entity_count)) + 1e-6

    @classmethod
    def is_applicable(cls, context: FeatureContext, options: FitOptions) -> bool:
        return context.text_index is not None

    def compute_features(self, triples: IntArray) -> Features:
        overlaps = np.zeros((len(_OVERLAP_SPECS), len(triples)), np.float32)
        pairs = np.ascontiguousarray(triples[:, [HEAD, TAIL]])
        _sum_shared_terms(self._lists, pairs, np.full(self._term_count, -1, np.int32), overlaps)
        overlaps[:4] /= self._name_weights[pairs.T.repeat(2, axis=0)]
        overlaps[4] /= self._norms[pairs].prod(axis=1)
        features: Features = dict(zip(_OVERLAP_SPECS, overlaps, strict=True))
        for side in (HEAD, TAIL):
            entities, others = triples[:, side], triples[:, get_opposite_side(side)]
            features |= build_features(side, log_term_count=self._log_term_counts[entities])
            for prefix, matches in self._matches.items():
                for name, values in matches.lookup_matches(entities, others).items():
                    features[FeatureSpec(f"{prefix}_{name}", side)] = values
        return features


class _NameMatches:
    """An index of `EntityTextIndex.name_matches` or `text_matches`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._keys = pack_keys(table["entity"].to_numpy(), table["named_entity"].to_numpy())
        self._columns = {name: table[name].to_numpy() for name in _MATCH_COLUMNS}

    def lookup_matches(self, entities: IntArray, named: IntArray) -> dict[str, FloatArray]:
        """Describe where each of `entities` has the name of `named`. All is 0 if it does not."""
        rows = find_sorted_keys(self._keys, pack_keys(entities, named))
        matched = np.flatnonzero(rows >= 0)
        result = {"exists": (rows >= 0).astype(np.float32)}
        for name, column in self._columns.items():
            values = column[rows[matched]].astype(np.float32)
            result[name] = np.zeros(len(rows), np.float32)
            result[name][matched] = 1 / np.sqrt(1 + values) if name in _DECAYING_COLUMNS else values
        return result


@kernel
def _sum_shared_terms(
    lists: _TermLists, pairs: IntArray, head_positions: IntArray, out: FloatArray
) -> None:
    """Sum the IDF of the terms that each pair shares, for each of `_OVERLAP_SPECS`."""
    for row in range(len(pairs)):
        head, tail = pairs[row, 0], pairs[row, 1]
        start, stop = lists.offsets[head], lists.offsets[head + 1]
        if row == 0 or head != pairs[row - 1, 0]:
            for i in range(start, stop):
                head_positions[lists.terms[i]] = i
        for j in range(lists.offsets[tail], lists.offsets[tail + 1]):
            i, idf = head_positions[lists.terms[j]], lists.idf[j]
            if start <= i < stop:
                out[0, row] += idf * (lists.in_name[i] & lists.in_name[j])
                out[1, row] += idf * (lists.in_name[i] & lists.in_text[j])
                out[2, row] += idf * (lists.in_name[j] & lists.in_name[i])
                out[3, row] += idf * (lists.in_name[j] & lists.in_text[i])
                out[4, row] += idf * idf
