import numpy as np
import polars as pl
import pytest

from factfill.graph.triples import TripleTable
from factfill.text.mention_encoding import MentionEncoder

A, B, C, D = range(4)
POSITIVES = TripleTable.from_rows(
    pl.DataFrame(
        [(A, 0, B, None, "Born in"), (B, 0, C, None, None), (C, 0, D, None, None)],
        dict.fromkeys(["head", "relation", "tail"], pl.Int32)
        | {"confidence": pl.Float64, "mention": pl.String},
        orient="row",
    ).with_columns(date=pl.lit(None, pl.Date))
)
CORPUS_MENTIONS = pl.DataFrame(
    [(C, B, "lives in"), (B, C, "lives in"), (B, C, "born"), (C, D, ""), (A, D, "visited")],
    {"first": pl.Int32, "second": pl.Int32, "mention": pl.String},
    orient="row",
)


def decode_bags(encoder, bags):
    return [
        {encoder.words.ids[int(i)]: row[i] for i in np.flatnonzero(row)} for row in bags.toarray()
    ]


def test_from_triples_collects_triple_and_pair_mentions_in_both_orders():
    encoder, mentions = MentionEncoder.from_triples(POSITIVES, CORPUS_MENTIONS)
    assert sorted(mentions.rows()) == [(0, "Born in"), (1, "born"), (1, "lives in")]
    assert encoder.words.ids.to_list() == ["born", "in", "lives"]


def test_encode_mentions_counts_each_known_word_once():
    encoder, _ = MentionEncoder.from_triples(POSITIVES, None)
    bags = encoder.encode_mentions(pl.Series(["in, IN and in", None, "", "unheard of", "born in"]))
    assert decode_bags(encoder, bags) == [{"in": 1}, {}, {}, {}, {"born": 1, "in": 1}]


def test_encode_queries_falls_back_to_mean_of_pair_mentions():
    encoder, _ = MentionEncoder.from_triples(POSITIVES, CORPUS_MENTIONS)
    queries = np.array([(B, 0, C), (C, 0, B), (A, 0, C), (A, 0, B)], np.int32)
    bags = encoder.encode_queries(queries, pl.Series(["lives", None, None, None]))
    # The last query is a training triple, whose own mention would leak its relation.
    expected = [{"lives": 1}, {"born": 0.5, "in": 0.5, "lives": 0.5}, {}, {}]
    assert decode_bags(encoder, bags) == expected


def test_encoder_without_mentions_has_empty_vocabulary():
    encoder, mentions = MentionEncoder.from_triples(POSITIVES[np.array([False, True, True])], None)
    assert (len(encoder.words), len(mentions)) == (0, 0)
    bags = encoder.encode_queries(POSITIVES.triples, pl.Series(["born", None, None]))
    assert bags.shape == (3, 0)


@pytest.mark.parametrize("corpus_mentions", [None, CORPUS_MENTIONS])
def test_encoder_state_round_trips(corpus_mentions):
    encoder, _ = MentionEncoder.from_triples(POSITIVES, corpus_mentions)
    state = encoder.get_state()
    assert list(state) == ["words", "corpus_mentions"]
    query_mentions = pl.Series(["born", None, None])
    expected, actual = (
        decode_bags(instance, instance.encode_queries(POSITIVES.triples, query_mentions))
        for instance in (encoder, MentionEncoder.from_state(state))
    )
    assert actual == expected
