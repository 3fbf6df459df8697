"""Making a functor from a formula over `opsmith`'s functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import opsmith as ops
from opsmith.graph.dtypes import BOOL, DType
from opsmith.interop.numpy.promotion import common_dtype, float_dtype, node_of, traced
from opsmith.operators.define import Function, operands_of, public
from opsmith.tracing.trace import trace_for


def _functor(formula: Function, dtype_of: Callable[[Sequence[Any]], DType] | None) -> Function:
    """Export a formula, whose operands are first converted to one dtype if there is a rule."""

    @functools.wraps(formula)
    def function(*args: Any, **kwargs: Any) -> Any:
        operands = operands_of(formula, args, kwargs)
        if dtype_of:
            trace, dtype = trace_for(*operands), dtype_of(operands)
            operands = [traced(node_of(trace, x, dtype), [x]) for x in operands]
        return formula(*operands)

    wrapper = public(function)
    wrapper.__module__ = "opsmith.mshadow"
    return wrapper


def _number_dtype(operands: Sequence[Any]) -> DType:
    """Arithmetic takes booleans as int8, as NumPy's `square` and `remainder` do."""
    dtype = common_dtype(operands)
    return np.dtype(np.int8) if dtype == BOOL else dtype


# Decorators, named for what becomes of the operands' dtypes.
unconverted = functools.partial(_functor, dtype_of=None)
same_dtype = functools.partial(_functor, dtype_of=common_dtype)
arithmetic = functools.partial(_functor, dtype_of=_number_dtype)
real = functools.partial(_functor, dtype_of=float_dtype)


def comparison(name: str, compare: Function) -> Function:
    def formula(a: Any, b: Any) -> Any:
        return ops.astype(compare(a, b), common_dtype([a, b]))

    formula.__name__ = formula.__qualname__ = name
    formula.__doc__ = f"`{compare.__name__}(a, b)` as 1 or 0, in the operands' dtype."
    return unconverted(formula)  # converting would round a large int64 beside a uint64
