"""One record for each approximated function, shared by tests, accuracy sweeps and benchmarks."""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp
import numpy as np
from scipy import special

Range = tuple[float, float]


@dataclass(frozen=True)
class Record:
    name: str  # in `opsmith`
    exact: Callable  # in mpmath, for finite arguments inside the domain
    peer: Callable  # what a NumPy or SciPy user would call; it also defines the special values
    typical: tuple[Range, ...]  # ordinary values of each operand
    # Where terms cancel, their size: errors count in ULPs of this or the result, if that is larger.
    cancelling: Callable = lambda *operands: 0.0

    def __str__(self) -> str:
        return self.name


def _box_cox(log, power):
    return mp.expm1(power * log) / power if power else log


def _log_of_inverse(y, power):
    return mp.log1p(power * y) / power if power else y


def _signed_power(x, lmbda):
    return lmbda if x >= 0 else mp.fsub(2, lmbda, exact=True)


def _exact_yeo_johnson(x, lmbda):
    return mp.sign(x) * _box_cox(mp.log1p(abs(x)), _signed_power(x, lmbda))


def _exact_inv_yeo_johnson(y, lmbda):
    return mp.sign(y) * mp.expm1(_log_of_inverse(abs(y), _signed_power(y, lmbda)))


def _exact_logaddexp(a, b, base=mp.e):
    return max(a, b) + mp.log1p(mp.exp(-abs(a - b) * mp.log(base))) / mp.log(base)


def _reflected(function):
    """Negative arguments subtract from the function's value at 1 - x."""
    return lambda x: np.where(x < 0, np.maximum(function(1 - x), 1), 0)


def _larger_size(a, b):
    return abs(np.maximum(a, b))


def _by_sign(transform):
    """Yeo-Johnson, or its inverse, from SciPy's transform of 1 + x."""
    return lambda x, lmbda: np.copysign(transform(abs(x), np.where(x < 0, 2 - lmbda, lmbda)), x)


_CENTRED, _POSITIVE, _UNIT, _LAMBDAS = (-5, 5), (0.01, 100), (-0.99, 0.99), (-2, 2)

RECORDS = [
    Record("exp", mp.exp, np.exp, (_CENTRED,)),
    Record("exp2", lambda x: mp.exp(x * mp.ln2), np.exp2, (_CENTRED,)),
    Record("expm1", mp.expm1, np.expm1, (_CENTRED,)),
    Record("log", mp.log, np.log, (_POSITIVE,)),
    Record("log2", lambda x: mp.log(x, 2), np.log2, (_POSITIVE,)),
    Record("log10", mp.log10, np.log10, (_POSITIVE,)),
    Record("log1p", mp.log1p, np.log1p, ((-0.9, 10),)),
    Record("power", mp.power, np.power, (_POSITIVE, (-3, 3))),
    Record("rsqrt", lambda x: 1 / mp.sqrt(x), lambda x: 1 / np.sqrt(x), (_POSITIVE,)),
    Record("cbrt", lambda x: mp.sign(x) * mp.cbrt(abs(x)), np.cbrt, ((-100, 100),)),
    Record("hypot", mp.hypot, np.hypot, (_CENTRED, _CENTRED)),
    Record("sin", mp.sin, np.sin, ((-10, 10),)),
    Record("cos", mp.cos, np.cos, ((-10, 10),)),
    Record("tan", mp.tan, np.tan, ((-10, 10),)),
    Record("arcsin", mp.asin, np.arcsin, (_UNIT,)),
    Record("arccos", mp.acos, np.arccos, (_UNIT,)),
    Record("arctan", mp.atan, np.arctan, (_CENTRED,)),
    Record("arctan2", mp.atan2, np.arctan2, (_CENTRED, _CENTRED)),
    Record("sinh", mp.sinh, np.sinh, (_CENTRED,)),
    Record("cosh", mp.cosh, np.cosh, (_CENTRED,)),
    Record("tanh", mp.tanh, np.tanh, (_CENTRED,)),
    Record("arcsinh", mp.asinh, np.arcsinh, (_CENTRED,)),
    Record("arccosh", mp.acosh, np.arccosh, ((1, 10),)),
    Record("arctanh", mp.atanh, np.arctanh, (_UNIT,)),
    Record("erf", mp.erf, special.erf, ((-3, 3),)),
    Record("erfc", lambda x: mp.erfc(max(-40, min(x, 40))), special.erfc, ((-3, 5),)),
    Record("gamma", mp.gamma, special.gamma, ((0.1, 20),)),
    Record(
        "gammaln",
        lambda x: mp.re(mp.loggamma(x)),
        special.gammaln,
        ((0.1, 30),),
        _reflected(special.gammaln),
    ),
    Record("digamma", mp.digamma, special.digamma, ((0.1, 30),), _reflected(special.digamma)),
    Record("sigmoid", mp.sigmoid, special.expit, (_CENTRED,)),
    Record("softplus", lambda x: _exact_logaddexp(x, 0), lambda x: np.logaddexp(x, 0), (_CENTRED,)),
    Record(
        "elu",
        lambda x: x if x > 0 else mp.expm1(x),
        lambda x: np.where(x > 0, x, np.expm1(x)),
        (_CENTRED,),
    ),
    Record("logaddexp", _exact_logaddexp, np.logaddexp, (_CENTRED, _CENTRED), _larger_size),
    Record(
        "logaddexp2",
        lambda a, b: _exact_logaddexp(a, b, 2),
        np.logaddexp2,
        (_CENTRED, _CENTRED),
        _larger_size,
    ),
    Record(
        "box_cox",
        lambda x, lmbda: _box_cox(mp.log(x), lmbda),
        special.boxcox,
        (_POSITIVE, _LAMBDAS),
    ),
    Record(
        "inv_box_cox",
        lambda y, lmbda: mp.exp(_log_of_inverse(y, lmbda)),
        special.inv_boxcox,
        ((-0.45, 0.45), _LAMBDAS),
    ),
    Record("yeo_johnson", _exact_yeo_johnson, _by_sign(special.boxcox1p), (_CENTRED, _LAMBDAS)),
    Record(
        "inv_yeo_johnson",
        _exact_inv_yeo_johnson,
        _by_sign(special.inv_boxcox1p),
        (_CENTRED, (0, 2)),
    ),
]
