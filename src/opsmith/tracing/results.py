"""What a function returns, and the `out` that it goes to."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from opsmith.interop.numpy.promotion import as_operand, check_array, is_foreign_array
from opsmith.runtime.dispatch import OUT, Test
from opsmith.tracing.sandbox import items_of, refilled
from opsmith.tracing.trace import Trace, Tracer, trace_for


def out_positions(trace: Trace, out: Any) -> tuple[int, ...]:
    """Where each array of `out` is among the call's values, once it is found fit to fill."""

    def target(position: int) -> int:
        guard, name = trace.guards[position], trace.names[position]
        array = guard.value
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{name} must be a NumPy array, not a {type(array).__name__}")
        check_array(array, name)
        if not array.flags.writeable:
            raise ValueError(f"{name} is read-only; pass a writable array, or leave out= out")
        if _may_overlap_itself(array):
            raise ValueError(
                f"{name} is a broadcast view or a window, whose elements overlap; pass a copy"
            )
        guard.test, guard.is_written = Test.ARRAY, True
        return position

    if out is None:
        return ()
    return items_of(trace, OUT, target) if type(out) is tuple else (target(OUT),)


def _may_overlap_itself(array: np.ndarray) -> bool:
    """False where each axis steps past all that the finer ones span, as in any slice."""
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if array.size and extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False


def take_apart(result: Any, leaves: list[Any]) -> Any:
    """The outline of `result`, whose arrays and numbers go to `leaves`."""
    if not isinstance(result, Tracer) and isinstance(result, (tuple, list, dict)):
        return _rebuilt(result, lambda item: take_apart(item, leaves))
    if not (is_foreign_array(result) or isinstance(result, (int, float))):
        raise TypeError(
            "a fused function must return an array, or a tuple, list or dict of them, "
            f"not a {result.__class__.__name__}"
        )
    if isinstance(result, Tracer) and result.mask is not None:
        action = "return x[mask], whose length depends on the data"
        raise trace_for(result).refuse(action, "return the mask too, and index outside")
    trace_for(result)
    leaves.append(as_operand(result, "the function's result"))
    return None


def put_together(outline: Any, leaves: Iterator[Any]) -> Any:
    if outline is None:
        return next(leaves)
    return _rebuilt(outline, lambda item: put_together(item, leaves))


def _rebuilt(container: Any, convert: Callable[[Any], Any]) -> Any:
    items = container.values() if isinstance(container, dict) else container
    return refilled(container, [*map(convert, items)])
