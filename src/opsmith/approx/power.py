"""Powers and roots."""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import (
    by_width,
    decompose,
    fma,
    mad,
    nearest_multiple,
    power_of_two,
    rint,
    two_product,
)
from opsmith.approx.exponential import exp_extended
from opsmith.approx.logarithm import log_extended
from opsmith.approx.polynomial import horner, polynomial
from opsmith.graph.dtypes import FLOAT32, FLOAT64
from opsmith.graph.node import Node
from opsmith.graph.primitives import (
    copysign,
    is_finite,
    is_infinite,
    is_nan,
    rare,
    repeat,
    select,
    sign_bit,
    sqrt,
    target_has,
)

# Constant exponents up to this size become multiplications.
LONGEST_CHAIN = 16


@within_ulps(2)
def power(x: Node, y: Node) -> Node:
    if x.dtype.kind != "f":
        return _integer_power(x, y)
    if y.op == "const" and abs(y.value) <= LONGEST_CHAIN and (2 * y.value).is_integer():
        return _constant_power(x, y.value)
    return _general_power(x, y)


def float_power(x: Node, y: Node) -> Node:
    """Only `np.power` takes an exponent of 0.5 for `sqrt`, which differs at -0 and -inf."""
    return power(_base_of_root(x) if y.value == 0.5 else x, y)


def _base_of_root(x: Node) -> Node:
    """A fractional power drops the signs of -0 and -inf."""
    return select(x.equals(-math.inf), math.inf, x + 0.0)


def _general_power(x: Node, y: Node) -> Node:
    """exp(y * log |x|) in extended precision, with C's special cases off the fast path."""
    size = abs(x)
    log, log_low = log_extended(size)
    product, error = two_product(y, log)
    usual = exp_extended(product, mad(y, log_low, error))

    is_whole = rint(y).equals(y)
    is_odd = is_whole & rint(y * 0.5).differs(y * 0.5)
    limit = select((size > 1) ^ (y < 0), x.like(math.inf), 0)
    special = select(size.equals(0) | is_infinite(x), limit, usual)
    special = select(size.equals(1), 1, select(is_nan(y), y, special))
    special = select(sign_bit(x) & is_odd, -special, special)
    special = select((x < 0) & is_finite(x) & ~is_whole, math.nan, special)
    special = select(y.equals(0), 1, special)
    return rare(~(x > 0) | is_nan(product), special, usual)


def _constant_power(x: Node, y: float) -> Node:
    match y:
        case 0:
            return x.like(1)
        case 0.5:
            return sqrt(x)  # as in NumPy, even at -0 and -inf, where C's pow differs
        case -1:
            return 1 / x
        case 1 | 2 | 3 | 4:  # few enough roundings to stay within 2 ULP
            return _chain(x, int(y))
    if not y.is_integer():
        x = _base_of_root(x)
    match y:
        case -0.5:
            return rsqrt(x)
        case 1.5:
            return x * sqrt(x)
    base, count = (x, int(abs(y))) if y.is_integer() else (None, int(abs(2 * y)))
    if x.dtype == FLOAT32:
        wide = _chain(sqrt(x.to(FLOAT64)) if base is None else x.to(FLOAT64), count)
        return (wide if y > 0 else 1 / wide).to(FLOAT32)
    if base is None:
        return _general_power(x, x.like(y))
    high, low = _extended_chain(x, count)
    result = high + low
    if y < 0:
        inverse = 1 / high
        result = mad(inverse, mad(-inverse, low, fma(-inverse, high, 1)), inverse)
    at_zero = high if y > 0 else 1 / high
    is_extreme = (abs(high) > 2.0**900) | ((abs(high) < 2.0**-900) & x.differs(0))
    return rare(is_extreme, _general_power(x, x.like(y)), select(x.equals(0), at_zero, result))


def _chain(x: Node, count: int) -> Node:
    """x ** count by squaring."""
    if count <= 1:
        return x if count else x.like(1)
    root = _chain(x, count // 2)
    return root * root * x if count % 2 else root * root


def _extended_chain(x: Node, count: int) -> tuple[Node, Node]:
    """`_chain` for count >= 2, carrying the rounding errors."""
    if count == 2:
        return two_product(x, x)
    high, low = _extended_chain(x, count - 1 if count % 2 else count // 2)
    product, error = two_product(high, x if count % 2 else high)
    return product, mad(low, x if count % 2 else high + high, error)


def _integer_power(x: Node, y: Node) -> Node:
    """x ** y, wrapping. The caller has ruled out a negative y."""
    if y.op == "const":
        return _chain(x, y.value)
    return repeat(
        lambda total, base, count: count > 0,
        lambda total, base, count: (
            select((count & 1).equals(1), total * base, total),
            base * base,
            count >> 1,
        ),
        x.like(1),
        x,
        y,
    )


@within_ulps(2)
def rsqrt(x: Node) -> Node:
    """An estimate y leaves e = 1 - x * y * y, and the answer is y / sqrt(1 - e) as a series."""
    if not target_has("estimate"):
        return 1 / sqrt(x)
    y = x.combine("rsqrt_estimate")
    e = fma(-x * y, y, 1)  # under 2 ** -13, or NaN where the estimate is already the answer
    series = [1 / 2, 3 / 8] if x.dtype == FLOAT32 else [1 / 2, 3 / 8, 5 / 16, 35 / 128]
    return select(is_nan(e), y, fma(y * e, horner(e, series), y))


@within_ulps(2)
def cbrt(x: Node) -> Node:
    """A polynomial guess at the root of the mantissa, then one step of Halley's iteration."""
    m, e = decompose(abs(x))
    third, _ = nearest_multiple(e, 1 / 3)
    rest = mad(third, -3, e)  # -1, 0 or 1
    up, down = 2 ** (1 / 3), 2 ** (-1 / 3)
    guess = polynomial("cbrt", m - 1) * horner(rest, [1, (up - down) / 2, (up + down) / 2 - 1])
    target = m * power_of_two(rest)
    excess = fma(guess * guess, guess, -target)
    root = mad(-guess, excess / mad(target, 3, excess + excess), guess)
    return select(is_infinite(e), x, copysign(root * power_of_two(third), x))


@within_ulps(2)
def hypot(x: Node, y: Node) -> Node:
    def norm_squared(a: Node, b: Node) -> Node:
        return mad(a, a, b * b)

    total = norm_squared(x, y)
    underflows = total < x.format.tiny / x.format.epsilon
    step = by_width(x, 2.0**100, 2.0**600)
    shrink = by_width(x, 2.0**-70, 2.0**-600)
    factor = select(underflows, x.like(step), shrink)
    rescaled = sqrt(norm_squared(x * factor, y * factor)) / factor
    careful = select(is_infinite(x) | is_infinite(y), math.inf, rescaled)
    is_extreme = ~(total < math.inf) | (underflows & (x.differs(0) | y.differs(0)))
    return rare(is_extreme, careful, sqrt(total))
