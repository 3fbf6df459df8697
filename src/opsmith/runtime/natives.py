"""The runtime's native functions, compiled and loaded as one object."""

import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from opsmith.codegen.native_types import SYMBOL_PREFIX
from opsmith.codegen.targets import Target
from opsmith.runtime import allocator, c_api, dispatch, jit, sharing, walker

MEMORY = (
    allocator.allocate,
    allocator.allocate_zeros,
    allocator.reallocate,
    allocator.shelve,
    allocator.clear_shelves,
)
_ENTRIES = (
    dispatch.dispatch,
    walker.walk_contiguous,
    walker.walk_segments,
    sharing.share,
    sharing.help_out,
    *MEMORY,
)


def emit(target: Target) -> str:
    from opsmith.codegen.native import emit_native  # unneeded once the cache is warm

    return emit_native(_ENTRIES, target)


@functools.cache
def _code() -> jit.Code:
    with jit.in_llvm():
        for name, symbol in c_api.addresses().items():
            llvm.add_symbol(SYMBOL_PREFIX + name, symbol)
    return c_api.keep_forever(jit.Code("the runtime", emit, tidy=True))


@functools.cache
def address(entry: Callable[..., Any]) -> int:
    """Where a native function is, until the process ends."""
    return _code().address(entry.__name__)
