"""`fuse`: from a Python function to one that runs compiled."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from opsmith.interop.numpy.writes import inline
from opsmith.plan.steps import KernelStep
from opsmith.runtime.launch import Work
from opsmith.runtime.program import program_for
from opsmith.runtime.routes import MISS, Routes, make_route
from opsmith.tracing.capture import Capture, capture_guarded, capture_once
from opsmith.tracing.request import Request, parameters_of, takes_out
from opsmith.tracing.results import put_together
from opsmith.tracing.sandbox import Unguardable
from opsmith.tracing.trace import Precedent, Tracer, current_trace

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
        self._precedent: Precedent | None = None
        self._reason, self._unguarded_calls = "", 0
        self.wrapper = functools.wraps(function, updated=())(self._entry(arity))
        vars(self.wrapper)["compiled"] = self

    def _entry(self, arity: int) -> Callable[..., Any]:
        """A plain function, which is called faster than an instance, binds and pickles.

        Python enters one with fixed parameters 50 ns sooner, a fifth of a small call.
        """
        dispatch = self.routes.dispatch

        def learn(args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
            nonlocal dispatch
            result = self._learn(args, kwargs, out)
            dispatch = self.routes.dispatch
            return result

        def unary(x: Any, out: Any = None) -> Any:
            result = dispatch(out, None, x, None)
            return result if result is not MISS else learn((x,), {}, out)

        def binary(x1: Any, x2: Any, out: Any = None) -> Any:
            result = dispatch(out, None, x1, x2, None)
            return result if result is not MISS else learn((x1, x2), {}, out)

        def general(*args: Any, out: Any = None, **kwargs: Any) -> Any:
            result = dispatch(out, kwargs or None, args)
            return result if result is not MISS else learn(args, kwargs, out)

        entries: list[Callable[..., Any]] = [general, unary, binary]
        return entries[arity]

    @functools.cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return parameters_of(self.function)

    @property
    def has_own_out(self) -> bool:
        return takes_out(self._parameters)

    def request(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Request:
        return Request(self.function, self._parameters, args, kwargs, out, self.is_closed)

    def capture(self, request: Request, may_skip_guards: bool = False) -> Capture:
        # What cannot be guarded may depend on the call, so try again after 1, 2, 4, ... calls.
        is_time_to_retry = self._unguarded_calls.bit_count() <= 1
        capture = None
        if is_time_to_retry or self.is_closed or not may_skip_guards:
            try:
                capture, self._unguarded_calls = capture_guarded(request, self._precedent), 0
            except Unguardable as failure:
                self._reason = str(failure)
        if capture is None:
            capture = capture_once(request, self._precedent, self._reason)
            self._unguarded_calls += 1
        self._precedent = self._precedent or capture.trace.numbers
        return capture

    def _learn(self, args: tuple[Any, ...], kwargs: dict[str, Any], out: Any) -> Any:
        """Serve a call that no route takes, and add a route for it if there can be one."""
        is_traced = any(map(_holds_tracer, (*args, *kwargs.values(), out)))
        if is_traced or (current_trace() and not self.is_closed):
            given = {} if out is None else {"out": out}
            return inline(self.function, self.has_own_out, *args, **kwargs, **given)
        request, routes = self.request(args, kwargs, out), self.routes
        native = (out, request.kwargs or None, request.args)
        if request.lists and (result := routes.dispatch(*native)) is not MISS:
            return result
        capture = self.capture(request, may_skip_guards=True)
        run = _runner(capture)
        if not capture.trace.reason:
            routes.add(make_route(capture.trace.guards, len(args), run, _work(capture)))
            if (result := routes.dispatch(*native)) is not MISS:
                return result
        return run(*capture.trace.values)


def _holds_tracer(value: Any) -> bool:
    return (
        any(map(_holds_tracer, value[:8]))
        if type(value) in (tuple, list)
        else isinstance(value, Tracer)
    )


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
