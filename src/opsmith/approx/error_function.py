"""The error function and its complement."""

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import fma, mad, scale, two_product
from opsmith.approx.exponential import exp_parts
from opsmith.approx.polynomial import piecewise, table
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_most, copysign, select


@within_ulps(2)
def erf(x: Node) -> Node:
    limit, stretch = table("erf_domain", x)
    size = at_most(abs(x), limit)
    position = mad(size, stretch, 1)
    value, offset, slope = piecewise("erf_pieces", size, position)
    # The first piece fits erf(x) - x, which hides the rounding of the slope 2 / sqrt(pi).
    return copysign(fma(offset, slope, select(position < 1.25, size, value)), x)


@within_ulps(2)
def erfc(x: Node) -> Node:
    """exp(-x * x) times a slowly varying fit, multiplied out so that only the last sum rounds."""
    limit, stretch = table("erfc_domain", x)
    size = at_most(abs(x), limit)
    value, offset, slope = piecewise("erfcx_pieces", size, mad(size, stretch, 1))
    n, r, q = exp_parts(*two_product(-size, size))
    change = offset * slope
    tail = scale(value + fma((value + change) * r, q, change), n)
    return select(x < 0, 2 - tail, tail)
