"""NumPy's ufuncs that round floats, classify them and take them apart."""

import math

import numpy as np

from opsmith.approx import arithmetic, conversion
from opsmith.graph import primitives
from opsmith.graph.dtypes import BOOL, FLOAT16, INT32, DType, unsigned
from opsmith.graph.node import Node, const
from opsmith.graph.primitives import at_least, at_most, copysign, is_finite, select
from opsmith.operators.define import Formula, ufunc


def _rounding(formula: Formula) -> Formula:
    return lambda x: formula(x) if x.dtype.kind == "f" else x


def _test(formula: Formula, of_integers: bool) -> Formula:
    return lambda x: formula(x) if x.dtype.kind == "f" else const(of_integers, BOOL)


def _fraction(x: Node) -> Node:
    return copysign(select(primitives.is_infinite(x), 0, x - arithmetic.trunc(x)), x)


def _split(x: Node) -> tuple[Node, Node]:
    """Floats m and e with x = m * 2 ** e and |m| in [0.5, 1); or (x, 0) where there are none."""
    m, e = arithmetic.decompose(abs(x))
    m, e = select(m < 1, m, m * 0.5), select(m < 1, e, e + 1)
    is_ordinary = is_finite(x) & x.differs(0)
    return select(is_ordinary, copysign(m, x), x), select(is_ordinary, e, 0)


def _ldexp(x: Node, n: Node) -> Node:
    m, e = _split(x)
    reach = 4 * x.format.max_exponent
    return arithmetic.scale(m, e + at_most(at_least(n, -reach), reach).to(INT32).to(x.dtype))


def _nextafter(x: Node, toward: Node, dtype: DType) -> Node:
    """A float's neighbours are the next integers among its bits."""
    x, toward = conversion.cast(x, dtype), conversion.cast(toward, dtype)  # if held unrounded
    start = select(x.equals(0), copysign(0, toward), x)
    raw = conversion.encode(start, dtype)
    bits = raw.view(unsigned(dtype))
    grows = x.equals(0) | ((x < toward) ^ (x < 0))
    stepped = conversion.decode(select(grows, bits + 1, bits - 1).view(raw.dtype), dtype)
    return select(
        x.equals(toward), toward, select((x < toward) | (x > toward), stepped, x + toward)
    )


def _spacing(x: Node, dtype: DType) -> Node:
    # NumPy looks away from zero, except that it always looks up from a float16.
    x, upward = conversion.cast(x, dtype), x.like(math.inf)
    toward = upward if dtype == FLOAT16 else select(x < 0, -math.inf, upward)
    return select(is_finite(x), _nextafter(x, toward, dtype) - x, math.nan)


floor = ufunc(np.floor, _rounding(arithmetic.floor))
ceil = ufunc(np.ceil, _rounding(arithmetic.ceil))
trunc = ufunc(np.trunc, _rounding(arithmetic.trunc))
rint = ufunc(np.rint, arithmetic.rint)
modf = ufunc(np.modf, _fraction, arithmetic.trunc)

isnan = ufunc(np.isnan, _test(primitives.is_nan, of_integers=False))
isinf = ufunc(np.isinf, _test(primitives.is_infinite, of_integers=False))
isfinite = ufunc(np.isfinite, _test(is_finite, of_integers=True))
signbit = ufunc(np.signbit, primitives.sign_bit)

frexp = ufunc(np.frexp, lambda x: _split(x)[0], lambda x: _split(x)[1].to(INT32))
ldexp = ufunc(np.ldexp, _ldexp)
nextafter = ufunc(np.nextafter, _nextafter, takes_dtype=True)
spacing = ufunc(np.spacing, _spacing, takes_dtype=True)
