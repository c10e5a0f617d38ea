import numpy as np
import pytest

from factfill.graph.degrees import DegreeIndex
from factfill.graph.triples import GraphShape


def test_rank_side_entities_assigns_affinity_from_related_sides():
    # Entities 0, 1 and 2 have a birthplace, and only 2 has no employer. 5 has a higher degree.
    born = [[0, 0, 5], [1, 0, 5], [2, 0, 5]]
    works_at = [[0, 1, 3], [0, 1, 4], [1, 1, 4]]
    degrees = DegreeIndex(np.array(born + works_at, np.int32), GraphShape(6, 2, 6))
    employees, affinities = list(degrees.rank_side_entities(np.full(4, 4)))[2]
    assert employees.tolist() == [0, 1, 2, 5]
    assert affinities == pytest.approx([0.5, 0.5, 0.5, 0])


@pytest.mark.parametrize(("by_frequency", "expected"), [(True, 0.75), (False, 0.5)])
def test_sample_entities_draws_uniformly_or_by_frequency(by_frequency, expected):
    triples = np.array([[0, 0, 9], [1, 1, 7], [2, 1, 7], [3, 1, 7], [4, 1, 8]])
    degrees = DegreeIndex(triples, GraphShape(10, 2, 5))
    entities = degrees.sample_entities(np.full(4000, 3), np.random.default_rng(0), by_frequency)
    assert set(entities) == {7, 8}
    assert np.mean(entities == 7) == pytest.approx(expected, abs=0.03)
