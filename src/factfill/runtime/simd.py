"""SIMD vectors of float32 for kernels that LLVM cannot vectorize automatically.

A vector is an LLVM vector type, so it compiles to the registers that the CPU has: two of AVX-512,
four of AVX2 or eight of NEON. Vectors exist only in kernels.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from factfill.runtime.jit import inline
from factfill.runtime.numba_internals import get_element_pointer

SIMD_WIDTH = 32

_LLVM_VECTOR = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
_INT32 = ir.IntType(32)


class SimdVectorType(types.Type):  # type: ignore[misc]
    """The Numba type of `SIMD_WIDTH` float32 values."""


_VECTOR = SimdVectorType("simd_vector")
register_model(SimdVectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_VECTOR)
)

_intrinsic = cast(Callable[[Callable[..., Any]], Callable[..., Any]], intrinsic)


def _make_codegen(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


def _make_memory_codegen(row_type: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """Like `_make_codegen`, but a pointer replaces the first two arguments, a row and an index."""
    if (row_type.dtype, row_type.layout) != (types.float32, "C"):
        raise TypeError(f"row must be a contiguous float32 array, not {row_type}")

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = get_element_pointer(context, builder, row_type, *arguments[:2])
        return emit(builder, builder.bitcast(pointer, _LLVM_VECTOR.as_pointer()), *arguments[2:])

    return generate_code


@_intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading the element at flat `index` of the C-ordered `array` into the CPU cache."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte_pointer = ir.IntType(8).as_pointer()
        function_type = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT32, _INT32, _INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], function_type)
        pointer = get_element_pointer(context, builder, array, *arguments)
        flags = [_INT32(0), _INT32(3), _INT32(1)]  # read, maximum locality, data cache
        builder.call(function, [builder.bitcast(pointer, byte_pointer), *flags])

    return types.void(array, types.intp), generate_code


@_intrinsic
def load_lanes(typing_context: Any, row: Any, start: Any) -> Any:
    """Load `row[start : start + SIMD_WIDTH]`, without a bounds check."""

    def emit(builder: Any, pointer: Any) -> Any:
        return builder.load(pointer, align=4)

    return _VECTOR(row, types.intp), _make_memory_codegen(row, emit)


@_intrinsic
def store_lanes(typing_context: Any, row: Any, start: Any, vector: Any) -> Any:
    """Store `vector` in `row[start : start + SIMD_WIDTH]`, without a bounds check."""

    def emit(builder: Any, pointer: Any, vector: Any) -> None:
        builder.store(vector, pointer, align=4)

    return types.void(row, types.intp, _VECTOR), _make_memory_codegen(row, emit)


@_intrinsic
def broadcast(typing_context: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""

    def emit(builder: Any, value: Any) -> Any:
        vector = builder.insert_element(_LLVM_VECTOR(None), value, _INT32(0))
        return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, SIMD_WIDTH)(None))

    return _VECTOR(types.float32), _make_codegen(emit)


@_intrinsic
def extract_lane(typing_context: Any, vector: Any, index: Any) -> Any:
    """Return the value in lane `index`."""
    return types.float32(_VECTOR, types.intp), _make_codegen(ir.IRBuilder.extract_element)


@_intrinsic
def add_lanes(typing_context: Any, left: Any, right: Any) -> Any:
    """Return the lane-wise `left + right`."""
    return _VECTOR(_VECTOR, _VECTOR), _make_codegen(ir.IRBuilder.fadd)


@_intrinsic
def subtract_lanes(typing_context: Any, left: Any, right: Any) -> Any:
    """Return the lane-wise `left - right`."""
    return _VECTOR(_VECTOR, _VECTOR), _make_codegen(ir.IRBuilder.fsub)


@_intrinsic
def maximum(typing_context: Any, left: Any, right: Any) -> Any:
    """Return the maximum of two vectors or two scalars. Unlike `max`, it lets a loop vectorize."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        flags = ("nnan", "nsz")
        is_greater = builder.fcmp_ordered(">", left, right, flags=flags)
        return builder.select(is_greater, left, right, flags=flags)

    return left(left, left), _make_codegen(emit)


@_intrinsic
def compare_greater(typing_context: Any, left: Any, right: Any) -> Any:
    """Return a bit mask in which bit i is set if `left > right` in lane i."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(">", left, right), ir.IntType(SIMD_WIDTH))
        return builder.zext(mask, ir.IntType(64))

    return types.int64(_VECTOR, _VECTOR), _make_codegen(emit)


@inline
def count_bits(mask: int) -> int:
    """Count the set bits. LLVM recognizes this loop and emits one popcount instruction."""
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@inline
def find_lowest_bit(mask: int) -> int:
    """Return the zero-based index of the lowest set bit."""
    return int(count_bits(~mask & (mask - 1)))
