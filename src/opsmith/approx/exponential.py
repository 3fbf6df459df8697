"""Exponentials.

All reduce x to n * ln 2 + r with |r| <= ln 2 / 2, take a polynomial in r and scale by 2 ** n.
An optional `low` is the tail of an argument known to twice the working precision.
"""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import (
    by_width,
    fma,
    mad,
    nearest_multiple,
    power_of_two,
    scale,
)
from opsmith.approx.polynomial import polynomial, table
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_least, at_most, copysign, rare, select

LOG2_E = 1 / math.log(2)


def overflow_threshold(x: Node) -> float:
    """An argument up to which 2 ** n stays a normal number."""
    return (x.format.max_exponent - 1) * math.log(2)


def saturated(x: Node) -> Node:
    """`x`, limited to where exp has long since overflowed or vanished, so that n stays small."""
    limit = 3 * x.format.max_exponent
    return at_most(at_least(x, -limit), limit)


def reduce_by_ln2(x: Node, low: Node | None = None) -> tuple[Node, Node, Node, Node]:
    """(n, r, head, tail): x = n * ln 2 + r, where r is head + tail rounded and head is exact."""
    ln2, ln2_low = table("ln2", x)
    n, _ = nearest_multiple(x, LOG2_E)
    head = mad(n, -ln2, x)  # ln2 is short enough for an exact product
    if low is None:
        return n, mad(n, -ln2_low, head), head, n * -ln2_low
    tail = mad(n, -ln2_low, low)
    return n, head + tail, head, tail


def exp_parts(x: Node, low: Node | None = None) -> tuple[Node, Node, Node]:
    """(n, r, q) with exp(x) = 2 ** n * (1 + r * q), for a saturated `x`."""
    n, r, _, _ = reduce_by_ln2(x, low)
    return n, r, fma(polynomial("exp", r), r, 1)


def exp_unscaled(x: Node, low: Node | None = None) -> tuple[Node, Node]:
    """(y, n) with exp(x) = y * 2 ** n, for callers whose result fits although exp(x) may not."""
    n, r, q = exp_parts(x, low)
    return fma(r, q, 1), n


@within_ulps(1)
def exp(x: Node) -> Node:
    return scale(*exp_unscaled(saturated(x)))


def exp_extended(x: Node, low: Node) -> Node:
    bounded = saturated(x)
    return scale(*exp_unscaled(bounded, select(bounded.equals(x), low, 0)))


@within_ulps(2)
def exp2(x: Node) -> Node:
    x = saturated(x)
    n = x + x.format.rounder - x.format.rounder
    r = x - n
    return scale(fma(polynomial("exp2", r), r, 1), n)


def expm1_bounded(x: Node, low: Node | None = None) -> Node:
    """exp(x) - 1 up to `overflow_threshold`. The sign of a zero is lost."""
    n, r, head, tail = reduce_by_ln2(at_least(x, -by_width(x, 20, 40)), low)
    unit = power_of_two(n)
    # The first sum is exact where the result is small, which is where it cancels.
    return fma(unit, mad(r * r, polynomial("exp", r), tail), mad(unit, head, unit - 1))


@within_ulps(2)
def expm1(x: Node) -> Node:
    return rare(x > overflow_threshold(x), exp(x), copysign(expm1_bounded(x), x))


@within_ulps(2)
def sigmoid(x: Node) -> Node:
    """1 / (1 + exp(-x))."""
    # Both sides are scaled by 2 ** -n, which underflows only as the result does. The denominator
    # adds its larger term last, so that only one rounding counts.
    n, r, q = exp_parts(-at_most(at_least(x, -x.format.max_exponent), by_width(x, 20, 40)))
    unit = scale(x.like(1), -n)
    return unit / (fma(r, q, at_most(unit, 1)) + at_least(unit, 1))
