"""Evaluating the fits that `scripts/generate_coefficients.py` makes."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsmith.approx.arithmetic import fma, mad
from opsmith.approx.coefficients import TABLES
from opsmith.graph.dtypes import DType
from opsmith.graph.node import Node, Operand
from opsmith.graph.primitives import lookup

# From this many terms, pairing them is worth its extra product: 10 to 25% in float64 on Zen 5.
_LONG = 8


def table(name: str, x: Node) -> Any:
    """The generated constants of that name, in `x`'s precision: a row, or several."""
    return _parsed(name, x.dtype)


@functools.cache
def _parsed(name: str, dtype: DType) -> Any:
    text = TABLES[name, 8 * dtype.itemsize]
    rows = [tuple(np.array(row.split(), dtype).tolist()) for row in text.split(";")]
    return rows if len(rows) > 1 else rows[0]


def horner(x: Node, coefficients: Sequence[Operand]) -> Node:
    """The polynomial with these coefficients, constant term first.

    Long fused kernels wait on latency, so the high terms go in pairs, which halves their chain.
    """
    terms = list(coefficients)
    if len(terms) >= _LONG:
        pairs = [terms[at : at + 2] for at in range(1, len(terms), 2)]
        terms[1:] = [_nested(x * x, [_nested(x, pair) for pair in pairs])]
    return fma(_nested(x, terms[1:]), x, terms[0]) if terms[1:] else x.like(terms[0])


def _nested(x: Node, terms: Sequence[Operand]) -> Node:
    """Horner's rule, for terms whose rounding is too small to be worth an emulated fma."""
    total = x.like(terms[-1])
    for term in reversed(terms[:-1]):
        total = mad(total, x, term)
    return total


def polynomial(name: str, x: Node) -> Node:
    return horner(x, table(name, x))


def piece_entries(name: str, position: Node) -> list[Node]:
    """Each row's entry for one of 16 pieces, which divide [1, 16) four to each doubling."""
    index = position.bits >> position.format.fraction_bits - 2
    return [lookup(row, index, position) for row in table(name, position)]


def piecewise(name: str, x: Node, position: Node) -> tuple[Node, Node, Node]:
    """One of 16 polynomials, as (value, offset, slope): the fit is value + offset * slope.

    `position` runs over [1, 16) as `x` crosses the domain. Each centre was chosen so that the
    function's value there is almost exactly a float.
    """
    centre, value, *slopes = piece_entries(name, position)
    offset = x - centre
    return value, offset, horner(offset, slopes)


def piecewise_value(name: str, x: Node, position: Node) -> Node:
    value, offset, slope = piecewise(name, x, position)
    return fma(offset, slope, value)
