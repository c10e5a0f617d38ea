from collections import Counter

import numpy as np
import pytest
from feature_samples import index_by_key, make_context

from factfill.features.lexical_overlap import LexicalOverlapFeatures


def test_term_overlaps_match_naive_idf_sums(text_graph):
    name_terms, text_terms = text_graph.name_terms, text_graph.text_terms
    terms = [name | text for name, text in zip(name_terms, text_terms, strict=True)]
    document_counts = Counter(term for entity_terms in terms for term in entity_terms)
    idf = {term: np.log((len(terms) + 1) / (df + 0.5)) for term, df in document_counts.items()}

    def sum_idf(selected_terms, power=1):
        return sum(idf[term] ** power for term in selected_terms)

    extractor = LexicalOverlapFeatures(text_graph.context, {})
    for triples in (text_graph.triples, np.unique(text_graph.triples, axis=0)):
        features = index_by_key(extractor.compute_features(triples))
        for row, (h, _, t) in enumerate(triples):
            norm_product = np.sqrt(sum_idf(terms[h], 2) * sum_idf(terms[t], 2))
            expected = {"term_cosine": sum_idf(terms[h] & terms[t], 2) / (norm_product or 1)}
            for side, entity, other in (("head", h, t), ("tail", t, h)):
                name = name_terms[entity]
                total = sum_idf(name) or 1
                expected |= {
                    f"name_terms_in_other_name.{side}": sum_idf(name & name_terms[other]) / total,
                    f"name_terms_in_other_text.{side}": sum_idf(name & text_terms[other]) / total,
                    f"log_term_count.{side}": np.log1p(len(terms[entity])),
                }
            assert {key: features[key][row] for key in expected} == pytest.approx(expected, 1e-4)


def test_name_matches_are_directed_and_rank_senses(make_text_index):
    text_index = make_text_index(
        ["teller", "bank", "bank", "savings bank", *["loan", "reed"] * 6],
        [
            "bank clerk for money, cash and credit",
            "shore of water, mud and sand",
            "firm for money, cash and credit",
            None,
            *["money, cash and credit", "water, mud and sand"] * 6,
        ],
    )
    extractor = LexicalOverlapFeatures(make_context([], 16, 1, text_index=text_index), {})
    triples = np.array([[0, 0, 2], [0, 0, 1], [2, 0, 0], [3, 0, 2]], np.int32)
    features = index_by_key(extractor.compute_features(triples))
    assert features["text_match_exists.head"].tolist() == [True, True, False, False]
    assert features["text_match_exists.tail"].tolist() == [False, False, True, False]
    assert features["name_match_exists.head"].tolist() == [False, False, False, True]
    assert features["text_match_sense_rank.head"] == pytest.approx([2**-0.5, 3**-0.5, 0, 0])
    assert text_index.text_edges["is described as"].tolist() == [[0, 1], [0, 2]]
    assert [3, 2] in text_index.text_edges["is named after"].tolist()
