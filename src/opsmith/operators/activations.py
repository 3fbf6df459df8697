"""Activation functions. NaN passes through each."""

from typing import Any

import numpy as np

from opsmith.approx import activation, exponential
from opsmith.graph.node import Node, Operand
from opsmith.graph.primitives import is_infinite, select
from opsmith.interop.numpy.ufuncs import call_ufunc
from opsmith.operators.define import floating, public

sigmoid = floating(exponential.sigmoid, "1 / (1 + exp(-x)).", scipy_name="expit")
softplus = floating(activation.softplus, "log(1 + exp(x)), without overflow.")
elu = floating(activation.elu, "x where it is positive, and alpha * (exp(x) - 1) elsewhere.")


@public
def relu(x: Any) -> Any:
    """max(x, 0), in the dtype of `x`."""
    return call_ufunc(np.maximum, x, False)


def _leaky_relu(x: Node, slope: Operand = 0.01) -> Node:
    """x where it is positive, and slope * x elsewhere."""
    is_dead = x.like(slope).equals(0) & is_infinite(x)  # where the product would be NaN
    return select(x > 0, x, select(is_dead, 0, x * slope))


def _smooth_l1(x: Node, sigma: Operand = 1.0) -> Node:
    """(sigma * x) ** 2 / 2 where |x| <= 1 / sigma ** 2, and |x| - 0.5 / sigma ** 2 beyond."""
    knee = 1 / (x.like(sigma) * sigma)
    scaled = x * sigma
    return select(abs(x) > knee, abs(x) - 0.5 * knee, 0.5 * scaled * scaled)


leaky_relu = floating(_leaky_relu, is_costly=False)
smooth_l1 = floating(_smooth_l1, is_costly=False)
