"""The functions that `approx` approximates, under NumPy's and SciPy's names."""

import functools

import numpy as np

from opsmith.approx import (
    activation,
    error_function,
    exponential,
    hyperbolic,
    inverse_trigonometric,
    logarithm,
    power,
    trigonometric,
)
from opsmith.approx import gamma as gamma_family
from opsmith.operators.define import floating, ufunc

_costly = functools.partial(ufunc, is_costly=True)

exp = _costly(np.exp, exponential.exp)
exp2 = _costly(np.exp2, exponential.exp2)
expm1 = _costly(np.expm1, exponential.expm1)
log = _costly(np.log, logarithm.log)
log2 = _costly(np.log2, logarithm.log2)
log10 = _costly(np.log10, logarithm.log10)
log1p = _costly(np.log1p, logarithm.log1p)
logaddexp = _costly(np.logaddexp, activation.logaddexp)
logaddexp2 = _costly(np.logaddexp2, activation.logaddexp2)

cbrt = _costly(np.cbrt, power.cbrt)
hypot = _costly(np.hypot, power.hypot)
rsqrt = floating(power.rsqrt, "1 / sqrt(x).")

sin = _costly(np.sin, trigonometric.sin)
cos = _costly(np.cos, trigonometric.cos)
tan = _costly(np.tan, trigonometric.tan)
arcsin = _costly(np.arcsin, inverse_trigonometric.arcsin)
arccos = _costly(np.arccos, inverse_trigonometric.arccos)
arctan = _costly(np.arctan, inverse_trigonometric.arctan)
arctan2 = _costly(np.arctan2, inverse_trigonometric.arctan2)

sinh = _costly(np.sinh, hyperbolic.sinh)
cosh = _costly(np.cosh, hyperbolic.cosh)
tanh = _costly(np.tanh, hyperbolic.tanh)
arcsinh = _costly(np.arcsinh, hyperbolic.arcsinh)
arccosh = _costly(np.arccosh, hyperbolic.arccosh)
arctanh = _costly(np.arctanh, hyperbolic.arctanh)

erf = floating(error_function.erf, "The error function.", scipy_name="erf")
erfc = floating(error_function.erfc, "1 - erf(x), accurate for large x.", scipy_name="erfc")
gamma = floating(gamma_family.gamma, "The gamma function.", scipy_name="gamma")
gammaln = floating(gamma_family.gammaln, "log |gamma(x)|.", scipy_name="gammaln")
digamma = floating(gamma_family.digamma, "The derivative of gammaln.", scipy_name="psi")
