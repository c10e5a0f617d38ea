import copy
import pickle
from typing import ClassVar

import numba
import numpy as np
import pytest

from factfill.graph.indexes import TripleSet
from factfill.runtime.jit import Struct, method


class Square(Struct):
    side: float
    corner_count: ClassVar[int] = 4

    @method
    def compute_area(self):
        return self.side**2

    @method
    def compute_scaled_area(self, factor):
        return factor * self.compute_area()


class Cube(Square):
    @method
    def compute_area(self):
        return 6 * self.side**2


class LabeledSquare(Square):
    label: int


def test_struct_inherits_fields_and_is_immutable():
    original = LabeledSquare(label=7, side=2.0)
    replaced = original._replace(side=3.0)
    assert (type(replaced), replaced._asdict()) == (LabeledSquare, {"side": 3.0, "label": 7})
    assert original.side == 2
    with pytest.raises(AttributeError):
        original.side = 3.0


@pytest.mark.parametrize(
    "clone",
    [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))],
    ids=["copy", "pickle"],
)
def test_struct_clone_is_independent_and_usable_in_kernels(clone):
    triples = np.array([[0, 0, 1], [1, 0, 0]], np.int32)
    original = TripleSet.from_triples(triples[:1])
    cloned = clone(original)
    assert type(cloned) is TripleSet
    np.testing.assert_equal(cloned._asdict(), original._asdict())
    assert not np.shares_memory(cloned.keys, original.keys)
    assert cloned.contains(triples).tolist() == [True, False]


def test_method_override_is_the_same_in_compiled_code_and_python():
    compiled_function = numba.njit(lambda shape: shape.compute_scaled_area(2))
    for shape, expected in [(Square(side=3.0), 18), (Cube(side=3.0), 108)]:
        assert compiled_function(shape) == shape.compute_scaled_area(2) == expected


def test_method_rejects_a_different_arity_for_the_same_name():
    def compute_area(self, extra_argument):
        pass

    with pytest.raises(TypeError, match=r"named compute_area must take 1 parameters.*takes 2"):
        method(compute_area)
