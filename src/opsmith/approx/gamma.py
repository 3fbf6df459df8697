"""The gamma function, its logarithm and its logarithmic derivative.

Each is fitted from 1 upwards, reaches (0, 1) by the recurrence, and negative arguments by the
reflection formula, off the fast path.
"""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import (
    by_width,
    fma,
    mad,
    ordered_sum,
    rint,
    scale,
    two_product,
    two_sum,
)
from opsmith.approx.exponential import exp_unscaled
from opsmith.approx.logarithm import log, log_extended
from opsmith.approx.polynomial import piecewise_value, polynomial, table
from opsmith.approx.trigonometric import sin_cos_pi
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_most, is_infinite, lookup, rare, select

_ASYMPTOTIC = 16  # where the pieces end and Stirling's series takes over


def _is_whole(x: Node) -> Node:
    return rint(x).equals(x)


def _is_negligible(x: Node) -> Node:
    """Whether gamma(x) rounds to 1 / x. Reflection would underflow among such arguments."""
    return abs(x) < x.format.epsilon / 4


def _stirling(z: Node) -> tuple[Node, Node]:
    """(y, n) with gamma(z) = y * 2 ** n, for z >= 1: z ** (z - 1/2) * exp(-z) * a fit in 1 / z."""
    log_z, log_low = log_extended(z)
    product, product_error = two_product(z - 0.5, log_z)
    total, sum_error = two_sum(product, -z)
    y, n = exp_unscaled(total, mad(z - 0.5, log_low, product_error + sum_error))
    inverse = 1 / z
    (stretch,) = table("gamma_domain", z)
    return y * piecewise_value("gamma_pieces", inverse, mad(inverse, stretch, 1)), n


@within_ulps(7)
def gamma(x: Node) -> Node:
    size = at_most(abs(x), by_width(x, 50, 200))  # beyond, gamma is infinite, or zero if reflected
    is_small = size < 1
    y, n = _stirling(select(is_small, size + 1, size))
    usual = scale(y, n) / select(is_small, x, 1)
    # Small whole arguments give factorials exactly.
    is_factorial = _is_whole(x) & (x >= 1) & (x <= 32)
    factorial = lookup(table("factorials", x), (x + (x.format.rounder - 1)).bits, x)

    sine, _ = sin_cos_pi(x)
    reflected = scale(math.pi / (sine * select(is_small, y, y * size)), -n)
    reflected = select(_is_negligible(x), 1 / x, reflected)
    reflected = select(_is_whole(x), math.nan, reflected)
    return rare(x < 0, reflected, select(is_factorial, factorial, usual))


def _gammaln_positive(x: Node) -> Node:
    is_small = x < 1
    z = select(is_small, x + 1, x)
    # The fit leaves out the zeros at 1 and 2, which keeps the relative error small beside them.
    zeros = (x - 1) * select(is_small, x, x - 2)
    log_x = log(x)
    fitted = fma(zeros, piecewise_value("gammaln_pieces", z, z), select(is_small, -log_x, 0))
    inverse = 1 / x
    series = mad(
        inverse, polynomial("stirling", inverse * inverse), math.log(2 * math.pi) / 2 - 0.5
    )
    return select(x < _ASYMPTOTIC, fitted, fma(x - 0.5, log_x - 1, series))


@within_ulps(5)
def gammaln(x: Node) -> Node:
    usual = _gammaln_positive(abs(x))
    sine, _ = sin_cos_pi(x)
    reflected = -(log(abs(x * sine) / math.pi) + usual)
    reflected = select(_is_negligible(x), usual, reflected)
    at_pole = select(is_infinite(x), x, math.inf)  # SciPy's choice at -inf
    return rare(x < 0, select(_is_whole(x), at_pole, reflected), usual)


def _digamma_positive(x: Node) -> Node:
    is_small = x < 1
    z, z_error = ordered_sum(x.like(1), x)
    z, z_error = select(is_small, z, x), select(is_small, z_error, 0)
    root, root_low = table("digamma_root", x)
    distance = (z - root) + (z_error - root_low)
    inverse = 1 / x
    fitted = fma(distance, piecewise_value("digamma_pieces", z, z), select(is_small, -inverse, 0))
    series = mad(inverse, polynomial("digamma", inverse * inverse), -0.5)
    return select(x < _ASYMPTOTIC, fitted, mad(inverse, series, log(x)))


@within_ulps(10)
def digamma(x: Node) -> Node:
    usual = _digamma_positive(rare(x < 0, 1 - x, x))
    sine, cosine = sin_cos_pi(x)
    reflected = select(_is_negligible(x), -1 / x, mad(cosine / sine, -math.pi, usual))
    return rare(x < 0, select(_is_whole(x), math.nan, reflected), usual)
