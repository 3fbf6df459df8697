"""Hyperbolic functions and their inverses."""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import decompose, fma, mad, ordered_sum, power_of_two, scale
from opsmith.approx.exponential import exp_unscaled, reduce_by_ln2
from opsmith.approx.logarithm import log, log1p_bounded
from opsmith.approx.polynomial import horner, piece_entries, polynomial, table
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_least, at_most, copysign, rare, select, sqrt


@within_ulps(2)
def sinh(x: Node) -> Node:
    """The addition formula for n * ln 2 + r. Scaling by 2 ** n last postpones overflow."""
    n, r, head, tail = reduce_by_ln2(at_most(abs(x), x.format.max_exponent))
    decay = power_of_two(mad(at_most(n, 40), -2, -1))
    sinh_n, cosh_n = 0.5 - decay, 0.5 + decay
    square = r * r
    sinh_rest = mad(r * square, polynomial("sinh", square), tail)
    rest = mad(sinh_n * square, polynomial("cosh", square), cosh_n * sinh_rest)
    return copysign(scale(fma(cosh_n, head, sinh_n) + rest, n), x)


@within_ulps(2)
def cosh(x: Node) -> Node:
    y, n = exp_unscaled(at_most(abs(x), x.format.max_exponent))
    half = scale(y, n - 1)
    return half + 0.25 / half


@within_ulps(2)
def tanh(x: Node) -> Node:
    """The addition formula for c + r, where a table has T = tanh c and a fraction gives tanh r.

    With tanh r = r * A / (A + B), tanh x = T + (1 - T * T) * r * A / (A + B + T * r * A).
    """
    limit, stretch = table("tanh_domain", x)
    size = at_most(abs(x), limit)
    centre, value = piece_entries("tanh_points", mad(size, stretch, 1))
    r = size - centre
    square = r * r
    above, excess = (horner(square, row) for row in table("tanh", x))
    excess = mad(value * r, above, square * excess)
    step = mad(-r, excess / (above + excess), r)  # only a small correction to r is rounded
    return copysign(mad(mad(-value, value, 1), step, value), x)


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
    """(1 + |x|) / (1 - |x|) = 2 ** e * (1 + s) / (1 - s), with s in [0, 1 / 3] for a series."""
    size = abs(x)
    m, k = decompose(1 - size, centred=False)
    e = select(1 + size < m, -1 - k, -k)
    unit = power_of_two(e)
    shifted = mad(size, unit, 1 - unit)  # exact, so s is |x| itself where e is 0
    s = (size + shifted) / (2 + (size - shifted))
    ln2, ln2_low = table("ln2", x)
    small = mad(0.5 * s * (s * s), polynomial("log1p_fraction", s * s), e * (ln2_low / 2))
    usual = mad(e, ln2 / 2, s + small)
    return copysign(rare(size >= 1, select(size > 1, x.like(math.nan), math.inf), usual), x)
