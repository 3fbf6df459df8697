"""`fuse`: from a Python function to one that runs compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opsmith.interop.numpy.promotion import as_array
from opsmith.interop.numpy.writes import inline
from opsmith.plan.steps import KernelStep
from opsmith.runtime.launch import Work
from opsmith.runtime.program import program_for
from opsmith.runtime.routes import MISS, Routes, make_route
from opsmith.tracing.capture import (
    Call,
    Capture,
    argument_names,
    capture_closed,
    capture_guarded,
    capture_once,
    put_together,
)
from opsmith.tracing.trace import Tracer, current_trace

R = TypeVar("R")


def fuse(function: Callable[..., R]) -> Callable[..., R]:
    """Compile a function of NumPy arrays into vectorised, threaded code.

    The result takes the function's arguments plus `out=`, an array or a tuple of them.

    >>> import numpy as np, opsmith as ops
    >>> @ops.fuse
    ... def bump(x, width=1.0):
    ...     return np.where(abs(x) < width, 1 - (x / width) ** 2, 0)
    >>> bump(np.arange(3.0), width=2.0)
    array([1.  , 0.75, 0.  ])
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, not a {type(function).__name__}")
    return Compiled(function, is_closed=False).wrapper


class Compiled:
    """The workings of a fused function. Ours are closed: they read only their arguments."""

    def __init__(self, function: Callable[..., Any], is_closed: bool, arity: int = 0) -> None:
        self.function, self.is_closed = function, is_closed
        self.routes = Routes()
        self._habits: frozenset[float] | None = None
        self._reason, self._retraces = "", 0
        self.wrapper = functools.wraps(function, updated=())(self._entry(arity))
        vars(self.wrapper)["compiled"] = self

    def _entry(self, arity: int) -> Callable[..., Any]:
        """A plain function, which is called faster than an instance, binds and pickles.

        Python enters one with fixed parameters 50 ns sooner, a fifth of a small call.
        """
        routes, learn = self.routes, self._learn

        def unary(x: Any, out: Any = None) -> Any:
            result = routes.dispatch(routes.table, (x,), None, out)
            return result if result is not MISS else learn((x,), {}, out)

        def binary(x1: Any, x2: Any, out: Any = None) -> Any:
            result = routes.dispatch(routes.table, (x1, x2), None, out)
            return result if result is not MISS else learn((x1, x2), {}, out)

        def general(*args: Any, out: Any = None, **kwargs: Any) -> Any:
            result = routes.dispatch(routes.table, args, kwargs or None, out)
            return result if result is not MISS else learn(args, kwargs, out)

        entries: list[Callable[..., Any]] = [general, unary, binary]
        return entries[arity]

    def prepare(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Call:
        """The call, with lists of numbers made arrays."""
        lists: dict[int, list[Any]] = {}

        def prepared(value: Any, name: str | int) -> Any:
            if not self._is_array_like(value):
                return value
            if isinstance(name, int):
                name = argument_names(self.function, len(args))[name]
            array = as_array(value, name)
            lists[id(array)] = value
            return array

        args = tuple([prepared(value, position) for position, value in enumerate(args)])
        kwargs = {name: prepared(value, name) for name, value in kwargs.items()}
        return Call(self.function, args, kwargs, out, lists)

    def _is_array_like(self, value: Any) -> bool:
        if self.is_closed:
            return isinstance(value, (list, tuple, range))
        while type(value) is list and value and type(value[0]) in (list, tuple):
            value = list(value[0])
        return type(value) is list and all(
            type(item) in (bool, int, float) or isinstance(item, np.number) for item in value[:1]
        )

    def capture(self, call: Call) -> Capture:
        if self.is_closed:
            capture = capture_closed(call, self._habits)
        else:
            # What could not be guarded may depend on the call, so try again now and then.
            attempt = self._reason
            if self._retraces.bit_count() <= 1:
                attempt = capture_guarded(call, self._habits)  # type: ignore[assignment]
            if isinstance(attempt, str):
                capture = capture_once(call, self._habits, attempt)
                self._reason, self._retraces = attempt, self._retraces + 1
            else:
                capture, self._retraces = attempt, 0
        if self._habits is None:
            self._habits = frozenset(capture.trace.constants)
        return capture

    def _learn(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
        """Serve a call that no route takes, and add a route for it if there can be one."""
        is_traced = any(map(_holds_tracer, (*args, *kwargs.values(), out)))
        if is_traced or (current_trace() and not self.is_closed):
            return inline(self.function, *args, out=out, **kwargs)
        call, routes = self.prepare(args, kwargs, out), self.routes
        native = (call.args, call.kwargs or None, out)
        if call.lists and (result := routes.dispatch(routes.table, *native)) is not MISS:
            return result
        capture = self.capture(call)
        run = _runner(capture)
        if not capture.trace.reason:
            routes.add(make_route(capture.trace.guards, len(args), run, _work(capture)))
            if (result := routes.dispatch(routes.table, *native)) is not MISS:
                return result
        return run(*capture.trace.values)


def _holds_tracer(value: Any) -> bool:
    return any(map(_holds_tracer, value[:8])) if type(value) is tuple else isinstance(value, Tracer)


def _runner(capture: Capture) -> Callable[..., Any]:
    """A function of a call's values. It holds none of this call's."""
    program, targets, outline = program_for(capture.outputs), capture.targets, capture.outline

    def run(*values: Any) -> Any:
        return put_together(outline, iter(program.run(values, [values[at] for at in targets])))

    return run


def _work(capture: Capture) -> Work | None:
    """The launch that is the whole call, if one is: it then runs with no Python in between."""
    steps, outline = program_for(capture.outputs).steps, capture.outline
    is_flat = outline is None or (type(outline) is tuple and all(x is None for x in outline))
    if len(steps) != 1 or not isinstance(steps[0], KernelStep) or not is_flat:
        return None
    targets = capture.targets or [None] * len(capture.outputs)
    sources = [node.attr for node in steps[0].inputs]
    return Work(steps[0].body, sources, targets, returns_tuple=outline is not None)
