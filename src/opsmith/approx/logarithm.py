"""Logarithms.

They write x as (1 + f) * 2 ** e with f in [-0.25, 0.5), so that log x = e * ln 2 + log1p(f).
Powers need more precision than that gives, and shrink f further with a table.
"""

import math

from opsmith.approx.accuracy import within_ulps
from opsmith.approx.arithmetic import decompose, fma, mad, ordered_sum, power_of_two
from opsmith.approx.polynomial import polynomial, table
from opsmith.graph.dtypes import FLOAT32
from opsmith.graph.node import Node
from opsmith.graph.primitives import copysign, lookup, rare, select


def _atanh_form(name: str, f: Node, addend: Node) -> tuple[Node, Node]:
    """(s, t + addend) with log1p(f) = 2 atanh(s) = s * (2 + t), a far shorter series.

    Since 2 s = f - s * f, an addend of -f gives two factors of log1p(f) - f.
    """
    s = f / (2 + f)
    return s, mad(s * s, polynomial(name, s * s), addend)


def _curvature(f: Node) -> tuple[Node, Node]:
    """Two factors of log1p(f) - f, left apart so that the caller's fma can multiply them."""
    if f.dtype == FLOAT32:
        return f * f, polynomial("log", f)
    # s * f = f * f / 2 - s * f * f / 2 keeps the rounding of s out of the leading terms.
    half = f * 0.5
    s, rest = _atanh_form("log", f, half * f)
    return fma(-half, f, s * rest), f.like(1)


def _combine(e: Node, f: Node, a: Node, b: Node, correction: Node | None = None) -> Node:
    """e * ln 2 + f + a * b + correction."""
    if f.dtype == FLOAT32:  # ln 2 happens to be a float32 to within 0.03 ULP
        small = fma(a, b, f) if correction is None else f + mad(a, b, correction)
        return fma(e, math.log(2), small)
    ln2, ln2_low = table("ln2", f)  # both positive, so an infinite e gives no NaN
    small = a * b if correction is None else mad(a, b, correction)
    return mad(e, ln2, f + mad(e, ln2_low, small))


@within_ulps(1)
def log(x: Node) -> Node:
    m, e = decompose(x)
    return _combine(e, m - 1, *_curvature(m - 1))


def _fraction_in_base(name: str, f: Node, small: Node | None = None) -> Node:
    """log1p(f) times the named factor. `small` joins before the rounding that counts."""
    factor, factor_low = table(name, f)
    a, b = _curvature(f)
    low = f * factor_low if small is None else mad(f, factor_low, small)
    return fma(f, factor, fma(a * b, factor, low))


@within_ulps(2)
def log2(x: Node) -> Node:
    m, e = decompose(x)
    return e + _fraction_in_base("log2_e", m - 1)


@within_ulps(2)
def log10(x: Node) -> Node:
    m, e = decompose(x)
    unit, unit_low = table("log10_2", x)
    return mad(e, unit, _fraction_in_base("log10_e", m - 1, e * unit_low))


def log1p_bounded(x: Node, low: Node | None = None) -> Node:
    """log(1 + x + low) for x above -1 and well short of overflow. The sign of a zero is lost."""
    _, e = decompose((1 + x) * (4 / 3), centred=False)
    unit = power_of_two(-e)
    f = mad(x, unit, unit - 1)  # from x itself, since 1 + x has dropped its low bits
    factors = _curvature(f) if x.dtype == FLOAT32 else _atanh_form("log", f, -f)
    # The correction is low / (1 + x). It is under an ULP, so a rough reciprocal serves.
    return _combine(e, f, *factors, None if low is None else low * unit * mad(f, -0.8, 1))


@within_ulps(2)
def log1p(x: Node) -> Node:
    is_extreme = (x <= -1) | (x > x.format.huge / 8)
    return rare(is_extreme, log(1 + x), copysign(log1p_bounded(x), x))


def log1p_fraction(x: Node) -> Node:
    """log(1 + x) for x in [0, 1], which needs no reduction."""
    return fma(*_atanh_form("log1p_fraction", x, -x), x)


def reduce_by_table(name: str, x: Node) -> tuple[Node, Node, Node, Node]:
    """(e, r, head, tail) with x = 2 ** e * (1 + r) / c, where r is exact and within 1 / 16.

    head + tail is -log c from the named table, and the head is short.
    """
    m, e = decompose(x, centred=False)
    index = mad(m, *table("log_position", x)).bits >> x.format.fraction_bits - 4
    rows = table("log_reciprocals", x), *table(name, x)
    c, head, tail = (lookup(row, index, x) for row in rows)
    return e, fma(m, c, -1), head, tail


def log_extended(x: Node, low: Node | None = None, shift: Node | None = None) -> tuple[Node, Node]:
    """log((x + low) * 2 ** shift) as a sum of two floats, with about ten bits to spare.

    Powers need these, since they magnify the logarithm's error by up to the log of the largest
    float. Zero and infinity give NaN.
    """
    e, r, log_c, log_c_low = reduce_by_table("log_table", x)
    if shift is not None:
        e = e + shift
    if low is not None:
        # Beside 1, where r is x - 1, `low` may be most of the logarithm.
        is_near_one, (total, error) = abs(x - 1) < 1 / 32, ordered_sum(r, low)
        r, low = select(is_near_one, total, r), select(is_near_one, error, low)
    ln2, ln2_low = table("ln2", x)

    half = r * -0.5
    quadratic = fma(half, r, r)
    quadratic_error = fma(half, r, r - quadratic)
    head, head_error = ordered_sum(mad(e, ln2, log_c), quadratic)  # the first term is exact
    tail = mad(e, ln2_low, log_c_low) + (head_error + quadratic_error)
    if low is not None:
        tail = tail + low / x
    return ordered_sum(head, mad(half * r * r, polynomial("log_cubic", r), tail))
