"""The use of SIMD instructions in compiled kernels, from their LLVM IR and assembly."""

import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from numba.core.dispatcher import Dispatcher
from numba.extending import is_jitted

_REGISTER_BITS = {"%zmm": 512, "%ymm": 256, "%xmm": 128, ".4s": 128}
_FLOAT_INSTRUCTION = re.compile(r"\t(?:v?(?:add|sub|mul|max|cmp|fn?m)\w*ps|f\w+)\t.*")
_FLOAT_OPERATION = re.compile(r"= (?:f(?:add|sub|mul|div|cmp) |.*llvm.m..num).*")


def list_kernels(source: Any) -> list[Dispatcher]:
    """Return the kernels that the module `source` defines, or the kernel `source` itself."""
    if not isinstance(source, ModuleType):
        return [source]
    return [
        value
        for value in vars(source).values()
        if is_jitted(value) and value.__module__ == source.__name__
    ]


def describe_vectorization(kernels: list[Dispatcher]) -> str:
    """Count the vectorized loops, and give the widest register that does float arithmetic."""
    loops = [
        is_vectorized
        for kernel in kernels
        for llvm_ir in kernel.inspect_llvm().values()
        for is_vectorized in _classify_float_loops(llvm_ir)
    ]
    if not any(loops):
        return "scalar"
    assembly = "\n".join(text for kernel in kernels for text in kernel.inspect_asm().values())
    instructions = "\n".join(_FLOAT_INSTRUCTION.findall(assembly))
    width = max((bits for name, bits in _REGISTER_BITS.items() if name in instructions), default=0)
    return f"{sum(loops)} of {len(loops)} loops, {width} bits"


def _classify_float_loops(llvm_ir: str) -> Iterator[bool]:
    """Yield whether each single-block loop over floats is vectorized. Remainders are skipped."""
    markers = set(re.findall(r'^(!\d+) = !\{!"llvm.loop.isvectorized"', llvm_ir, re.M))
    nodes = re.findall(r"^(!\d+) = distinct !\{(.*)\}", llvm_ir, re.M)
    vectorized_nodes = {node for node, operands in nodes if markers & set(operands.split(", "))}
    for label, body in re.findall(r"^([\w.]+):.*\n((?:  .*\n)+)", llvm_ir, re.M):
        branch = body.splitlines()[-1]
        is_loop = re.search(rf"label %{re.escape(label)}(,|$)", branch)
        is_remainder = re.search(r"epil|prol", label)
        if is_loop and not is_remainder and (operations := _FLOAT_OPERATION.findall(body)):
            if any(" x float>" in operation for operation in operations):
                yield True
            elif branch.rpartition(" ")[2] not in vectorized_nodes:
                yield False
