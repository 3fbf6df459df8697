"""Running a function on tracers, to get the graph of one call."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsmith.graph.node import Node
from opsmith.interop.numpy.arrays import TracedArray
from opsmith.interop.numpy.numbers import INTEGER_REACH, TracedNumber
from opsmith.interop.numpy.promotion import (
    as_operand,
    as_strong,
    check_array,
    is_foreign_array,
    node_of,
)
from opsmith.interop.numpy.writes import fitted
from opsmith.runtime.dispatch import Test
from opsmith.runtime.guards import Guard
from opsmith.tracing.purity import is_tuple
from opsmith.tracing.sandbox import Sandbox, Unguardable, items_of
from opsmith.tracing.trace import Trace, Tracer, trace_for

_OUT, _KEYWORDS = 0, 1


@dataclass(frozen=True)
class Call:
    """`lists` holds, by the id of the array made from it, each argument that was a list."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    out: Any
    lists: dict[int, list[Any]]


@dataclass(frozen=True)
class Capture:
    trace: Trace
    outputs: tuple[Node, ...]
    targets: tuple[int, ...]  # where each `out` is among the call's values
    outline: Any  # what the function returned, with None for each array


def capture_guarded(call: Call, habits: frozenset[float] | None) -> Capture | str:
    """A capture that serves every call that passes its guards, or why there is none."""
    trace = Trace(TracedArray, habits)
    sandbox = Sandbox(trace)
    try:
        function = sandbox.fixed(call.function, getattr(call.function, "__name__", "it"))
        capture = _capture(call, function, trace, sandbox.stand_in)
        sandbox.finish()
    except Unguardable:
        pass
    except Exception as error:  # the real function will raise it again, if it is one
        return trace.reason or f"it needs to {trace.refusal or f'get past {error!r}'}"
    else:
        if not trace.reason and not trace.refusal:
            return capture
    return trace.reason or f"it tries to {trace.refusal}"


def capture_closed(call: Call, habits: frozenset[float] | None) -> Capture:
    """`capture_guarded` for one of our own functions, which read nothing but their arguments."""
    trace = Trace(TracedArray, habits)
    try:
        return _capture(call, call.function, trace, Sandbox(trace).stand_in)
    except Unguardable:
        return capture_once(call, habits, "an argument is not an array or a number")


def capture_once(call: Call, habits: frozenset[float] | None, reason: str) -> Capture:
    """A capture from the real function, good for this call alone."""
    trace = Trace(TracedArray, habits)
    trace.reason = reason

    def as_it_is(position: int) -> Any:
        value = trace.guards[position].value
        if is_tuple(value) and any(isinstance(item, (np.ndarray, tuple)) for item in value):
            return items_of(trace, position, as_it_is)
        return _array(trace, position) if isinstance(value, np.ndarray) else value

    return _capture(call, call.function, trace, as_it_is)


def argument_names(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [own.name for own in parameters if own.kind <= own.POSITIONAL_OR_KEYWORD]
    return [*names, *(f"argument {i + 1}" for i in range(len(names), count))][:count]


def _capture(
    call: Call, function: Callable[..., Any], trace: Trace, static: Callable[[int], Any]
) -> Capture:
    """`static` gives what the function gets for an argument that is no array or number."""

    def argument(position: int) -> Any:
        guard = trace.guards[position]
        if type(guard.value) is int and abs(guard.value) < INTEGER_REACH:
            guard.low, guard.high = 1 - INTEGER_REACH, INTEGER_REACH - 1
        elif is_foreign_array(guard.value) and not isinstance(guard.value, (type, str)):
            array = _array(trace, position)
            array.listed = call.lists.get(id(guard.value))
            return array
        elif type(guard.value) is not float:
            return static(position)
        return TracedNumber(trace, trace.input(position), guard.value)

    trace.watch(Guard(call.out, Test.SAME), "out")
    trace.watch(Guard(call.kwargs or None, Test.SAME), "")
    names = argument_names(call.function, len(call.args))
    positions = [
        trace.watch(Guard(value, Test.TYPE), name)
        for value, name in zip(call.args, names, strict=True)
    ]
    targets = _targets(trace, call.out)
    with trace.recording():
        args = [argument(position) for position in positions]
        kwargs = items_of(trace, _KEYWORDS, argument) if call.kwargs else {}
        results: list[Any] = []
        outline = _take_apart(function(*args, **kwargs), results)
        if targets and len(targets) != len(results):
            raise ValueError(f"out holds {len(targets)} arrays, for {len(results)} results")
        outputs = [
            fitted(trace, result, trace.input(target), trace.names[target])
            for result, target in zip(results, targets, strict=False)
        ] or [node_of(trace, result, result.dtype) for result in map(as_strong, results)]
    return Capture(trace, tuple(outputs), targets, outline)


def _array(trace: Trace, position: int) -> TracedArray:
    value, name = trace.guards[position].value, trace.names[position]
    check_array(value, name)
    if trace.reason and isinstance(value, np.ndarray):  # the real function may reach it otherwise
        trace.lock(value)
    tracer = TracedArray(trace, trace.input(position))
    tracer.name = name
    return tracer


def _targets(trace: Trace, out: Any) -> tuple[int, ...]:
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
    return items_of(trace, _OUT, target) if type(out) is tuple else (target(_OUT),)


def _may_overlap_itself(array: np.ndarray) -> bool:
    """False where each axis steps past all that the finer ones span, as in any slice."""
    span = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if array.size and extent > 1 and stride < span:
            return True
        span += stride * (extent - 1)
    return False


def _take_apart(result: Any, leaves: list[Any]) -> Any:
    """The outline of `result`, whose arrays and numbers go to `leaves`."""
    if not isinstance(result, Tracer) and isinstance(result, (tuple, list, dict)):
        return _rebuilt(result, lambda item: _take_apart(item, leaves))
    if result is None:
        raise TypeError("a fused function must return an array or a tuple of them, not None")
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
    if isinstance(container, dict):
        return {key: convert(item) for key, item in container.items()}
    return getattr(type(container), "_make", type(container))(map(convert, container))
