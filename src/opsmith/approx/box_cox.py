"""The Box-Cox and Yeo-Johnson transforms, and their inverses.

(x ** p - 1) / p cancels as p nears zero, so it is computed as expm1(p * log x) / p. The logarithm
and the product carry extra precision, since the exponential magnifies their errors. An optional
`power_low` is the rounding error of the power.
"""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import (
    by_width,
    decompose,
    fma,
    mad,
    nearest_multiple,
    scale,
    two_product,
    two_sum,
)
from opsmith.approx.exponential import (
    exp_extended,
    exp_unscaled,
    expm1_bounded,
    overflow_threshold,
    saturated,
)
from opsmith.approx.logarithm import log_extended, reduce_by_table
from opsmith.approx.polynomial import horner, polynomial
from opsmith.graph.node import Node
from opsmith.graph.primitives import copysign, is_finite, is_infinite, rare, select

# The largest power on the fast path of `box_cox`. The error there grows with it.
ORDINARY_POWER = 8


def _transform(x: Node, low: Node | None, power: Node, power_low: Node | None = None) -> Node:
    """The transform of x + low."""
    log, log_low = log_extended(x, low)
    exponent, error = two_product(power, log)
    error = mad(power, log_low, error)
    if power_low is not None:
        error = mad(power_low, log, error)
    is_flat = abs(exponent) < x.format.epsilon / 4  # a zero power is here too
    usual = select(is_flat, log, expm1_bounded(exponent, error) / power)

    # Dividing by the power before scaling keeps a result that fits from overflowing on the way.
    bounded = saturated(exponent)
    y, n = exp_unscaled(bounded, select(bounded.equals(exponent), error, 0))
    m, e = decompose(abs(power))
    large = select(is_finite(power), copysign(scale(y / m, n - e), power), math.nan)
    # The exponent is NaN for an infinite power of 1, whose transform is zero.
    extreme = select(exponent > 0, large, select(exponent < 0, -1, log) / power)
    # At zero and infinity the transform has its limit.
    edge = select(x > 1, x.like(math.inf), -math.inf)
    limit = select(power * edge < 0, -1 / power, select(is_finite(power), edge, math.nan))
    is_edge = x.equals(0) | x.equals(math.inf)
    is_usual = abs(exponent) <= overflow_threshold(x)
    return rare(~is_usual, select(is_edge, limit, extreme), usual)


def _inverse_exponent(y: Node, power: Node, power_low: Node | None = None) -> tuple[Node, Node]:
    """log1p(power * y) / power as a sum of two floats: the log of what transforms to y."""
    # Where the product would overflow, 1 is nothing beside it, and its log is taken rescaled.
    overflows = abs(power * y) > y.format.huge / 4
    half_shift = y.format.max_exponent // 2 + 2
    shrink = rare(overflows, y.like(2.0**-half_shift), 1)
    product, error = two_product(power * shrink, y * shrink)
    if power_low is not None:
        error = mad(power_low * shrink, y * shrink, error)
    base, base_error = two_sum(rare(overflows, y.like(0), 1), product)
    base, base_error = two_sum(base, base_error + error)
    log, log_low = log_extended(base, base_error, rare(overflows, y.like(2 * half_shift), 0))
    quotient = log / power
    remainder = fma(power, -quotient, log) + log_low
    if power_low is not None:
        remainder = mad(-quotient, power_low, remainder)

    is_flat = abs(power * y) < by_width(y, 2.0**-8, 2.0**-17)
    series = two_sum(y, y * product * horner(product, [-1 / 2, 1 / 3, -1 / 4]))
    high = select(is_flat, series[0], quotient)
    low = select(is_flat, series[1], remainder / power)

    # The ends of the range, where the base is zero or infinite.
    plain_base = select(power.equals(0), 1, mad(power, y, 1))
    is_edge = is_infinite(y) | base.equals(0)
    is_undefined = ~is_finite(power) | (is_infinite(y) & (plain_base < 0))
    limit = select(is_undefined, math.nan, y * math.inf)
    return rare(is_edge, limit, high), select(is_finite(high), low, 0)


@within_ulps(3)
def inv_box_cox(y: Node, lmbda: Node) -> Node:
    return exp_extended(*_inverse_exponent(y, lmbda))


def _inverse_less_one(y: Node, power: Node, power_low: Node) -> Node:
    """The inverse minus 1, for y >= 0."""
    exponent, low = _inverse_exponent(y, power, power_low)
    is_large = exponent > overflow_threshold(y)
    return rare(is_large, exp_extended(exponent, low), expm1_bounded(exponent, low))


@within_ulps(5)
def box_cox(x: Node, lmbda: Node) -> Node:
    """Ordinary powers magnify errors little, so in base 2 one exact head is precision enough."""
    e, r, head, tail = reduce_by_table("log2_table", x)
    head, tail = e + head, mad(r, polynomial("log2_rest", r), tail)
    # Too slight to change a result, this spares zero and tiny powers a case of their own.
    power = lmbda + x.format.epsilon**2 / 256
    n, _ = nearest_multiple(head + tail, power)
    rest = mad(power, tail, fma(power, head, -n))
    unit = scale(x.like(1), n)
    # Subtracting 1 - unit keeps the sign of a zero, for the division to cancel.
    usual = mad(unit * rest, polynomial("exp2", rest), -(1 - unit)) / power
    # Only a result that is not finite turns its product with zero into NaN.
    is_ordinary = abs(mad(usual, 0, power)) <= ORDINARY_POWER
    return rare(~is_ordinary, _transform(x, None, lmbda), usual)


def _signed_power(x: Node, lmbda: Node) -> tuple[Node, Node]:
    """Yeo-Johnson's power and its rounding error: lambda, or 2 - lambda for a negative x."""
    mirrored, error = two_sum(x.like(2), -lmbda)
    return select(x < 0, mirrored, lmbda), select(x < 0, error, 0)


@within_ulps(4)
def yeo_johnson(x: Node, lmbda: Node) -> Node:
    return copysign(_transform(*two_sum(x.like(1), abs(x)), *_signed_power(x, lmbda)), x)


@within_ulps(3)
def inv_yeo_johnson(y: Node, lmbda: Node) -> Node:
    return copysign(_inverse_less_one(abs(y), *_signed_power(y, lmbda)), y)
