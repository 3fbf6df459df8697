"""Hyperbolic functions and their inverses."""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import fma, mad, ordered_sum, power_of_two, scale
from opsmith.approx.exponential import exp_unscaled, reduce_by_ln2
from opsmith.approx.logarithm import log, log1p_bounded
from opsmith.approx.polynomial import piecewise_value, polynomial, table
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_least, at_most, copysign, rare, select, sqrt, target_has


def _by_addition_formula(x: Node, sign: int) -> Node:
    """(exp |x| + sign * exp -|x|) / 2, from sinh and cosh of n * ln 2 and of r.

    The scaling by 2 ** n comes last, so nothing overflows before the result does.
    """
    n, r, head, tail = reduce_by_ln2(at_most(abs(x), x.format.max_exponent))
    decay = power_of_two(mad(at_most(n, 40), -2, -1)) * sign
    even, odd = 0.5 + decay, 0.5 - decay
    square = r * r
    sinh_rest = mad(r * square, polynomial("sinh", square), tail)
    rest = mad(even * square, polynomial("cosh", square), odd * sinh_rest)
    return scale(fma(odd, head, even) + rest, n)


@within_ulps(2)
def sinh(x: Node) -> Node:
    return copysign(_by_addition_formula(x, -1), x)


@within_ulps(2)
def cosh(x: Node) -> Node:
    return _by_addition_formula(x, 1)


@within_ulps(2)
def tanh(x: Node) -> Node:
    limit, stretch, small = table("tanh_domain", x)
    size = at_most(abs(x), limit)
    if target_has("table"):
        return copysign(piecewise_value("tanh_pieces", size, mad(size, stretch, 1)), x)
    square = size * size
    near_zero = mad(size * square, polynomial("tanh", square), size)
    y, n = exp_unscaled(size + size)
    return copysign(select(size < small, near_zero, 1 - 2 / mad(y, power_of_two(n), 1)), x)


def _far_out(x: Node, size: Node, usual: Node) -> Node:
    """Both arcsinh and arccosh are log(2 |x|) long before x * x overflows."""
    return rare(size > math.sqrt(x.format.huge) / 4, log(size) + math.log(2), usual)


@within_ulps(2)
def arcsinh(x: Node) -> Node:
    """log1p(|x| + (sqrt(1 + x * x) - 1)), carrying the errors of the root and the sum."""
    size = abs(x)
    root = sqrt(mad(x, x, 1))
    excess = root - 1
    root_error = mad(-excess, excess, fma(x, x, -2 * excess)) / (root + root)
    total, error = ordered_sum(size, excess)
    return copysign(_far_out(x, size, log1p_bounded(total, error + root_error)), x)


@within_ulps(2)
def arccosh(x: Node) -> Node:
    """log1p(x - 1 + sqrt(x * x - 1)), carrying the errors of the root and the sum."""
    radicand = select(x < 1, math.nan, fma(x, x, -1))
    root = sqrt(radicand)
    root_error = fma(-root, root, radicand) / at_least(root + root, x.format.epsilon)
    total, error = ordered_sum(root, x - 1)
    return _far_out(x, x, log1p_bounded(total, error + root_error))


@within_ulps(2)
def arctanh(x: Node) -> Node:
    """log1p(2 |x| / (1 - |x|)) / 2, carrying the error of the quotient."""
    size = abs(x)
    gap, gap_error = ordered_sum(x.like(1), -size)
    ratio = (size + size) / gap
    remainder = mad(-ratio, gap_error, fma(-ratio, gap, size + size))
    usual = 0.5 * log1p_bounded(ratio, remainder * mad(ratio, 0.5, 1))  # that factor is 1 / gap
    return copysign(rare(size >= 1, select(size > 1, x.like(math.nan), math.inf), usual), x)
