import pytest
from calibration_samples import calibrate_geography


@pytest.fixture
def calibration(train_embedding):
    """Of the geography graph without `missing_triples`."""
    return calibrate_geography(train_embedding, seed=0)[0]


@pytest.fixture
def missing_triples(train_embedding):
    return calibrate_geography(train_embedding, seed=0)[1]
