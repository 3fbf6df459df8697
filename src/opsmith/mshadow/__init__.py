"""The elementwise functors of MXNet's `mshadow_op.h`, under its names and argument order.

They keep its conventions, such as ties in `rint` and gradients that take the forward output, but
not its loss of precision, spurious overflows or wrong gradients. `docs/mshadow.md` lists both.

>>> from opsmith import mshadow
>>> mshadow.rint([0.5, 1.5, -2.5])
array([ 0.,  1., -3.])
"""

import math
from typing import Any

import numpy as np

import opsmith as ops
from opsmith.graph.dtypes import is_float
from opsmith.interop.numpy.promotion import common_dtype
from opsmith.mshadow.define import arithmetic, comparison, real, same_dtype, unconverted

# The functors that `opsmith` already has.
abs = ops.abs
arccos = ops.arccos
arccosh = ops.arccosh
arcsin = ops.arcsin
arcsinh = ops.arcsinh
arctan = ops.arctan
arctanh = ops.arctanh
ceil = ops.ceil
cos = sin_grad = ops.cos
cosh = sinh_grad = ops.cosh
degrees = ops.rad2deg  # unlike `ops.degrees`, this keeps bfloat16
elu = ops.elu
exp = ops.exp
expm1 = ops.expm1
floor = ops.floor
gamma = ops.gamma
gammaln_grad = ops.digamma
hypot = ops.hypot
log = ops.log
log10 = ops.log10
log1p = ops.log1p
log2 = ops.log2
maximum = ops.maximum
minimum = ops.minimum
radians = ops.deg2rad
reciprocal_square_root = ops.rsqrt
relu = ops.relu
sigmoid = ops.sigmoid
sin = ops.sin
sinh = cosh_grad = ops.sinh
smooth_l1_loss = ops.smooth_l1
softrelu = ops.softplus
square = ops.square
square_root = ops.sqrt
tan = ops.tan
tanh = ops.tanh
trunc = fix = ops.trunc

eq = comparison("eq", ops.equal)
ne = comparison("ne", ops.not_equal)
gt = comparison("gt", ops.greater)
ge = comparison("ge", ops.greater_equal)
lt = threshold = comparison("lt", ops.less)
le = comparison("le", ops.less_equal)


@same_dtype
def identity(a: Any) -> Any:
    """A copy of a."""
    return a


@same_dtype
def identity_grad(a: Any) -> Any:
    """1."""
    return np.ones_like(a)


@same_dtype
def left(a: Any, b: Any) -> Any:
    """a, broadcast against b."""
    return ops.where(True, a, b)


@same_dtype
def right(a: Any, b: Any) -> Any:
    """b, broadcast against a."""
    return left(b, a)


@arithmetic
def negation(a: Any) -> Any:
    """-a."""
    return -a


@arithmetic
def sign(a: Any) -> Any:
    """-1, 0 or 1, and NaN for NaN."""
    return ops.sign(a)


@arithmetic
def sign_grad(a: Any) -> Any:
    """0."""
    return np.zeros_like(a)


@arithmetic
def minus_sign(a: Any, b: Any) -> Any:
    """1 where a > b, and otherwise -1."""
    return 2 * gt(a, b) - 1


@arithmetic
def clip(x: Any, bound: Any) -> Any:
    """x, limited to the range from -bound to bound."""
    return ops.where(x > bound, bound, ops.maximum(0 if x.dtype.kind == "u" else -bound, x))


@same_dtype
def rint(a: Any) -> Any:
    """The nearest whole number, with ties towards minus infinity."""
    return ops.where(ops.rint(a) - a == 0.5, floor(a), ops.rint(a)) if is_float(a.dtype) else a


@same_dtype
def round(a: Any) -> Any:
    """The nearest whole number, with ties away from zero."""
    return ops.copysign(rint(-abs(a)), a) if is_float(a.dtype) else a


@arithmetic
def rminus(a: Any, b: Any) -> Any:
    """b - a."""
    return b - a


@arithmetic
def square_grad(a: Any) -> Any:
    """2a."""
    return 2 * a


@arithmetic
def rdiv(a: Any, b: Any) -> Any:
    """b / a. Integers truncate towards zero, and give 0 where a is 0."""
    return b / a if is_float(a.dtype) else (b - ops.fmod(b, a)) // a


@arithmetic
def rdiv_grad(a: Any, b: Any) -> Any:
    """-b / a ** 2."""
    return -rdiv(a, rdiv(a, b))  # the square alone could overflow or vanish


@arithmetic
def div_grad(a: Any, b: Any) -> Any:
    """1 / b."""
    return right(a, rdiv(b, 1))


@arithmetic
def div_rgrad(a: Any, b: Any) -> Any:
    """-a / b ** 2."""
    return rdiv_grad(b, a)


@arithmetic
def mod(a: Any, b: Any) -> Any:
    """The remainder of a / b with the sign of b, and 0 where b is 0."""
    return ops.where(b == 0, 0, a % b)


def _remainder_slope(slope: Any, divisor: Any) -> Any:
    """A remainder has no slope where the divisor is 0, and by convention 0 among integers."""
    if is_float(slope.dtype):
        return ops.where(divisor == 0, math.nan, slope)
    return np.zeros_like(left(slope, divisor))


@arithmetic
def mod_grad(a: Any, b: Any) -> Any:
    """1, and NaN where b is 0. Integers give 0."""
    return _remainder_slope(np.ones_like(a), b)


@arithmetic
def mod_rgrad(a: Any, b: Any) -> Any:
    """-floor(a / b) of the exact quotient, and NaN where b is 0. Integers give 0."""
    return _remainder_slope(-ops.where(ops.isinf(a), rdiv(b, a), a // b), b)


@arithmetic
def rmod(a: Any, b: Any) -> Any:
    """`mod(b, a)`."""
    return mod(b, a)


@arithmetic
def rmod_grad(a: Any, b: Any) -> Any:
    """`mod_rgrad(b, a)`."""
    return mod_rgrad(b, a)


@unconverted  # so that a Python exponent keeps the fast paths of `ops.power`
def power(a: Any, b: Any) -> Any:
    """a ** b. Integers are exact, wrap, and truncate towards zero where b is negative."""
    return ops.power(a, b) if is_float(common_dtype([a, b])) else _integer_power(a, b)


@arithmetic
def _integer_power(a: Any, b: Any) -> Any:
    # A truncated reciprocal is -1, 0 or 1, so only the parity of its exponent matters.
    return ops.where(b < 0, rdiv(a, 1), a) ** ops.where(b < 0, 2 - (b & 1), b)


@unconverted
def rpower(a: Any, b: Any) -> Any:
    """b ** a."""
    return power(b, a)


@arithmetic
def power_grad(a: Any, b: Any) -> Any:
    """b * a ** (b - 1), and 0 at (0, 0)."""
    if not is_float(a.dtype):  # below 0 only the parity matters, and b - 1 could wrap
        return b * power(a, ops.where(b < -1, b + 1, b - 1))
    # The power would magnify the rounding of b - 1, so where that may round, divide by a instead.
    may_round = ops.isfinite(b) & ((b < 0.5) | (b - (b - 1) != 1))
    divides = may_round & ops.isfinite(a) & (a != 0)
    slope = b * a ** ops.where(divides, b, b - 1) / ops.where(divides, a, 1)
    return ops.where((a == 0) & (b == 0), 0, slope)


@real
def power_rgrad(a: Any, b: Any) -> Any:
    """a ** b * log(a), and 0 where the power is 0."""
    root = a ** (b / 2)  # the whole power can leave the range of floats where the product does not
    return rpower_grad(root, a) * root


@real
def rpower_grad(a: Any, b: Any) -> Any:
    """a * log(b), where a is the output of `rpower`, and 0 where that is 0."""
    return ops.where((a == 0) & (b >= 0), 0, a * log(b))


@real
def square_root_grad(a: Any) -> Any:
    """0.5 / a, where a is the output of `square_root`."""
    return 0.5 / a


@real
def reciprocal_square_root_grad(a: Any) -> Any:
    """-0.5 / a ** 1.5."""
    return -0.5 * ops.rsqrt(a) / a


@real
def hypot_grad_left(a: Any, b: Any) -> Any:
    """a / hypot(a, b), and 0 at (0, 0)."""
    size = maximum(abs(a), abs(b))
    unit = ops.where(ops.isinf(size), 1, size)  # in which the hypotenuse is a normal float
    return ops.where(size == 0, 0, a / unit / hypot(a / unit, b / unit))


@real
def hypot_grad_right(a: Any, b: Any) -> Any:
    """b / hypot(a, b), and 0 at (0, 0)."""
    return hypot_grad_left(b, a)


@same_dtype
def relu_grad(a: Any) -> Any:
    """1 where a is positive, and otherwise 0."""
    return ops.astype(a > 0, a.dtype)


@arithmetic
def xelu(a: Any, b: Any) -> Any:
    """a where it is positive, and otherwise a * b."""
    return ops.leaky_relu(a, b) if is_float(a.dtype) else a * xelu_grad(a, b)


@arithmetic
def xelu_grad(a: Any, b: Any) -> Any:
    """1 where a is positive, and otherwise b. Give it the input of `xelu` if b can be negative."""
    return ops.where(a > 0, 1, b)


@real
def elu_grad(x: Any, a: Any) -> Any:
    """1 where x is positive, and otherwise x + a, where x is the output of `elu`."""
    return ops.where(x > 0, 1, x + a)


@real
def sigmoid_grad(a: Any) -> Any:
    """a * (1 - a), where a is the output of `sigmoid`."""
    return a * (1 - a)


@real
def softrelu_grad(a: Any) -> Any:
    """1 - exp(-a), where a is the output of `softrelu`."""
    return -expm1(-a)


@real
def smooth_l1_gradient(a: Any, b: Any) -> Any:
    """a * b ** 2, limited to the range from -1 to 1."""
    return clip(a * b * b, 1)


@real
def log_grad(a: Any) -> Any:
    """1 / a."""
    return 1 / a


@real
def log1p_grad(a: Any) -> Any:
    """1 / (1 + a)."""
    return 1 / (1 + a)


@real
def cos_grad(a: Any) -> Any:
    """-sin(a)."""
    return -sin(a)


@real
def tan_grad(a: Any) -> Any:
    """1 + a ** 2, where a is the output of `tan`."""
    return 1 + a * a


@real
def tanh_grad(a: Any) -> Any:
    """1 - a ** 2, where a is the output of `tanh`."""
    return (1 - a) * (1 + a)  # which does not cancel near 1 and -1


@real
def arcsin_grad(a: Any) -> Any:
    """1 / sqrt(1 - a ** 2)."""
    return ops.rsqrt((1 - a) * (1 + a))


@real
def arccos_grad(a: Any) -> Any:
    """-1 / sqrt(1 - a ** 2)."""
    return -arcsin_grad(a)


@real
def arctan_grad(a: Any) -> Any:
    """1 / (1 + a ** 2)."""
    return ops.where(ops.isinf(a * a), 1 / a / a, 1 / (1 + a * a))


@real
def arcsinh_grad(a: Any) -> Any:
    """1 / sqrt(1 + a ** 2)."""
    return 1 / hypot(a, 1)


@real
def arccosh_grad(a: Any) -> Any:
    """1 / sqrt(a ** 2 - 1), and NaN below 1."""
    return ops.rsqrt(a - 1) / ops.sqrt(a + 1)


@real
def arctanh_grad(a: Any) -> Any:
    """1 / (1 - a ** 2)."""
    return 1 / (1 - a) / (1 + a)


@real
def degrees_grad(a: Any) -> Any:
    """180 / pi."""
    return np.full_like(a, math.degrees(1))


@real
def radians_grad(a: Any) -> Any:
    """pi / 180."""
    return np.full_like(a, math.radians(1))


@real
def gamma_grad(a: Any) -> Any:
    """gamma(a) * digamma(a)."""
    return gamma(a) * ops.digamma(a)


@real
def gammaln(a: Any) -> Any:
    """log |gamma(a)|."""
    return ops.gammaln(ops.where(a == -math.inf, math.inf, a))  # C's convention, not SciPy's
