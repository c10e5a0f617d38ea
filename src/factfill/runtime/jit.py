"""Just-in-time compilation: the `kernel`, `inline` and `method` decorators, and `Struct`."""

import functools
import logging
import os
from annotationlib import Format, get_annotations
from collections.abc import Callable
from operator import itemgetter
from typing import Any, ClassVar, Self, cast, dataclass_transform, get_origin

from factfill.runtime import numba_internals
from factfill.runtime.kernel_cache import get_kernel_cache

logger = logging.getLogger("factfill")

# Fast-math lets reductions vectorize, but removes NaN checks: do those outside kernels.
_COMPILE_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}

_method_arities: dict[str, int] = {}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    A kernel cannot allocate: its caller owns all output and scratch buffers. In return, indexing
    a row of an array updates no reference count, on which threads would contend.
    """
    dispatcher = numba_internals.create_dispatcher(function, _COMPILE_OPTIONS, get_kernel_cache())
    return cast(Function, dispatcher)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call this function. Called from Python, it is interpreted."""
    numba_internals.register_inline_function(function, _COMPILE_OPTIONS)
    return function


def method[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call this method of a `Struct`. Overrides are resolved at compile time.

    Method names are global: all compiled methods with one name must have the same parameters.
    """
    name = function.__name__
    arity = function.__code__.co_argcount
    if name not in _method_arities:
        numba_internals.register_inline_method(function, _COMPILE_OPTIONS)
    if _method_arities.setdefault(name, arity) != arity:
        raise TypeError(
            f"every compiled method named {name} must take {_method_arities[name]} parameters, "
            f"but {function.__qualname__} takes {arity}"
        )
    return function


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Struct(tuple[Any, ...]):
    """A named tuple that supports inheritance: arrays and scalars, with methods for kernels."""

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        class_variable: object = ClassVar
        names = [
            name
            for base in reversed(cls.__mro__)
            for name, annotation in get_annotations(base, format=Format.FORWARDREF).items()
            if get_origin(annotation) is not class_variable
        ]
        cls._fields = tuple(dict.fromkeys(names))
        for index, name in enumerate(cls._fields):
            setattr(cls, name, property(itemgetter(index)))

    def __new__(cls, **fields: Any) -> Self:
        return super().__new__(cls, [fields[name] for name in cls._fields])

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), self._asdict()

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)


def _handle_compile_start(module_name: str) -> None:
    if module_name.startswith("factfill."):
        _log_compile_notice()


@functools.cache
def _log_compile_notice() -> None:
    """Tell the user, once per process, why a first run is slow."""
    is_writable = os.access(get_kernel_cache().directory, os.W_OK)
    condition = "" if is_writable else " if NUMBA_CACHE_DIR names a writable directory"
    logger.info(f"compiling for this machine; later runs skip this{condition}")


numba_internals.register_compile_callback(_handle_compile_start)
