"""Inverse sine, cosine and tangent: a multiple of pi / 4, plus an odd series on [-0.5, 0.5]."""

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import fma, mad
from opsmith.approx.polynomial import polynomial, table
from opsmith.graph.node import Node
from opsmith.graph.primitives import (
    at_least,
    at_most,
    copysign,
    flip_sign,
    is_infinite,
    rare,
    select,
    sign_bit,
    sqrt,
)


def _angle(eighths: Node, series: str, t: Node, square: Node) -> Node:
    """eighths * pi / 4 + t * (1 + square * P(square))."""
    half_pi, half_pi_low, _ = table("half_pi", t)
    small = mad(t * square, polynomial(series, square), eighths * (half_pi_low / 2))
    return fma(eighths, half_pi / 2, t + small)


def _fold_sine(x: Node) -> tuple[Node, Node, Node]:
    """(is_steep, t, square). Past 0.5, acos |x| = 2 asin(sqrt((1 - |x|) / 2)); t has the 2."""
    size = abs(x)
    is_steep = size > 0.5
    versine = mad(size, -2, 2)
    return is_steep, select(is_steep, sqrt(versine), size), select(is_steep, versine * 0.25, x * x)


@within_ulps(2)
def arcsin(x: Node) -> Node:
    is_steep, t, square = _fold_sine(x)
    eighths = select(is_steep, x.like(2), 0)
    return copysign(_angle(eighths, "asin", select(is_steep, -t, t), square), x)


@within_ulps(2)
def arccos(x: Node) -> Node:
    is_steep, t, square = _fold_sine(x)
    eighths = select(is_steep, 2 - copysign(2, x), 2)
    return _angle(eighths, "asin", flip_sign(select(is_steep, t, -t), x.bits), square)


def _fold_tangent(rise: Node, run: Node) -> tuple[Node, Node]:
    """(eighths, t) with atan(rise / run) = eighths * pi / 4 + atan(t), for sizes."""
    is_flat, is_steep = rise + rise <= run, run + run < rise
    numerator = select(is_flat, rise, select(is_steep, -run, rise - run))
    denominator = select(is_flat, run, select(is_steep, rise, rise + run))
    return select(is_flat, 0, select(is_steep, rise.like(2), 1)), numerator / denominator


@within_ulps(2)
def arctan(x: Node) -> Node:
    eighths, t = _fold_tangent(abs(x), x.like(1))
    return copysign(_angle(eighths, "atan", t, t * t), x)


@within_ulps(2)
def arctan2(y: Node, x: Node) -> Node:
    # The floor on the run makes 0 / 0 flat; beside any rise above zero it would count.
    rise = abs(y)
    run = select(rise.equals(0), at_least(abs(x), 1), abs(x))
    is_huge = rise + run > x.format.huge / 2
    both_infinite = is_infinite(x) & is_infinite(y)

    def tamed(size: Node) -> Node:
        smaller = select(at_most(rise, run) > 1, size * 0.25, size)
        return rare(is_huge, select(both_infinite, 1, smaller), size)

    eighths, t = _fold_tangent(tamed(rise), tamed(run))
    eighths = select(sign_bit(x), 4 - eighths, eighths)
    return copysign(_angle(eighths, "atan", flip_sign(t, x.bits), t * t), y)
