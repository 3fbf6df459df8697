"""Exact remainders and whole quotients, with NumPy's results where the divisor is zero."""

import math

from opsmith.approx.arithmetic import floor, fma, trunc
from opsmith.graph.dtypes import FLOAT32, FLOAT64, INT32, INT64, unsigned
from opsmith.graph.node import Node
from opsmith.graph.primitives import (
    at_least,
    at_most,
    copysign,
    is_finite,
    rare,
    repeat,
    select,
    target_has,
)


def truncated_quotient(a: Node, b: Node) -> Node:
    """Integer a / b towards zero. Dividing by zero gives zero, and an overflow wraps."""
    is_signed = a.dtype.kind == "i"
    is_negation = b.equals(-1) if is_signed else b.differs(b)
    divisor = select(b.equals(0) | is_negation, 1, b)
    quotient = a / divisor if b.op == "const" else _quotient_in_floats(a, divisor)
    return select(b.equals(0), 0, select(is_negation, -a, quotient))


def _quotient_in_floats(a: Node, b: Node) -> Node:
    """Vector units divide only floats, which is exact for operands that a float holds."""
    if a.dtype.itemsize <= 2:
        return (a.to(FLOAT32) / b.to(FLOAT32)).to(INT32).to(a.dtype)
    if a.dtype.itemsize == 8 and not target_has("scale"):  # no 64-bit vector conversions either
        return a / b
    wide_a, wide_b = a.to(FLOAT64), b.to(FLOAT64)
    quotient = (wide_a / wide_b).to(a.dtype)
    return quotient if a.dtype.itemsize == 4 else rare(abs(wide_a) > 2.0**52, a / b, quotient)


def fmod(a: Node, b: Node) -> Node:
    """The remainder with the sign of a."""
    if a.dtype.kind != "f":
        return select(b.equals(0), 0, a - truncated_quotient(a, b) * b)
    size, modulus = abs(a), abs(b)
    quotient = trunc(size / modulus)
    rest = fma(-quotient, modulus, size)  # exact; the quotient is at most one too large
    usual = select(rest < 0, rest + modulus, rest)
    is_defined = is_finite(size) & (modulus > 0)
    needs_division = is_defined & (size >= modulus)
    divided = _long_remainder(select(needs_division, size, 1), select(needs_division, modulus, 1))
    careful = select(needs_division, divided, select(is_defined, size, math.nan))
    is_hard = (quotient >= 1 / a.format.epsilon) | (at_least(size, modulus) > a.format.huge / 2)
    return copysign(rare(is_hard, careful, usual), a)


def _long_remainder(size: Node, modulus: Node) -> Node:
    """size % modulus for size >= modulus > 0, by long division of the mantissas."""
    width = size.format.fraction_bits

    def integer_parts(x: Node) -> tuple[Node, Node]:
        bits = x.view(unsigned(x.dtype))
        exponent = at_least(bits >> width, 1)
        return bits - (exponent - 1 << width), exponent

    def step(rest: Node, divisor: Node, shift: Node) -> tuple[Node, Node, Node]:
        stride = at_most(shift, 8 * rest.dtype.itemsize - width - 1)
        return (rest << stride).combine("rem", divisor), divisor, shift - stride

    (dividend, high), (divisor, low) = integer_parts(size), integer_parts(modulus)
    first = dividend.combine("rem", divisor)
    rest = repeat(lambda rest, divisor, shift: shift > 0, step, first, divisor, high - low)
    return rest.to(INT64).to(size.dtype) * size.format.epsilon * (low << width).view(size.dtype)


def _overshoots(rest: Node, b: Node) -> Node:
    """Whether the truncated quotient is above the floored one."""
    return rest.differs(0) & ((rest < 0) ^ (b < 0))


def remainder(a: Node, b: Node) -> Node:
    """The remainder with the sign of b."""
    if _is_short_division(b):
        return select(b.equals(0), 0, a - floor_divide(a, b) * b)
    rest = fmod(a, b)
    rest = select(_overshoots(rest, b), rest + b, rest)
    return copysign(rest, b) if a.dtype.kind == "f" else rest


def _is_short_division(b: Node) -> bool:
    return b.dtype.kind in "iu" and b.dtype.itemsize <= 4 and b.op != "const"


def _floored_by_reciprocal(a: Node, b: Node) -> Node:
    """Half a unit more keeps the quotient clear of whole numbers, whatever the rounding."""
    real, whole = (FLOAT32, INT32) if a.dtype.itemsize <= 2 else (FLOAT64, a.dtype)
    divisor = b.to(real)  # whose reciprocal is computed once, if it is uniform
    quotient = floor((a.to(real) + copysign(0.5, divisor)) * (1 / divisor)).to(whole).to(a.dtype)
    if a.dtype == INT32:  # the least int32 over -1 has no conversion
        quotient = select(b.equals(-1), -a, quotient)
    return select(b.equals(0), 0, quotient)


def floor_divide(a: Node, b: Node) -> Node:
    if _is_short_division(b):
        return _floored_by_reciprocal(a, b)
    rest = fmod(a, b)
    if a.dtype.kind != "f":
        return truncated_quotient(a, b) - _overshoots(rest, b).to(a.dtype)
    # Python's steps, which keep a = b * quotient + remainder as nearly as floats can.
    near = (a - rest) / b - _overshoots(rest, b).to(a.dtype)
    whole = floor(near)
    whole = select(near - whole > 0.5, whole + 1, whole)
    return select(b.equals(0), a / b, select(near.equals(0), copysign(0, a / b), whole))


def gcd(a: Node, b: Node) -> Node:
    sizes = (abs(x).view(unsigned(x.dtype)) for x in (a, b))
    return repeat(lambda a, b: b.differs(0), lambda a, b: (b, fmod(a, b)), *sizes).view(a.dtype)
