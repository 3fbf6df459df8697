"""Sine, cosine and tangent.

All reduce x to n * pi / 2 + r with |r| <= pi / 4. Modest arguments subtract pi / 2 in three
parts (Cody and Waite). Huge ones multiply by as many bits of 2 / pi as matter (Payne and Hanek).
"""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import (
    by_width,
    fma,
    mad,
    nearest_multiple,
    ordered_sum,
    rint,
    two_product,
    two_sum,
)
from opsmith.approx.polynomial import polynomial, table
from opsmith.graph.dtypes import FLOAT64, INT64, UINT64, signed
from opsmith.graph.node import Node
from opsmith.graph.primitives import (
    flip_sign,
    is_finite,
    lookup,
    multiply_high,
    rare,
    select,
)


def _is_huge(size: Node) -> Node:
    return size > by_width(size, 2.0**17, 2.0**30)


def _reduce_huge(size: Node) -> tuple[Node, Node, Node]:
    """(n modulo 4, r, the error of r) for a large positive argument."""
    x = size.to(FLOAT64)
    bits = x.view(UINT64)
    mantissa = (bits & (1 << 52) - 1) | 1 << 52
    # Earlier bits of 2 / pi add only whole turns. The table starts with 64 zeros.
    first_bit = (bits >> 52) - (1075 + 2 - 64)
    word, shift = first_bit >> 6, first_bit & 63
    words = [lookup(table("two_over_pi", x), word + i, bits) for i in range(4)]
    top, middle, bottom = (words[i] << shift | words[i + 1] >> 1 >> 63 - shift for i in range(3))

    # 128 bits of the product: two for the quadrant, then the fraction.
    carried = multiply_high(mantissa, bottom)
    lower = mantissa * middle + carried
    upper = mantissa * top + multiply_high(mantissa, middle) + (lower < carried).to(UINT64)
    quadrant = (upper + (1 << 61)) >> 62
    upper, lower = upper << 2 | lower >> 62, lower << 2

    def piece(integer: Node, weight: float) -> Node:
        return integer.view(INT64).to(FLOAT64) * weight

    fraction, fraction_low = two_sum(
        piece(upper.view(INT64) >> 32, 2.0**-32),
        piece((upper & (1 << 32) - 1) << 20 | lower >> 44, 2.0**-84),
    )
    fraction_low = fraction_low + piece(lower & (1 << 44) - 1, 2.0**-128)
    half_pi, half_pi_low, _ = table("half_pi", x)
    r, error = two_product(fraction, x.like(half_pi))
    r, error = ordered_sum(r, mad(fraction_low, half_pi, mad(fraction, half_pi_low, error)))
    rounded = select(is_finite(x), r, math.nan).to(size.dtype)
    error = (r - rounded.to(FLOAT64) + error).to(size.dtype)
    return quadrant.to(signed(size.dtype)), rounded, error


def _reduce(size: Node) -> tuple[Node, Node]:
    """(an integer whose low two bits are n's, r)."""
    n, quadrant = nearest_multiple(size, 2 / math.pi)
    r = size
    for part in table("half_pi", size):
        r = fma(n, -part, r)
    huge_quadrant, huge_r, _ = _reduce_huge(size)
    return rare(_is_huge(size), huge_quadrant, quadrant), rare(_is_huge(size), huge_r, r)


def _is_odd(quadrant: Node) -> Node:
    return (quadrant << 8 * quadrant.dtype.itemsize - 1) < 0


def _sine_in_quadrant(quadrant: Node, r: Node) -> Node:
    """sin(quadrant * pi / 2 + r)."""
    square = r * r
    sine = fma(r * square, polynomial("sin", square), r)
    cosine = fma(square, polynomial("cos", square), 1)
    return flip_sign(select(_is_odd(quadrant), cosine, sine), quadrant << 8 * r.dtype.itemsize - 2)


@within_ulps(2)
def sin(x: Node) -> Node:
    return flip_sign(_sine_in_quadrant(*_reduce(abs(x))), x.bits)


@within_ulps(2)
def cos(x: Node) -> Node:
    quadrant, r = _reduce(abs(x))
    return _sine_in_quadrant(quadrant + 1, r)


def sin_cos_pi(x: Node) -> tuple[Node, Node]:
    """sin(pi * x) and cos(pi * x), whose reduction is exact."""
    x = x - 2 * rint(x * 0.5)
    n, quadrant = nearest_multiple(x, 2)
    half_pi, half_pi_low, _ = table("half_pi", x)
    rest = 2 * x - n
    r = fma(rest, half_pi, rest * half_pi_low)
    return _sine_in_quadrant(quadrant, r), _sine_in_quadrant(quadrant + 1, r)


@within_ulps(2)
def tan(x: Node) -> Node:
    """The slope reaches 2 and odd quadrants take a reciprocal, so this carries r's error too."""
    size = abs(x)
    n, quadrant = nearest_multiple(size, 2 / math.pi)
    first, second, third = table("half_pi", x)
    product, product_error = two_product(n, x.like(-second))
    r, error = ordered_sum(fma(n, -first, size), product)
    modest = quadrant, r, error + mad(n, -third, product_error)
    quadrant, r, error = (
        rare(_is_huge(size), huge, usual)
        for huge, usual in zip(_reduce_huge(size), modest, strict=True)
    )

    square = r * r
    t, t_low = ordered_sum(r, mad(square, mad(r, polynomial("tan", square), error), error))
    inverse = -1 / t
    inverse = mad(inverse, mad(inverse, t_low, fma(inverse, t, 1)), inverse)
    return flip_sign(select(_is_odd(quadrant), inverse, t), x.bits)
