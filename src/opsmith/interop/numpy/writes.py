"""Writing to an intermediate value, which gives its tracer a new node."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsmith.graph.dtypes import BOOL, is_narrow_float
from opsmith.graph.node import Node
from opsmith.graph.operator import BROADCAST, WHERE
from opsmith.interop.numpy.promotion import as_operand, kind_of, node_of, traced
from opsmith.tracing.trace import Trace, Tracer, trace_for


def fitted(trace: Trace, value: Any, target: Node, name: str, casting: Any = "same_kind") -> Node:
    """`value` in the dtype and shape of `target`, if NumPy would store it there."""
    kind = kind_of(value)
    dtype = np.result_type(target.dtype, kind()) if isinstance(kind, type) else kind
    # NumPy does not know bfloat16 for a float, so it would refuse what it allows for float16.
    if not np.can_cast(
        dtype, np.float16 if is_narrow_float(target.dtype) else target.dtype, casting
    ):
        raise TypeError(
            f"{name} has dtype {target.dtype}, which cannot hold a result of dtype {dtype}; "
            "convert the result with .astype, or give it a floating-point array"
        )
    node = node_of(trace, value, target.dtype)
    if node.shape == target.shape:
        return node
    extents = zip(node.shape[::-1], target.shape[::-1], strict=False)
    if len(node.shape) > len(target.shape) or any(own not in (1, room) for own, room in extents):
        raise ValueError(f"{name} has shape {target.shape}, but the result needs {node.shape}")
    return trace.record("call", target.dtype, (node, target), BROADCAST)


def write(target: Any, value: Any, where: Any = True, casting: Any = "same_kind") -> Any:
    """`np.copyto` on tracers. Gives the target."""
    value = as_operand(value)
    trace = trace_for(target, value, where)
    if not isinstance(target, Tracer) or target.is_number:
        way_out = "make it with np.zeros_like(x) or its siblings, or write y = y + x for y += x"
        raise trace.refuse("write to a captured or untraced array", way_out)
    if target.name:
        way_out = "work on its .copy(), and call the fused function with out= to store the result"
        raise trace.refuse(f"write to {target.name}", way_out)
    node = fitted(trace, value, target.node, "the array written to", casting)
    if where is not True:
        where = as_operand(where)
        choices = (node_of(trace, where, BOOL), node, target.node)
        node = trace.record("call", node.dtype, choices, WHERE)
        if node.shape != target.node.shape:
            raise ValueError(f"where= is larger than the array written to, {target.node.shape}")
    target.node = traced(node, [target, value, where]).node
    return target


def write_results(results: Any, out: Any, where: Any = True, casting: Any = "same_kind") -> Any:
    """Store one result or a tuple of them in `out`, where that is not None."""
    if out is None:
        return results
    several = results if isinstance(results, tuple) else (results,)
    targets = out if isinstance(out, tuple) else (out,)
    if len(targets) != len(several):
        raise ValueError(f"out holds {len(targets)} arrays, for {len(several)} results")
    written = tuple(
        result if target is None else write(target, result, where, casting)
        for result, target in zip(several, targets, strict=True)
    )
    return written if several is results else written[0]


def inline(function: Callable[..., Any], has_own_out: bool, /, *args: Any, **kwargs: Any) -> Any:
    """What a call of `fuse(function)` means inside another trace."""
    out = None if has_own_out else kwargs.pop("out", None)
    return write_results(function(*args, **kwargs), out)
