"""Operations that some targets have as instructions, each with a portable second form."""

import math

from opsmith.graph.dtypes import FLOAT32, FLOAT64, unsigned
from opsmith.graph.node import Node, Operand
from opsmith.graph.primitives import (
    alike,
    at_least,
    at_most,
    copysign,
    rare,
    select,
    target_has,
)


def by_width(x: Node, float32: float, float64: float) -> float:
    """The constant that suits `x`'s precision."""
    return float32 if x.dtype == FLOAT32 else float64


def fma(a: Operand, b: Operand, c: Operand) -> Node:
    """a * b + c with the product unrounded: exact whenever the result is representable."""
    x, y, z = alike(a, b, c)
    if target_has("fma"):
        return x.combine("fma", y, z)
    if x.dtype == FLOAT32:
        return (x.to(FLOAT64) * y.to(FLOAT64) + z.to(FLOAT64)).to(FLOAT32)
    product = x * y
    (x1, x2), (y1, y2) = _halves(x, 0), _halves(y, 1 << 26)
    product_error = x1 * y1 - product + x1 * y2 + x2 * y1 + x2 * y2
    total, sum_error = two_sum(product, z)
    error = sum_error + product_error
    # The error is NaN beside an infinity, and adding a zero error would lose the sign of -0.
    return select(abs(error) > 0, total + error, total)


def mad(a: Operand, b: Operand, c: Operand) -> Node:
    """a * b + c, rounded once or twice, whichever is faster."""
    x, y, z = alike(a, b, c)
    return fma(x, y, z) if target_has("fma") else x * y + z


def _halves(x: Node, rounding: int) -> tuple[Node, Node]:
    """A float64 as its top 26 bits and the rest.

    Products of halves are exact if one factor's split rounds. The other's does not, so that it
    cannot overflow.
    """
    upper = ((x.bits + rounding) & -(1 << 27)).view(x.dtype)
    return upper, x - upper


def two_sum(a: Node, b: Node) -> tuple[Node, Node]:
    """The rounded sum and its exact error."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


def ordered_sum(large: Node, small: Node) -> tuple[Node, Node]:
    """`two_sum` in half the work, when `large` is zero or of no lower exponent than `small`."""
    total = large + small
    return total, (large - total) + small


def two_product(a: Node, b: Node) -> tuple[Node, Node]:
    """The rounded product and its exact error."""
    product = a * b
    return product, fma(a, b, -product)


def rint(x: Node) -> Node:
    if target_has("round"):
        return x.combine("rint")
    integral = 1 / x.format.epsilon  # floats this large have no fraction
    return select(abs(x) < integral, copysign(abs(x) + integral - integral, x), x)


def floor(x: Node) -> Node:
    if target_has("round"):
        return x.combine("floor")
    nearest = rint(x)
    return select(nearest > x, nearest - 1, nearest)


def ceil(x: Node) -> Node:
    return x.combine("ceil") if target_has("round") else -floor(-x)


def trunc(x: Node) -> Node:
    return x.combine("trunc") if target_has("round") else copysign(floor(abs(x)), x)


def nearest_multiple(x: Node, reciprocal: Operand) -> tuple[Node, Node]:
    """n = round(x * reciprocal) for modest n, as a float and as the low bits of an integer."""
    shifted = mad(x, reciprocal, x.format.rounder)
    return shifted - x.format.rounder, shifted.bits


def power_of_two(n: Node) -> Node:
    """2 ** n, for a whole float n in the range of normal exponents."""
    if target_has("scale"):
        return n.like(1).combine("scale", n)
    biased = n + (n.format.rounder + n.format.max_exponent)
    return (biased.bits << n.format.fraction_bits).view(n.dtype)


def scale(x: Node, n: Node) -> Node:
    """x * 2 ** n for any whole float n, rounded once. |x| is within a few binades of 1, or 0."""
    if target_has("scale"):
        return x.combine("scale", n)
    reach = x.format.max_exponent - 1
    bounded = at_most(at_least(n, -2 * reach), 2 * reach)
    half = rint(bounded * 0.5)
    in_two_steps = x * power_of_two(half) * power_of_two(bounded - half)
    return rare(abs(n) > reach, in_two_steps, x * power_of_two(n))


def decompose(x: Node, centred: bool = True) -> tuple[Node, Node]:
    """Floats m and e with x = m * 2 ** e, and m in [0.75, 1.5) if `centred` or else in [1, 2).

    Zero gives (1, -inf) and infinity (1, inf), and m is NaN for NaN or a negative x. A logarithm
    built on these has its special values for nothing.
    """
    if target_has("scale"):
        if not centred:
            return x.combine("mantissa"), x.combine("exponent")
        mantissa = x.combine("centred_mantissa")
        return mantissa, x.combine("exponent") - mantissa.combine("exponent")
    subnormal, lift = x < x.format.tiny, x.format.fraction_bits + 1
    m, e = _decompose_normal(select(subnormal, x * 2.0**lift, x), centred)
    is_edge = x.equals(0) | x.equals(math.inf)
    m = select(is_edge, 1, select(x > 0, m, math.nan))
    e = select(is_edge, copysign(math.inf, x - 1), select(subnormal, e - lift, e))
    usual_m, usual_e = _decompose_normal(x, centred)
    unusual = ~((x >= x.format.tiny) & (x < math.inf))
    return rare(unusual, m, usual_m), rare(unusual, e, usual_e)


def _decompose_normal(x: Node, centred: bool) -> tuple[Node, Node]:
    width, bias = x.format.fraction_bits, x.format.max_exponent
    # Half a unit carries into the exponent from 1.5 up.
    exponent_field = (x.bits + (1 << width - 1) if centred else x.bits) & -(1 << width)
    mantissa = (x.bits - exponent_field + (bias << width)).view(x.dtype)
    # Planted in the fraction of a large float, since AVX2 cannot convert 64-bit integers.
    biased = exponent_field.view(unsigned(x.dtype)) >> width
    planted = (biased | (bias + width) << width).view(x.dtype)
    return mantissa, planted - (2.0**width + bias)
