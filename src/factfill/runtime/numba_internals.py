"""Every use of a private Numba API. Review this file before raising the cap on Numba's version."""

import functools
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, cgutils, compiler, event, serialize
from numba.extending import overload_method, register_jitable

from factfill.runtime.kernel_cache import KernelCache

_INLINE_OPTIONS = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

allocate_on_stack = cgutils.alloca_once_value
declare_function = cgutils.get_or_insert_function


def create_dispatcher(
    function: Callable[..., Any], options: dict[str, Any], cache: KernelCache
) -> Any:
    """Wrap `function` to be compiled on first call, without the GIL or reference counting."""
    dispatcher = numba.njit(nogil=True, _nrt=False, no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = _DispatcherCache(function, cache)
    return dispatcher


def register_inline_function(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Make `function` callable from compiled code, where it is always inlined."""
    register_jitable(**_INLINE_OPTIONS, **options)(function)


def register_inline_method(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Make every named tuple's method with this name and signature callable from compiled code."""

    @functools.wraps(function)
    def resolve_method(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, function.__name__, None)

    overload_method(
        numba.types.BaseNamedTuple,
        function.__name__,
        jit_options=_INLINE_OPTIONS | options,
        strict=False,
    )(resolve_method)


def register_compile_callback(callback: Callable[[str], None]) -> None:
    """Call `callback` with a function's module name whenever Numba starts to compile it."""

    class CompileListener(event.Listener):  # type: ignore[misc]
        def on_start(self, compile_event: Any) -> None:
            callback(compile_event.data["dispatcher"].__module__)

        def on_end(self, compile_event: Any) -> None:
            pass

    event.register("numba:compile", CompileListener())


def unpack_array(context: Any, builder: Any, array_type: Any, array: Any) -> tuple[Any, Any]:
    """In an intrinsic, return the data pointer and the shape of `array`, as LLVM values."""
    structure = context.make_array(array_type)(context, builder, array)
    return structure.data, cgutils.unpack_tuple(builder, structure.shape)


def get_element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """In an intrinsic, return a pointer to the element at flat `index` of a contiguous `array`."""
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


class _DispatcherCache(caching.NullCache):  # type: ignore[misc]
    """Adapts a `KernelCache` to the interface of a dispatcher's cache.

    Unlike Numba's cache, it loads without importing the compiler's implementation modules.
    """

    def __init__(self, function: Callable[..., Any], cache: KernelCache) -> None:
        self._function = function
        self._cache = cache

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        key = self._compute_key(signature, target_context.codegen())
        if key and (payload := self._cache.read(key)):
            return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        key = self._compute_key(signature, result.codegen)
        if key and not result.library.has_dynamic_globals:  # addresses differ between processes
            self._cache.write(key, serialize.dumps(result._reduce()))

    def _compute_key(self, signature: Any, codegen: Any) -> str | None:
        """Return None if the source hash does not determine the code.

        That is so for a closure, and for a function or an argument's class outside this package.
        """
        definitions: list[Any] = [self._function, *_find_tuple_classes(signature)]
        names = [f"{definition.__module__}.{definition.__qualname__}" for definition in definitions]
        if not all(name.startswith("factfill.") and "<" not in name for name in names):
            return None
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
        config: Any = numba.config
        return f"{names} {signature} {codegen.magic_tuple()} {versions} {config.BOUNDSCHECK}"


def _find_tuple_classes(numba_types: Any) -> Iterator[type]:
    """Yield the class of each named tuple, at any depth. A type's name omits the class's module."""
    for numba_type in numba_types:
        if isinstance(numba_type, numba.types.BaseNamedTuple):
            yield numba_type.instance_class
        if isinstance(numba_type, numba.types.BaseTuple):
            yield from _find_tuple_classes(numba_type)
