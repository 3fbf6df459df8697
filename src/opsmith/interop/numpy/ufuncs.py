"""Calls of ufuncs: our own operators where we have them, and library steps for the rest."""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsmith.approx.power import LONGEST_CHAIN
from opsmith.graph.dtypes import BOOL, INT64, DType
from opsmith.graph.node import Node
from opsmith.graph.operator import WHERE, Library, Operator
from opsmith.interop.numpy.promotion import (
    apply,
    as_operand,
    as_strong,
    beyond,
    kind_of,
    loop_dtypes,
    node_of,
    results_of,
    strong,
    traced,
)
from opsmith.interop.numpy.writes import write_results
from opsmith.tracing.trace import Tracer, trace_for

# By the name of a NumPy or SciPy ufunc, an operator for each of its results.
OPERATORS: dict[str, tuple[Operator, ...]] = {}

_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
# NumPy computes these powers exactly, so they have kernels of their own even as float arguments.
_EXACT_EXPONENTS = (-1, 0, 0.5, 1, 2)


def call_ufunc(
    ufunc: np.ufunc, *values: Any, dtype: Any = None, casting: str = "same_kind", where: Any = True
) -> Any:
    """The results, of which the caller will keep only those at `where`."""
    convert = as_strong if ufunc.nin == 1 else as_operand  # a lone number has nothing to adapt to
    operands = [convert(x, f"operand {i} of {ufunc.__name__}") for i, x in enumerate(values, 1)]
    if ufunc in _COMPARISONS:
        operands = _comparable(*operands)
    dtypes = loop_dtypes(ufunc, operands, dtype, casting)
    if ufunc in (np.power, np.float_power):
        operands[1] = _exponent(operands[0], operands[1])
        if dtypes[1].kind == "i":
            operands[1] = _non_negative(operands[1], where)

    name, inputs, outputs = ufunc.__name__, dtypes[: ufunc.nin], dtypes[ufunc.nin :]
    homes = (np, sys.modules.get("scipy.special"))
    if name in OPERATORS and any(getattr(home, name, None) is ufunc for home in homes):
        pairs = zip(OPERATORS[name], outputs, strict=True)
        results = [apply(own, operands, (*inputs, output)) for own, output in pairs]
    else:
        results = call_library(ufunc, operands, inputs, outputs)
    return tuple(results) if ufunc.nout > 1 else results[0]


def array_ufunc(_: Tracer, ufunc: np.ufunc, method: str, *values: Any, **options: Any) -> Any:
    """Every tracer's `__array_ufunc__`."""
    trace = trace_for(*values)
    if method != "__call__" or ufunc.signature:
        name = ufunc.__name__ + ("" if ufunc.signature else f".{method}")
        raise trace.refuse(f"call {name}, which is not elementwise", "call it outside")
    out, where = options.pop("out", None), options.pop("where", True)
    dtype, casting = options.pop("dtype", None), options.pop("casting", "same_kind")
    if options:
        raise trace.refuse(f"pass {', '.join(options)} to {ufunc.__name__}", "use dtype= or astype")
    if where is not True and out is None:
        raise trace.refuse(f"pass where= without out= to {ufunc.__name__}", "use np.where")
    results = call_ufunc(ufunc, *values, dtype=dtype, casting=casting, where=where)
    return write_results(results, out, where, casting)


def call_library(
    function: Callable[..., Any],
    operands: Sequence[Any],
    inputs: Sequence[DType],
    outputs: Sequence[DType],
) -> list[Any]:
    """The results of an elementwise function that runs between kernels."""
    trace = trace_for(*operands)

    def argument(x: Any, dtype: DType) -> Node:
        if isinstance(x, Tracer):
            return node_of(trace, x, dtype)
        with np.errstate(all="ignore"):
            return trace.snapshot(np.asarray(x, dtype)[()])

    args = tuple(argument(x, dtype) for x, dtype in zip(operands, inputs, strict=True))
    call = trace.record("library", outputs[0], args, Library(function, len(outputs)))
    return results_of(call, outputs, operands)


def _comparable(a: Any, b: Any) -> list[Any]:
    """NumPy compares integers with any Python int, however far beyond their range."""
    if kind_of(a) is kind_of(b) is int and (beyond(a, INT64) or beyond(b, INT64)):
        return [int(int(a) > int(b)), int(int(a) < int(b))]  # small numbers in the same order

    def within(operand: Any, other: Any) -> Any:
        dtype = strong(kind_of(other))
        side = beyond(operand, INT64 if dtype.kind == "b" else dtype)
        return side * math.inf if side else operand

    return [within(a, b), within(b, a)]


def _exponent(base: Any, exponent: Any) -> Any:
    """The exponent as a constant, where that makes a power cheap."""
    kind = kind_of(exponent)
    if isinstance(exponent, Tracer) and exponent.is_number and not isinstance(kind_of(base), type):
        number: Any = exponent
        if strong(kind).kind in "iu":
            is_special = -LONGEST_CHAIN <= number <= LONGEST_CHAIN
        else:
            is_special = -1 <= number <= 2 and number in _EXACT_EXPONENTS
        if is_special:
            exponent = exponent.concrete()
    if not isinstance(exponent, (Tracer, np.ndarray)):
        halves = 2 * float(exponent)
        if abs(halves) <= 2 * LONGEST_CHAIN and halves.is_integer():
            trace_for().keep_literal(float(exponent))
    return exponent


def _non_negative(exponent: Any, where: Any) -> Any:
    """The exponent of an integer power, once checked at the elements that NumPy would compute."""
    dtype = strong(kind_of(exponent))
    if dtype.kind != "i":
        return exponent
    is_traced_array = isinstance(exponent, Tracer) and not exponent.is_number
    if is_traced_array and exponent.mask is not None:
        where = traced(exponent.mask, [exponent])
    elif where is True and not is_traced_array:
        _check_exponents(-np.any(operator.lt(exponent, 0)).astype(int))  # asks only for the sign
        return exponent
    if where is not True:
        exponent = apply(WHERE, [as_operand(where), exponent, 0], [BOOL, dtype, dtype, dtype])
    return call_library(_check_exponents, [exponent], [dtype], [dtype])[0]


def _check_exponents(exponents: Any) -> Any:
    if np.min(exponents, initial=0) < 0:
        raise ValueError("Integers to negative integer powers are not allowed; use a float base")
    return exponents
