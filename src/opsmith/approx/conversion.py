"""Conversions between dtypes, and between a dtype's stored and working forms.

Narrow floats are stored as 16-bit integers here. LLVM's own conversions would call helper
functions that the JIT cannot resolve, or flush subnormals.
"""

import math

from opsmith.graph.dtypes import (
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT16,
    UINT32,
    UINT64,
    DType,
    is_bfloat16,
    is_narrow_float,
    unsigned,
    working,
)
from opsmith.graph.node import Node
from opsmith.graph.primitives import at_most, is_nan, select, target_has


def stored(dtype: DType) -> DType:
    """The primitive dtype with which a kernel loads and stores elements of `dtype`."""
    is_plain = dtype.isnative and dtype != BOOL and not is_narrow_float(dtype)
    return dtype if is_plain else unsigned(dtype)


def decode(raw: Node, dtype: DType) -> Node:
    """A stored element of `dtype` as a working value."""
    if not dtype.isnative:
        raw = raw.combine("byteswap")
    if dtype == BOOL:
        return raw.differs(0)
    if is_bfloat16(dtype):
        return (raw.to(UINT32) << 16).view(FLOAT32)
    return _from_half(raw) if is_narrow_float(dtype) else raw.view(working(dtype))


def encode(x: Node, dtype: DType) -> Node:
    """A working value as a stored element of `dtype`."""
    if is_narrow_float(dtype):
        x = _to_bfloat16(x) if is_bfloat16(dtype) else _to_half(x)
    raw = x.to(stored(dtype)) if dtype == BOOL else x.view(stored(dtype))
    return raw if dtype.isnative else raw.combine("byteswap")


def cast(x: Node, dtype: DType) -> Node:
    """A working value as NumPy's `astype` would convert it, in the working form of `dtype`."""
    if is_narrow_float(dtype):
        return decode(encode(_round_to_odd(x), dtype), dtype)
    if dtype == BOOL:
        return x if x.dtype == BOOL else x.differs(0)
    if x.dtype.kind == "f" and dtype.kind in "iu":
        return _to_integer(x, working(dtype))
    return x.to(working(dtype))


def _to_integer(x: Node, dtype: DType) -> Node:
    """Truncate. NumPy leaves NaN and overflow undefined; we do what x86 does, on every target."""
    wide = INT64 if dtype.itemsize == 8 or dtype == UINT32 else INT32
    limit = 2.0 ** (8 * wide.itemsize - 1)
    integer = select(abs(x) < limit, x.to(wide), -int(limit)).to(dtype)
    if dtype == UINT64:
        return select((x >= limit) & (x < 2 * limit), x.to(UINT64), integer)
    return integer


def _round_to_odd(x: Node) -> Node:
    """A float32 that rounds to a narrow float as `x` would: lost bits leave the last one set."""
    if x.dtype.itemsize <= 2 or x.dtype == FLOAT32:
        return x.to(FLOAT32)
    if x.dtype in (INT64, UINT64):  # which may not fit a float64 either
        x = select((x < 1 << 53) & (x.bits > -1 << 53), x, _sticky(x, 11))
    # Twelve bits of fraction are enough, and few enough to survive among float32's subnormals.
    return _sticky(x.to(FLOAT64).bits, 40).view(FLOAT64).to(FLOAT32)


def _sticky(bits: Node, count: int) -> Node:
    """Clear `count` low bits, and set the next one if any of them was set."""
    lost = (1 << count) - 1
    return (bits | (bits & lost) + lost) & ~lost


def _from_half(raw: Node) -> Node:
    if target_has("half"):
        return raw.view(FLOAT16).to(FLOAT32)
    bits = raw.to(UINT32)
    shifted = (bits & 0x7FFF) << 13
    rebiased = shifted + (112 << 23)
    subnormal = ((rebiased + (1 << 23)).view(FLOAT32) - 2.0**-14).view(UINT32)
    finite = select(shifted < 1 << 23, subnormal, rebiased)
    size = select(shifted >= 31 << 23, shifted | 255 << 23, finite)
    return (size | (bits & 0x8000) << 16).view(FLOAT32)


def _to_half(x: Node) -> Node:
    if target_has("half"):
        return x.to(FLOAT16).view(UINT16)
    size = abs(x)
    # Adding 0.5 lines a subnormal half's bits up with the end of the float32.
    subnormal = (size + 0.5).view(UINT32) - (126 << 23)
    normal = at_most(_round_off(size.view(UINT32) - (112 << 23), 13), 0x7C00)
    bits = select(size < 2.0**-14, subnormal, select(size <= math.inf, normal, 0x7E00))
    return (bits | x.view(UINT32) >> 16 & 0x8000).to(UINT16)


def _to_bfloat16(x: Node) -> Node:
    bits = x.view(UINT32)
    return select(is_nan(x), bits >> 16 | 0x40, _round_off(bits, 16)).to(UINT16)


def _round_off(bits: Node, count: int) -> Node:
    """Drop `count` low bits, rounding ties to even."""
    return (bits + ((1 << count - 1) - 1) + (bits >> count & 1)) >> count
