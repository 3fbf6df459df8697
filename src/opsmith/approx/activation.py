"""Activations, and the sums of exponentials that softplus is a case of."""

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import mad
from opsmith.approx.exponential import LOG2_E, exp, exp2, expm1
from opsmith.approx.logarithm import log1p_bounded
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_least, at_most, select


@within_ulps(2)
def softplus(x: Node) -> Node:
    return at_least(x, 0) + log1p_bounded(exp(-abs(x)))


@within_ulps(2)
def elu(x: Node, alpha: Node) -> Node:
    return select(x > 0, x, alpha * expm1(at_most(x, 0)))


def _larger_and_gap(a: Node, b: Node) -> tuple[Node, Node]:
    return at_least(a, b), select(a.equals(b), 0, -abs(a - b))


@within_ulps(3)
def logaddexp(a: Node, b: Node) -> Node:
    larger, gap = _larger_and_gap(a, b)
    return larger + log1p_bounded(exp(gap))


@within_ulps(3)
def logaddexp2(a: Node, b: Node) -> Node:
    larger, gap = _larger_and_gap(a, b)
    return mad(log1p_bounded(exp2(gap)), LOG2_E, larger)
