from collections import defaultdict
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from factfill.graph.encoding import EncodedTriples
from factfill.graph.triples import GraphShape, TripleTable
from factfill.io.loading import read_triples


def test_filter_covered_keeps_triples_with_in_range_indices():
    triples = np.array(list(product(range(-1, 9), range(-1, 5), range(-1, 9))), np.int32)
    covered = GraphShape(entity_count=7, relation_count=3, triple_count=0).filter_covered(triples)
    assert list(map(tuple, covered)) == list(np.ndindex(7, 3, 7))


def test_triple_table_merges_duplicates_into_mean_confidence_all_mentions_and_earliest_date():
    rng = np.random.default_rng(0)
    rows = [
        (*map(str, rng.integers(0, 5, 3)), rng.choice([None, 0.25, 1]), rng.choice([None, *"ab"]))
        for _ in range(200)
    ]
    row_dates = [rng.choice([None, date(2020, 1, 2), date(1960, 3, 4)]) for _ in rows]
    annotations = defaultdict(list)
    for (*triple, confidence, mention), row_date in zip(rows, row_dates, strict=True):
        annotations[tuple(map(int, triple))].append((confidence, mention, row_date))
    expected = []
    for triple, group in sorted(annotations.items()):
        confidences, mentions, dates = (
            list(filter(None, values)) for values in zip(*group, strict=True)
        )
        mean_confidence = np.mean(confidences) if confidences else None
        expected.append(
            (*triple, mean_confidence, sorted(set(mentions)) or None, min(dates, default=None))
        )
    encoded_rows = EncodedTriples.from_rows(read_triples(rows)).rows.with_columns(
        date=pl.Series(row_dates)
    )
    assert TripleTable.from_rows(encoded_rows).frame.rows() == expected
