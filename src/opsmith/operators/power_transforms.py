"""The Box-Cox and Yeo-Johnson transforms."""

import math
from typing import Any

import numpy as np

from opsmith.approx import box_cox as formulas
from opsmith.graph.node import Node, Shape
from opsmith.graph.operator import Library, Operator
from opsmith.graph.primitives import at_least
from opsmith.interop.numpy.functions import astype
from opsmith.interop.numpy.promotion import apply, as_operand, float_dtype, node_of, results_of
from opsmith.operators.define import floating, public
from opsmith.tracing.trace import trace_for

CLAMP = 1e-6

box_cox = floating(
    formulas.box_cox, "(x ** lmbda - 1) / lmbda, or log(x) where lmbda is 0.", scipy_name="boxcox"
)
inv_box_cox = floating(formulas.inv_box_cox, "The inverse of box_cox.", scipy_name="inv_boxcox")
yeo_johnson = floating(
    formulas.yeo_johnson, "box_cox(1 + x, lmbda), or -box_cox(1 - x, 2 - lmbda) for x < 0."
)
inv_yeo_johnson = floating(formulas.inv_yeo_johnson, "The inverse of yeo_johnson.")

_SHIFTED_BOX_COX = Operator(
    "shifted_box_cox",
    lambda x, power, shift: formulas.box_cox(at_least(x + shift, CLAMP), power),
    is_costly=True,
)


@public
def batch_box_cox(data: Any, lambda1: Any, lambda2: Any) -> Any:
    """`box_cox(maximum(data + lambda2, 1e-6), lambda1)`, with a pair of lambdas for each column.

    The first axis of `data` counts rows, and all its others together count columns. Each lambda
    has one element for each column, in any shape.
    """
    data, lambda1, lambda2 = map(as_operand, (data, lambda1, lambda2))
    dtype = float_dtype([data, lambda1, lambda2])
    shape = node_of(trace_for(data), data, dtype).shape  # which leaves the row count free
    if not shape:
        raise ValueError("data must have at least one axis; use box_cox for a single number")
    if not math.prod(shape):
        return astype(data, dtype)
    lambdas = [_as_row(lambda1, "lambda1", shape), _as_row(lambda2, "lambda2", shape)]
    return apply(_SHIFTED_BOX_COX, [data, *lambdas], [dtype] * 4)


def _as_row(values: Any, name: str, table: Shape) -> Any:
    """`values` in a shape that broadcasts along the rows of `table`."""
    own, row = np.shape(values), table[1:]
    if math.prod(own) != math.prod(row):
        raise ValueError(
            f"{name} has {math.prod(own)} elements, but data of shape {table} has "
            f"{math.prod(row)} columns; give one for each column"
        )
    if own in ((), row, (1, *row)):
        return values
    trace = trace_for(values)
    args = (node_of(trace, values, values.dtype), trace.snapshot(np.array(row, np.int64)))
    call = Node("library", values.dtype, args, Library(np.reshape, 1), row)
    return results_of(call, [values.dtype])[0]
