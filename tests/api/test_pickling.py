import copy
import multiprocessing
import pickle
from functools import partial

import pytest
from polars.testing import assert_frame_equal

import factfill
from factfill import TrainedModel

TIMEOUT_SECONDS = 300
predict_borders = partial(TrainedModel.predict, head="Peru", relation="borders")


@pytest.mark.parametrize(
    "copy_model", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_copy_gives_same_results(geography_model, copy_model):
    expected = predict_borders(geography_model)  # fills the caches, which are not copied
    duplicate = copy_model(copy_model(geography_model))
    assert_frame_equal(predict_borders(duplicate), expected, check_exact=True)
    assert_frame_equal(duplicate.populate(), geography_model.populate(), check_exact=True)
    assert duplicate.report == geography_model.report
    assert duplicate.report is not geography_model.report


def test_model_works_in_spawned_pool(geography_model):
    expected = predict_borders(geography_model)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply_async(predict_borders, [geography_model]).get(TIMEOUT_SECONDS)
    assert_frame_equal(result, expected, check_exact=True)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_model_in_forked_pool_raises_with_cause(geography_model):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(predict_borders, [geography_model])
        with pytest.raises(factfill.FactfillError, match=r"forked.*'spawn'"):
            result.get(TIMEOUT_SECONDS)
