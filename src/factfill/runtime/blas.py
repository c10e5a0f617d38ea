"""Matrix products inside kernels, by SciPy's BLAS.

Numba's own `dot` needs the Numba runtime (NRT), which kernels are compiled without.
"""

import functools
from contextlib import AbstractContextManager
from typing import Any

import numba
from llvmlite import binding, ir
from numba.extending import get_cython_function_address, intrinsic
from threadpoolctl import ThreadpoolController

from factfill.array_types import FloatArray
from factfill.runtime.jit import inline
from factfill.runtime.numba_internals import allocate_on_stack, declare_function, unpack_array

_SGEMM_SYMBOL = "factfill_sgemm"


def enable_kernel_blas() -> AbstractContextManager[object]:
    """Return the context that kernels need to call `multiply_matrices`. BLAS uses one thread."""
    limiter: AbstractContextManager[object] = _link_sgemm().limit(limits=1, user_api="blas")
    return limiter


@functools.cache
def _link_sgemm() -> ThreadpoolController:
    address = get_cython_function_address("scipy.linalg.cython_blas", "sgemm")
    binding.add_symbol(_SGEMM_SYMBOL, address)
    return ThreadpoolController()  # the controller in `threads` may predate SciPy's BLAS


@inline
def multiply_matrices(left: FloatArray, right: FloatArray, out: FloatArray) -> None:
    """out = left right. All are non-empty and contiguous; `left` and `right` may be transposed."""
    _call_sgemm(left, right, out)


@intrinsic  # type: ignore[untyped-decorator]
def _call_sgemm(typing_context: Any, left: Any, right: Any, out: Any) -> Any:
    """BLAS is column-major, so it computes rightᵀ leftᵀ. It takes every argument by pointer.

    It reads the low 32 bits of each size, which come first: Numba runs only on little-endian CPUs.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def describe_matrix(array_type: Any, array: Any) -> tuple[Any, Any, Any, tuple[Any, Any]]:
            """Return pointers to the transpose flag, the shape and (data, leading dimension)."""
            data, shape = unpack_array(context, builder, array_type, array)
            row_count, column_count = (allocate_on_stack(builder, size) for size in shape)
            is_row_major = array_type.layout == "C"
            flag = allocate_on_stack(builder, ir.IntType(8)(ord("N" if is_row_major else "T")))
            leading_dimension = column_count if is_row_major else row_count
            return flag, row_count, column_count, (data, leading_dimension)

        left_flag, row_count, inner_count, left_storage = describe_matrix(left, arguments[0])
        right_flag, _, column_count, right_storage = describe_matrix(right, arguments[1])
        *_, out_storage = describe_matrix(out, arguments[2])
        alpha = allocate_on_stack(builder, ir.FloatType()(1))
        beta = allocate_on_stack(builder, ir.FloatType()(0))
        pointers = [right_flag, left_flag, column_count, row_count, inner_count]
        pointers += [alpha, *right_storage, *left_storage, beta, *out_storage]
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(declare_function(builder.module, function_type, _SGEMM_SYMBOL), pointers)

    is_float32 = left.dtype == right.dtype == out.dtype == numba.float32
    if is_float32 and "A" not in (left.layout, right.layout) and out.layout == "C":
        return numba.void(left, right, out), generate_code
    return None
