"""The runtime's native functions, in groups that are each compiled when first needed."""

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
# Optimising triples the time to compile, and saves nanoseconds that no large call would notice.
GROUPS: dict[tuple[Callable[..., Any], ...], jit.Effort] = {
    (dispatch.dispatch, walker.walk_contiguous): jit.Effort(tidy=True),
    (walker.walk_segments,): jit.Effort(tidy=True),
    (sharing.share, sharing.help_out, *MEMORY): jit.Effort(tidy=True, level=0),
}


def emit(group: tuple[Callable[..., Any], ...], target: Target) -> str:
    from opsmith.codegen.native import emit_native  # unneeded once the cache is warm

    return emit_native(group, target._replace(tuning="generic"))  # which compiles sooner


@functools.cache
def _code(group: tuple[Callable[..., Any], ...]) -> jit.Code:
    with jit.in_llvm():
        for name, symbol in c_api.addresses().items():
            llvm.add_symbol(SYMBOL_PREFIX + name, symbol)
    code = jit.Code(f"native {group[0].__name__}", functools.partial(emit, group), GROUPS[group])
    return c_api.keep_forever(code)


@functools.cache
def address(entry: Callable[..., Any]) -> int:
    """Where a native function is, until the process ends."""
    return _code(next(group for group in GROUPS if entry in group)).address(entry.__name__)
