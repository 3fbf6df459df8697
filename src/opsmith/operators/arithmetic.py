"""NumPy's arithmetic ufuncs. A formula's operands have the dtypes of NumPy's own loop."""

import math
import operator

import numpy as np

from opsmith.approx import conversion, division
from opsmith.approx import power as powers
from opsmith.graph import primitives
from opsmith.graph.dtypes import BOOL, FLOAT32
from opsmith.graph.node import Node
from opsmith.graph.primitives import is_nan, select
from opsmith.operators.define import ufunc


def _identity(x: Node) -> Node:
    return x


def _reciprocal(x: Node) -> Node:
    """NumPy divides integers as floats, and converts the quotient back."""
    return 1 / x if x.dtype.kind == "f" else conversion.cast(1 / x.to(FLOAT32), x.dtype)


def _sign(x: Node) -> Node:
    return select(x > 0, 1, select(x < 0, -1, abs(x)))  # the rest is zero or NaN


def _lcm(a: Node, b: Node) -> Node:
    return division.truncated_quotient(abs(a), division.gcd(a, b)) * abs(b)


def _to_radians(x: Node) -> Node:
    return x * (math.pi / 180)


def _to_degrees(x: Node) -> Node:
    number = x.dtype.type  # NumPy divides in this dtype, which changes the last bit in float32
    return x * float(number(180) / number(math.pi))


add = ufunc(np.add, lambda a, b: a | b if a.dtype == BOOL else a + b)
subtract = ufunc(np.subtract, operator.sub)
multiply = ufunc(np.multiply, lambda a, b: a & b if a.dtype == BOOL else a * b)
divide = ufunc(np.divide, operator.truediv)
negative = ufunc(np.negative, operator.neg)
positive = ufunc(np.positive, _identity)
conjugate = ufunc(np.conjugate, _identity)
absolute = ufunc(np.absolute, abs)
fabs = ufunc(np.fabs, abs)
sign = ufunc(np.sign, _sign)
copysign = ufunc(np.copysign, primitives.copysign)
heaviside = ufunc(np.heaviside, lambda x, h: select(x.equals(0), h, _sign(x) * 0.5 + 0.5))

square = ufunc(np.square, lambda x: x * x)
sqrt = ufunc(np.sqrt, primitives.sqrt)
reciprocal = ufunc(np.reciprocal, _reciprocal)
power = ufunc(np.power, powers.power, is_costly=True)
float_power = ufunc(np.float_power, powers.float_power, is_costly=True)

floor_divide = ufunc(np.floor_divide, division.floor_divide, is_costly=True)
remainder = ufunc(np.remainder, division.remainder, is_costly=True)
fmod = ufunc(np.fmod, division.fmod, is_costly=True)
divmod = ufunc(np.divmod, division.floor_divide, division.remainder, is_costly=True)
gcd = ufunc(np.gcd, division.gcd, is_costly=True)
lcm = ufunc(np.lcm, _lcm, is_costly=True)

# Ties give the second operand, as NumPy's do. The test for NaN folds away on a constant.
maximum = ufunc(np.maximum, lambda a, b: select((a <= b) | is_nan(b), b, a))
minimum = ufunc(np.minimum, lambda a, b: select((a >= b) | is_nan(b), b, a))
fmax = ufunc(np.fmax, lambda a, b: select((a > b) | is_nan(b), a, b))
fmin = ufunc(np.fmin, lambda a, b: select((a < b) | is_nan(b), a, b))

deg2rad = ufunc(np.deg2rad, _to_radians)
radians = ufunc(np.radians, _to_radians)
rad2deg = ufunc(np.rad2deg, _to_degrees)
degrees = ufunc(np.degrees, _to_degrees)
