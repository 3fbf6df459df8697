"""Activations, and the sums of exponentials that softplus is a case of."""

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import mad, two_sum
from opsmith.approx.exponential import LOG2_E, exp, exp2, expm1
from opsmith.approx.logarithm import log1p_fraction
from opsmith.graph.node import Node, Operand
from opsmith.graph.primitives import at_least, at_most, select


@within_ulps(2)
def softplus(x: Node) -> Node:
    return at_least(x, 0) + log1p_fraction(exp(-abs(x)))


@within_ulps(2)
def elu(x: Node, alpha: Operand = 1.0) -> Node:
    return select(x > 0, x, expm1(at_most(x, 0)) * alpha)


def _larger_and_gap(a: Node, b: Node) -> tuple[Node, Node, Node]:
    """(the larger, -|a - b|, that gap's rounding error, which an exponential would magnify)."""
    larger = at_least(a, b)
    gap, error = two_sum(at_most(b, a), -larger)
    return larger, select(a.equals(b), 0, gap), select(abs(error) < 1, error, 0)


@within_ulps(5)
def logaddexp(a: Node, b: Node) -> Node:
    larger, gap, error = _larger_and_gap(a, b)
    ratio = exp(gap)
    return larger + log1p_fraction(mad(ratio, error, ratio))


@within_ulps(6)
def logaddexp2(a: Node, b: Node) -> Node:
    larger, gap, error = _larger_and_gap(a, b)
    ratio = exp2(gap)
    # Rounded before the sum, the product is exactly 1 for equal arguments.
    return larger + LOG2_E * log1p_fraction(mad(ratio, error * (1 / LOG2_E), ratio))
