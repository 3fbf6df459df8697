"""NumPy's functions that are not ufuncs, written over those that are."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opsmith.graph.dtypes import BOOL, FLOAT32, FLOAT64, DType, is_narrow_float
from opsmith.graph.node import Node
from opsmith.graph.operator import BROADCAST, WHERE, Library, Operator
from opsmith.graph.primitives import at_least, at_most, is_nan, select
from opsmith.interop.numpy.promotion import (
    apply,
    as_operand,
    as_strong,
    beyond,
    check_dtype,
    common_dtype,
    float_dtype,
    kind_of,
    node_of,
    results_of,
    strong,
    traced,
)
from opsmith.interop.numpy.ufuncs import call_ufunc
from opsmith.interop.numpy.writes import fitted, write, write_results
from opsmith.tracing.trace import Tracer, trace_for

F = TypeVar("F", bound=Callable[..., Any])

_ABSENT: Any = object()
# A tie keeps x, so -0.0 survives a bound of zero. The tests for NaN fold away on constants.
_CLIP = Operator(
    "clip",
    lambda x, low, high: select(
        is_nan(low), low, select(is_nan(high), high, at_most(at_least(x, low), high))
    ),
)

FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.shape: lambda a: () if a.is_number else a.shape,
    np.ndim: lambda a: 0 if a.is_number else a.ndim,
    np.size: lambda a, axis=None: math.prod(np.shape(a)) if axis is None else a.shape[axis],
    np.real: lambda val: val,
    np.imag: lambda val: val.imag,
    np.isrealobj: lambda x: True,
    np.iscomplexobj: lambda x: False,
    np.isposinf: lambda x, out=None: np.equal(x, math.inf, out=out),
    np.isneginf: lambda x, out=None: np.equal(x, -math.inf, out=out),
    np.fix: lambda x, out=None: np.trunc(x, out=out),
}


def _stands_for(*originals: Callable[..., Any]) -> Callable[[F], F]:
    def register(function: F) -> F:
        FUNCTIONS.update(dict.fromkeys(originals, function))
        return function

    return register


def array_function(_: Tracer, function: Callable[..., Any], __: Any, args: Any, kwargs: Any) -> Any:
    """Every tracer's `__array_function__`. One that we lack still runs on known numbers."""
    if function in FUNCTIONS:
        return FUNCTIONS[function](*args, **kwargs)

    def known(value: Any) -> Any:
        if not isinstance(value, Tracer):
            return type(value)(map(known, value)) if type(value) in (list, tuple) else value
        if not value.trace.is_known(value.node):
            action = f"call {function.__module__}.{function.__name__}"
            way_out = "call it outside, and pass its result in"
            raise value.trace.refuse(f"{action} on {value.trace.origin(value.node)}", way_out)
        return value.concrete()

    return function(*known(args), **{name: known(value) for name, value in kwargs.items()})


def _example(operand: Any) -> Any:
    """A value that promotes as `operand` does, with which to ask NumPy for a dtype."""
    kind = kind_of(operand)
    return kind(1) if isinstance(kind, type) else np.empty(0, kind)


@_stands_for(np.result_type)
def _result_type(*values: Any) -> DType:
    return np.result_type(*(_example(x) if isinstance(x, Tracer) else x for x in values))


@_stands_for(np.astype)
def astype(x: Any, dtype: Any, *, copy: bool = True) -> Any:
    """`x` converted to `dtype`. Floats truncate towards zero on their way to integers."""
    source, dtype = as_strong(x, "x"), check_dtype(np.dtype(dtype), "the result of astype")
    trace = trace_for(source)
    node = node_of(trace, source, source.dtype)
    if node.dtype == dtype and not copy and isinstance(source, Tracer):
        return source
    # Narrow floats are held unrounded, so their casts do something even to their own dtype.
    is_needed = node.dtype != dtype or is_narrow_float(dtype)
    return traced(trace.record("cast", dtype, (node,)) if is_needed else node, [source])


@_stands_for(np.copy)
def _copy(a: Any, order: str = "K", subok: bool = False) -> Any:
    return traced(a.node, [a])


@_stands_for(np.copyto)
def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    write(dst, src, where, casting)


@_stands_for(np.where)
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where `condition` holds, and `y` elsewhere."""
    if x is None or y is None:
        raise trace_for().refuse("call np.where for indices", "give it both choices, x and y")
    x, y = as_operand(x, "x"), as_operand(y, "y")
    return _choose(as_operand(condition, "condition"), x, y, common_dtype([x, y]))


def _choose(condition: Any, x: Any, y: Any, dtype: DType) -> Any:
    def fitting(choice: Any) -> Any:
        """Unlike a ufunc, `np.where` may wrap a Python int that is out of range."""
        return np.where(True, int(choice), dtype.type())[()] if beyond(choice, dtype) else choice

    return apply(WHERE, [condition, fitting(x), fitting(y)], [BOOL, dtype, dtype, dtype])


def clip(x: Any, min: Any = None, max: Any = None) -> Any:
    """`x`, limited to the range from `min` to `max`. Either may be None, and NaN passes."""
    return _limited(x, min, max)


def _limited(x: Any, min: Any, max: Any, dtype: Any = None) -> Any:
    def bound(value: Any, name: str, side: int) -> Any:
        """None for a Python int that no element could pass."""
        value = None if value is None else as_operand(value, name)
        return None if value is None or beyond(value, x.dtype) == side else value

    x = as_strong(x, "x")
    low, high = bound(min, "min", -1), bound(max, "max", 1)
    if low is None and high is None:
        return call_ufunc(np.positive, x, dtype=dtype)
    if low is None or high is None:
        ufunc, limit = (np.minimum, high) if low is None else (np.maximum, low)
        return call_ufunc(ufunc, x, limit, dtype=dtype)
    # NumPy keeps the ufunc behind np.clip private, so a call on nothing finds its dtype.
    nothing = np.clip(_example(x), _example(low), _example(high), dtype=dtype)
    dtype = check_dtype(nothing.dtype, "the result of clip")
    return apply(_CLIP, [x, low, high], [dtype] * 4)


@_stands_for(np.clip)
def _clip(
    a: Any, a_min: Any = _ABSENT, a_max: Any = _ABSENT, out: Any = None, **options: Any
) -> Any:
    if a_min is _ABSENT and a_max is _ABSENT:
        a_min, a_max = options.pop("min", None), options.pop("max", None)
    elif a_min is _ABSENT or a_max is _ABSENT:
        raise TypeError("np.clip needs both a_min and a_max; give None for no bound")
    elif options.keys() & {"min", "max"}:
        raise ValueError("np.clip takes a_min and a_max, or min and max, but not both pairs")
    dtype = options.pop("dtype", None)
    if options:
        raise trace_for().refuse(f"pass {', '.join(options)} to np.clip", "use astype or np.where")
    return write_results(_limited(a, a_min, a_max, dtype), out)


def round(x: Any, decimals: int = 0) -> Any:
    """`x` rounded to that many decimal places, with ties to even."""
    x, decimals = as_strong(x, "x"), operator.index(decimals)
    dtype = x.dtype
    if dtype.kind in "iu":
        return astype(x if decimals >= 0 else round(astype(x, FLOAT64), decimals), dtype)
    if decimals == 0:
        return call_ufunc(np.rint, x)
    if dtype == BOOL:
        raise TypeError("x is boolean, so it has no decimals; convert it with .astype(float)")
    if is_narrow_float(dtype):  # which would not hold the power of ten
        return astype(round(astype(x, FLOAT32), decimals), dtype)
    # Multiplied up as NumPy's is, which rounds unlike `**`, and is infinite from the 309th on.
    unit = math.prod([10.0] * min(abs(decimals), 309))
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    return astype(call_ufunc(back, call_ufunc(np.rint, call_ufunc(there, x, unit)), unit), dtype)


@_stands_for(np.round, np.around)
def _round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    return write_results(round(a, decimals), out)


@_stands_for(np.full_like)
def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Any:
    trace = trace_for(a, fill_value)
    if shape is not None:
        raise trace.refuse("pass shape= to np.full_like or its siblings", "use np.full")
    dtype = a.node.dtype if dtype is None else check_dtype(np.dtype(dtype), "the new array")
    blank = trace.record("call", dtype, (trace.constant(0, dtype), a.node), BROADCAST)
    fill_value = as_operand(fill_value)
    return traced(fitted(trace, fill_value, blank, "the new array", "unsafe"), [a, fill_value])


@_stands_for(np.zeros_like, np.empty_like)
def _zeros_like(a: Any, *args: Any, **options: Any) -> Any:
    return full_like(a, 0, *args, **options)


@_stands_for(np.ones_like)
def _ones_like(a: Any, *args: Any, **options: Any) -> Any:
    return full_like(a, 1, *args, **options)


@_stands_for(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions, choices = [*map(as_operand, condlist)], [*map(as_operand, choicelist)]
    if len(conditions) != len(choices) or not choices:
        raise ValueError("np.select needs as many choices as conditions, and at least one")
    if any(strong(kind_of(condition)) != BOOL for condition in conditions):
        raise TypeError("the conditions of np.select must be boolean; compare them with 0")
    result = as_operand(default)
    dtype = common_dtype([*choices, result])
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = _choose(condition, choice, result, dtype)
    return result


@_stands_for(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    coefficients = _elements(p) if isinstance(p, Tracer) else [*map(as_operand, p)]
    # NumPy makes an array of them, so Python floats count as float64 here.
    dtype = np.result_type(np.bool_, *(strong(kind_of(own)) for own in coefficients))
    x = as_strong(x, "x")
    total = np.zeros_like(x)
    for coefficient in coefficients:
        is_traced = isinstance(coefficient, Tracer)
        total = total * x + (astype(coefficient, dtype) if is_traced else dtype.type(coefficient))
    return total


def _elements(vector: Any) -> list[Any]:
    if vector.ndim != 1:
        raise ValueError(f"np.polyval needs a vector of coefficients, not shape {vector.shape}")
    count, dtype = len(vector), strong(kind_of(vector))
    call = Node("library", dtype, (vector.node,), Library(tuple, count))
    return results_of(call, [dtype] * count)


@_stands_for(np.nan_to_num)
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    dtype = strong(kind_of(x))
    result = _copy(x)
    if dtype.kind == "f":
        huge = np.finfo(dtype).max
        write(result, nan, np.isnan(x))
        write(result, huge if posinf is None else posinf, x == math.inf)
        write(result, -huge if neginf is None else neginf, x == -math.inf)
    return result if copy else write(x, result)


@_stands_for(np.sinc)
def _sinc(x: Any) -> Any:
    angle = math.pi * astype(x, float_dtype([x]))
    return where(angle == 0, 1, np.sin(angle) / angle)


@_stands_for(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b = as_operand(a), as_operand(b) * 1.0
    is_close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return is_close | np.isnan(a) & np.isnan(b) if equal_nan else is_close
