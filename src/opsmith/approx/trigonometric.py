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
from opsmith.graph.node import Node
from opsmith.graph.primitives import flip_sign, is_finite, lookup, rare, select


def _reduce(size: Node) -> tuple[Node, Node]:
    """(an integer whose low two bits are n's, r) for a modest argument."""
    n, quadrant = nearest_multiple(size, 2 / math.pi)
    r = size
    for part in table("half_pi", size):
        r = fma(n, -part, r)
    return quadrant, r


def _reduce_extended(size: Node) -> tuple[Node, Node, Node]:
    """`_reduce`, and the error of r."""
    n, quadrant = nearest_multiple(size, 2 / math.pi)
    first, second, third = table("half_pi", size)
    product, product_error = two_product(n, size.like(-second))
    r, error = ordered_sum(fma(n, -first, size), product)
    return quadrant, r, error + mad(n, -third, product_error)


def _reduce_huge(size: Node) -> tuple[Node, Node, Node]:
    """`_reduce_extended` for any large argument.

    The argument is a whole number times a power of two, which neighbouring exponents share. A
    table has that power times 2 / pi, less whole turns, in four parts.
    """
    width, rows = size.format.fraction_bits, table("turn_digits", size)
    group_shift = width + int(by_width(size, 3, 5))
    first, second, third, fourth = (lookup(row, size.bits >> group_shift, size) for row in rows)
    rebiased = (size.bits & (1 << group_shift) - 1) + (size.format.max_exponent + width << width)
    whole = rebiased.view(size.dtype)

    top, top_low = two_product(whole, first)
    upper, upper_low = two_product(whole, second)
    lower, lower_low = two_product(whole, third)
    coarse, coarse_low = two_sum(top - 4 * rint(top * 0.25) + top_low, upper)
    n, quadrant = nearest_multiple(coarse, 1)
    # Every sum keeps its error, since the fraction may cancel to far below an epsilon.
    fine, first_error = two_sum(upper_low, lower)
    fine, second_error = two_sum(coarse_low, fine)
    fraction, low = two_sum(coarse - n, fine)
    low = low + (first_error + second_error + mad(whole, fourth, lower_low))

    half_pi, half_pi_low, _ = table("half_pi", size)
    r, error = two_product(fraction, size.like(half_pi))
    r, error = ordered_sum(r, mad(low, half_pi, mad(fraction, half_pi_low, error)))
    return quadrant, select(is_finite(size), r, math.nan), error


def _is_huge(x: Node) -> Node:
    return abs(x) > by_width(x, 2.0**17, 2.0**30)


def _is_odd(quadrant: Node) -> Node:
    return (quadrant << 8 * quadrant.dtype.itemsize - 1) < 0


def _sine_in_quadrant(quadrant: Node, r: Node) -> Node:
    """sin(quadrant * pi / 2 + r)."""
    square = r * r
    sine = fma(r * square, polynomial("sin", square), r)
    cosine = fma(square, polynomial("cos", square), 1)
    return flip_sign(select(_is_odd(quadrant), cosine, sine), quadrant << 8 * r.dtype.itemsize - 2)


def _shifted_sine(size: Node, quadrants: int) -> Node:
    def finish(quadrant: Node, r: Node, *_: Node) -> Node:
        return _sine_in_quadrant(quadrant + quadrants, r)

    return rare(_is_huge(size), finish(*_reduce_huge(size)), finish(*_reduce(size)))


@within_ulps(2)
def sin(x: Node) -> Node:
    return flip_sign(_shifted_sine(abs(x), 0), x.bits)


@within_ulps(2)
def cos(x: Node) -> Node:
    return _shifted_sine(abs(x), 1)


def sin_cos_pi(x: Node) -> tuple[Node, Node]:
    """sin(pi * x) and cos(pi * x), whose reduction is exact."""
    x = x - 2 * rint(x * 0.5)
    n, quadrant = nearest_multiple(x, 2)
    half_pi, half_pi_low, _ = table("half_pi", x)
    rest = 2 * x - n
    r = fma(rest, half_pi, rest * half_pi_low)
    return _sine_in_quadrant(quadrant, r), _sine_in_quadrant(quadrant + 1, r)


def _tangent_in_quadrant(quadrant: Node, r: Node, error: Node) -> Node:
    """The slope reaches 2 and odd quadrants take a reciprocal, so this needs r's error too."""
    square = r * r
    t, t_low = ordered_sum(r, mad(square, mad(r, polynomial("tan", square), error), error))
    inverse = -1 / t
    inverse = mad(inverse, mad(inverse, t_low, fma(inverse, t, 1)), inverse)
    return select(_is_odd(quadrant), inverse, t)


@within_ulps(2)
def tan(x: Node) -> Node:
    huge, usual = (_tangent_in_quadrant(*way(abs(x))) for way in (_reduce_huge, _reduce_extended))
    return flip_sign(rare(_is_huge(x), huge, usual), x.bits)
