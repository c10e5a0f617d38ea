from dataclasses import replace

import numpy as np
from feature_samples import get_geography_models

from factfill.stacking.split_context import SplitContext


def test_pool_and_query_statistics_do_not_depend_on_holdout(train_embedding):
    geography = get_geography_models(train_embedding)
    held_out = geography.split.held_out
    halved_split = replace(geography.split, held_out=held_out[np.arange(len(held_out)) % 2 == 0])
    original, halved = (
        SplitContext(split, geography.base_models).score_queries(threads=1, build_pool=True)
        for split in (geography.split, halved_split)
    )
    assert halved.base_models.query_statistics.equals(original.base_models.query_statistics)
    np.testing.assert_equal(halved.pool, original.pool)
