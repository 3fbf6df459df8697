"""Running a function on tracers, to get the graph of one call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opsmith.graph.node import Node
from opsmith.interop.numpy.arrays import TracedArray
from opsmith.interop.numpy.numbers import TracedNumber, is_kernel_number
from opsmith.interop.numpy.promotion import as_strong, check_array, is_foreign_array, node_of
from opsmith.interop.numpy.writes import fitted
from opsmith.runtime.dispatch import KEYWORDS, Test
from opsmith.runtime.guards import Guard
from opsmith.tracing.purity import is_tuple
from opsmith.tracing.request import Request
from opsmith.tracing.results import out_positions, take_apart
from opsmith.tracing.sandbox import Sandbox, Unguardable, items_of
from opsmith.tracing.trace import Precedent, Trace

# An argument is compared whole up to this size, and beyond it at this many evenly spaced places.
_MOST_COMPARED, _SAMPLES = 65_536, 1024


class Capture(NamedTuple):
    trace: Trace
    outputs: tuple[Node, ...]
    targets: tuple[int, ...]  # where each `out` is among the call's values
    outline: Any  # what the function returned, with None for each array


def capture_guarded(request: Request, precedent: Precedent | None) -> Capture:
    """A capture that serves every call that passes its guards. Raises `Unguardable` if none can."""
    trace = Trace(TracedArray, precedent)
    sandbox = Sandbox(trace)

    def argument(position: int) -> Any:
        if is_kernel_number(trace.guards[position].value):
            return TracedNumber(trace, position)
        tracer = _array(request, trace, position)
        return sandbox.stand_in(position) if tracer is None else tracer

    function = request.function
    try:
        capture = _capture(
            request, function if request.is_closed else sandbox.root(function), trace, argument
        )
        sandbox.finish()
    except Exception as error:  # if it is the function's own, the real one will raise it again
        cause = f"it needs to {trace.refused}" if trace.refused else f"stand-ins gave {error!r}"
        raise Unguardable(trace.reason or cause) from None
    if trace.reason:
        raise Unguardable(trace.reason)
    return capture


def capture_once(request: Request, precedent: Precedent | None, reason: str) -> Capture:
    """A capture from the real function, good for this call alone. Only arrays are traced."""
    trace = Trace(TracedArray, precedent)
    trace.reason = reason
    fingerprints: dict[int, bytes] = {}

    def argument(position: int) -> Any:
        value = trace.guards[position].value
        if is_tuple(value) and any(isinstance(item, (np.ndarray, tuple)) for item in value):
            return items_of(trace, position, argument)
        tracer = None if is_kernel_number(value) else _array(request, trace, position)
        if tracer is None:
            return value
        fingerprints[position] = _fingerprint(value)
        return tracer

    capture = _capture(request, request.function, trace, argument)
    # Kernels run after the function, which may have reached an argument by another name.
    for position, before in fingerprints.items():
        if _fingerprint(trace.guards[position].value) != before:
            raise trace.refuse(f"write to {trace.names[position]}", "do that after the call")
    return capture


def _fingerprint(array: np.ndarray) -> bytes:
    is_small = array.size <= _MOST_COMPARED
    return (array if is_small else array.flat[:: array.size // _SAMPLES | 1]).tobytes()


def _array(request: Request, trace: Trace, position: int) -> TracedArray | None:
    """The tracer for an argument, if that is an array."""
    value, name = trace.guards[position].value, trace.names[position]
    if not is_foreign_array(value) or isinstance(value, str):
        return None
    check_array(value, name)
    tracer = TracedArray(trace, trace.input(position))
    tracer.name, tracer.listed = name, request.lists.get(id(value))
    return tracer


def _capture(
    request: Request, function: Callable[..., Any], trace: Trace, argument: Callable[[int], Any]
) -> Capture:
    """`argument` gives what the function gets for the value at a position."""
    trace.watch(Guard(request.out, Test.SAME), "out")
    trace.watch(Guard(request.kwargs or None, Test.SAME), "")
    positions = [
        trace.watch(Guard(value, Test.TYPE), name)
        for value, name in zip(request.args, request.names, strict=True)
    ]
    targets = out_positions(trace, request.out)
    with trace.recording():
        args = [argument(position) for position in positions]
        kwargs = items_of(trace, KEYWORDS, argument) if request.kwargs else {}
        own = [TracedArray(trace, trace.input(at)) for at in targets if request.has_own_out]
        if own:  # the function may read it, as well as write to it
            kwargs["out"] = tuple(own) if type(request.out) is tuple else own[0]
        results: list[Any] = []
        outline = take_apart(function(*args, **kwargs), results)
        if trace.swallowed:  # so the function took a path that it would not have taken unfused
            raise trace.swallowed
        if own and list(map(id, own)) != list(map(id, results)):
            raise trace.refuse("return anything but the out that it was given", "return out")
        if targets and len(targets) != len(results):
            raise ValueError(f"out holds {len(targets)} arrays, for {len(results)} results")
        outputs = [
            fitted(trace, result, trace.input(target), trace.names[target])
            for result, target in zip(results, targets, strict=False)
        ] or [node_of(trace, result, result.dtype) for result in map(as_strong, results)]
    return Capture(trace, tuple(outputs), targets, outline)
