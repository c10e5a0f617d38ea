"""The sample texts are model-written."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from factfill.extraction import extraction_index
from factfill.extraction.extraction_index import ExtractionIndex
from factfill.extraction.mention_classifier import MentionRelationClassifier
from factfill.graph.building import build_split
from factfill.graph.triples import GraphShape
from factfill.io.loading import read_triples
from factfill.rules.confidence import SMOOTHING_COUNT
from factfill.storage.model_directory import read_groups, write_groups
from factfill.text.corpus_pipeline import process_corpus

PERSON_COUNT = 20
TRIPLES = [
    triple
    for i in range(PERSON_COUNT)
    for triple in [(f"P{i}", "born", f"C{i}"), (f"P{i}", "boss", f"Q{i}")]
]
CORPUS = [
    line
    for i in range(PERSON_COUNT)
    for line in (
        f"P{i} was born in C{i}.",
        f"Q{i} reports to P{i}.",
        f"P{i} was photographed near C{(i + 1) % PERSON_COUNT}.",
    )
]
ADA_BORN_ROME = ("Ada", "born", "Rome")
ADA_BOSS_ROME = ("Ada", "boss", "Rome")


class IndexedCorpus:
    """An index of `lines`. Ada and Rome are in the graph, and no training triple connects them."""

    def __init__(self, directory, lines, triples=TRIPLES, held_out=(ADA_BORN_ROME,)):
        self.path = directory / "corpus.txt"
        self.path.write_text("\n".join(lines))
        rows = read_triples([*triples, ("Ada", "likes", "C0"), ("Rome", "likes", "C0")])
        self.split = build_split(rows, validation_rows=read_triples(list(held_out)))
        self.graph = graph = self.split.graph
        self.data = data = process_corpus(
            graph.entities,
            None,
            [self.path],
            build_contexts=False,
            extract_mentions=True,
            dim=8,
            seed=0,
            threads=1,
        )
        self.index = ExtractionIndex.fit(
            data.mentions, data.sentences, graph.positives, graph.shape
        )

    def encode_triples(self, *triples):
        rows = pl.DataFrame(triples, ["head", "relation", "tail"], orient="row")
        return self.graph.encode_rows(rows).to_numpy()

    def get_sentence(self, triple):
        return self.index.get_provenance(self.encode_triples(triple))["sentence"].item()

    def list_proposals(self):
        return self.graph.decode_triples(self.index.propose_triples().triples).rows()


def test_get_provenance_returns_sentence_source_and_spans(tmp_path):
    lines = [*CORPUS, "Hello. Ada was born in Rome.", "Rome reports to Ada."]
    corpus = IndexedCorpus(tmp_path, lines)
    triples = corpus.encode_triples(ADA_BORN_ROME, ("P1", "born", "C7"), ADA_BOSS_ROME)
    assert corpus.index.get_provenance(triples).rows() == [
        ("Ada was born in Rome.", f"{corpus.path}:61", 0, 3, 16, 20),
        (None,) * 6,
        ("Rome reports to Ada.", f"{corpus.path}:62", 16, 19, 0, 4),
    ]
    assert sorted(corpus.list_proposals()) == [ADA_BORN_ROME, ADA_BOSS_ROME]


def test_get_statistics_gives_smoothed_confidence_and_sentence_count(tmp_path):
    corpus = IndexedCorpus(tmp_path, [*CORPUS, "Ada was born in Rome.", "Ada was never in Rome."])
    statistics = corpus.index.get_statistics(corpus.encode_triples(ADA_BORN_ROME, ADA_BOSS_ROME))
    expected = PERSON_COUNT / (PERSON_COUNT + 1 + SMOOTHING_COUNT)
    assert_allclose(statistics.max_confidence, [expected, 0], rtol=1e-5)
    assert_allclose(statistics.confidence_sum, [expected, 0], rtol=1e-5)
    assert_allclose(statistics.pair_max_confidence, [expected] * 2, rtol=1e-5)
    assert statistics.sentence_count.tolist() == [2, 2]
    assert statistics.is_stated.tolist() == [True, False]


@pytest.mark.parametrize(
    "sentence",
    [
        "Ada was photographed near Rome.",
        "Ada wrote a poem in Rome.",
        "Ada was not born in Rome.",
        "Ada wasn't born in Rome.",
        "It is false that Ada was born in Rome.",
        "Ada was born in Rome?",
        "Ada reports to Rome.",
        "Rome was born in Ada.",
        "Ada and Rome.",
        "Ada was born in C3, and Rome is far away.",
    ],
)
def test_get_provenance_omits_sentence_that_does_not_state_triple(tmp_path, sentence):
    list_lines = [f"P{i} and C{i}." for i in range(PERSON_COUNT)]
    corpus = IndexedCorpus(tmp_path, [*CORPUS, *list_lines, sentence])
    assert corpus.index.get_statistics(corpus.encode_triples(ADA_BORN_ROME)).sentence_count > 0
    assert corpus.get_sentence(ADA_BORN_ROME) is None


def test_get_provenance_selects_most_confident_sentence_including_list_items(tmp_path):
    weaker_lines = ["Ada was not born in Rome.", "Ada, they say, was born in Rome."]
    corpus = IndexedCorpus(tmp_path, [*CORPUS, *weaker_lines, "Ada was born in C5 or Rome."])
    assert corpus.get_sentence(ADA_BORN_ROME) == "Ada was born in C5 or Rome."


def test_pattern_without_lift_over_cooccurrence_prior_is_not_stated(tmp_path):
    rng = np.random.default_rng(0)
    pairs = [(f"E{i}", f"E{j}") for i in range(40) for j in range(i)]
    lines = [f"{first} {rng.choice(['saw', 'met', 'left'])} {second}." for first, second in pairs]
    connected_pairs = [pair for pair in pairs if rng.random() < 0.3]
    triples = [(h, "knows", t) for pair in connected_pairs for h, t in (pair, pair[::-1])]
    index = IndexedCorpus(tmp_path, lines, triples).index
    statistics = index.get_statistics(index.propose_triples().triples)
    assert statistics.max_confidence.min() > 0.2  # above the confidence threshold of `is_stated`
    assert not statistics.is_stated.any()


def test_labeled_mentions_train_patterns_in_corpus_direction(tmp_path):
    mentions = {"born": "is a native of", "boss": "works under"}
    rows = [(*triple, None, mentions[triple[1]]) for triple in TRIPLES]
    lines = ["Ada is a native of Rome.", "Q0 works under P0.", "Rome works under Ada."]
    corpus = IndexedCorpus(tmp_path, lines, rows)
    assert corpus.get_sentence(ADA_BORN_ROME) == "Ada is a native of Rome."
    assert corpus.get_sentence(ADA_BOSS_ROME) == "Rome works under Ada."
    assert corpus.get_sentence(("Rome", "boss", "Ada")) is None


def test_holdout_does_not_affect_extraction_statistics(tmp_path):
    held_out = [
        (f"P{i}", "born", f"C{(i + 1) % PERSON_COUNT}", 0.9, "was photographed near")
        for i in range(PERSON_COUNT)
    ]
    corpus = IndexedCorpus(tmp_path, CORPUS, held_out=held_out)
    baseline = IndexedCorpus(tmp_path, CORPUS, held_out=[TRIPLES[0]])
    triples = corpus.split.held_out.triples
    statistics = corpus.index.get_statistics(triples)
    assert_array_equal(statistics, baseline.index.get_statistics(triples))
    assert not statistics.max_confidence.any()
    leaked = IndexedCorpus(tmp_path, CORPUS, TRIPLES + held_out)
    assert leaked.index.get_statistics(triples).is_stated.all()


def test_get_statistics_is_batch_independent_and_zero_for_unknown_indices(tmp_path):
    corpus = IndexedCorpus(tmp_path, CORPUS)
    entity_count, relation_count, _ = corpus.graph.shape
    known = corpus.graph.triples
    # Out-of-range triples whose packed keys equal those of the known triples.
    shifts = [-1, 0, entity_count], [0, relation_count, -1], [1, 0, -entity_count]
    triples = np.concatenate([known, *(known + shift for shift in shifts)])
    single_results = [corpus.index.get_statistics(triple[None]) for triple in triples]
    for i, values in enumerate(corpus.index.get_statistics(triples)):
        assert values[: len(known)].any()
        assert not values[len(known) :].any()
        assert_array_equal(values, [statistics[i][0] for statistics in single_results])


def test_find_cooccurring_entities_scores_by_edge_type(tmp_path):
    corpus = IndexedCorpus(tmp_path, CORPUS)
    triples = corpus.encode_triples(("P1", "born", "C1"), ("P1", "boss", "Q1"))
    (person, born, city), (_, boss, _) = triples

    def rank_entities(entity, edge_type):
        entities, scores = corpus.index.find_cooccurring_entities(entity, edge_type)
        assert (scores > 0).all()
        order = np.argsort(-scores, kind="stable")
        return corpus.graph.entities.ids.gather(entities[order]).to_list()

    assert rank_entities(person, born) == ["C1", "C2", "Q1"]
    assert rank_entities(person, boss) == ["Q1", "C1", "C2"]
    assert rank_entities(city, born + corpus.graph.shape.relation_count) == ["P1", "P0"]


def test_propose_triples_keeps_most_confident_within_budget(tmp_path, monkeypatch):
    lines = [*CORPUS, "Ada, they say, was born in C1.", "Ada was born in Rome."]
    assert len(IndexedCorpus(tmp_path, lines).list_proposals()) == 2
    monkeypatch.setattr(extraction_index, "_BASE_PROPOSAL_COUNT", 1)
    monkeypatch.setattr(extraction_index, "_PROPOSALS_PER_TRIPLE", 0)
    assert IndexedCorpus(tmp_path, lines).list_proposals() == [ADA_BORN_ROME]


def test_index_resize_preserves_results_and_adds_no_extractions(tmp_path):
    corpus = IndexedCorpus(tmp_path, [*CORPUS, "Ada was born in Rome."])
    entity_count, relation_count, _ = corpus.graph.shape
    resized = corpus.index.resize(GraphShape(entity_count + 3, relation_count + 2, 0))
    triples = np.argwhere(np.ones((entity_count + 3, relation_count + 2, entity_count + 3)))
    is_old = corpus.graph.shape.mask_covered(triples)
    expected = corpus.index.get_statistics(triples[is_old])
    assert_array_equal(resized.get_statistics(triples[is_old]), expected)
    assert not resized.get_statistics(triples[~is_old]).max_confidence.any()
    assert resized.get_provenance(triples).equals(corpus.index.get_provenance(triples))
    assert_array_equal(resized.propose_triples().triples, corpus.encode_triples(ADA_BORN_ROME))


@pytest.mark.parametrize("lines", [CORPUS, [], ["Ada alone."], ["Ada is not Rome."], ["Ada, Rome"]])
def test_index_and_classifier_round_trip_through_model_directory(tmp_path, lines):
    corpus = IndexedCorpus(tmp_path, lines)
    graph, has_extractions = corpus.graph, lines is CORPUS
    classifier = MentionRelationClassifier.fit(
        graph.positives, corpus.data.mentions, graph.shape.relation_count
    )
    states = {"index": corpus.index.get_state(), "classifier": classifier.get_state()}
    write_groups(tmp_path / "model", states)
    groups = read_groups(tmp_path / "model").groups

    index = ExtractionIndex.from_state(groups["index"])
    provenance = index.get_provenance(graph.triples)
    assert provenance.equals(corpus.index.get_provenance(graph.triples))
    assert index.get_provenance(graph.triples[:0]).shape == provenance.clear().shape
    assert index.get_statistics(graph.triples).is_stated.sum() == len(TRIPLES) * has_extractions
    assert index.propose_triples().triples.shape == (0, 3)
    assert len(index.find_cooccurring_entities(1, 0)[0]) == 2 * has_extractions

    mentions = pl.Series(["was born in"])
    expected = classifier.predict_logits(mentions)
    loaded_classifier = MentionRelationClassifier.from_state(groups["classifier"])
    assert_array_equal(loaded_classifier.predict_logits(mentions), expected)
    assert expected.any() == has_extractions != classifier.is_empty
