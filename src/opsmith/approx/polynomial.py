"""Evaluating the fits that `scripts/generate_coefficients.py` makes."""

from collections.abc import Sequence
from typing import Any

from opsmith.approx.arithmetic import fma, mad
from opsmith.approx.coefficients import TABLES
from opsmith.graph.node import Node, Operand
from opsmith.graph.primitives import lookup


def table(name: str, x: Node) -> Any:
    """The generated constants of that name, in `x`'s precision."""
    return TABLES[name][8 * x.dtype.itemsize]


def horner(x: Node, coefficients: Sequence[Operand]) -> Node:
    """The polynomial with these coefficients, constant term first."""
    total = x.like(coefficients[-1])
    for degree in reversed(range(len(coefficients) - 1)):
        # Only the last step's rounding is large enough to matter where fma is emulated.
        total = (mad if degree else fma)(total, x, coefficients[degree])
    return total


def polynomial(name: str, x: Node) -> Node:
    return horner(x, table(name, x))


def piecewise(name: str, x: Node, position: Node) -> tuple[Node, Node, Node]:
    """One of 16 polynomials, as (value, offset, slope): the fit is value + offset * slope.

    `position` runs over [1, 16) as `x` crosses the domain, with four pieces to each doubling.
    Each centre was chosen so that the function's value there is almost exactly a float.
    """
    index = position.bits >> x.format.fraction_bits - 2
    centre, value, *slopes = (lookup(row, index, x) for row in table(name, x))
    offset = x - centre
    return value, offset, horner(offset, slopes)


def piecewise_value(name: str, x: Node, position: Node) -> Node:
    value, offset, slope = piecewise(name, x, position)
    return fma(offset, slope, value)
