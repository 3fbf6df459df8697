"""How an expert would write out the NumPy and SciPy functions that some peers lack."""

import math

import numpy as np

from benchmarks.cases import Array, Formula


def box_cox_of_logarithm(logarithm: Array, power: Array) -> Array:
    # One logarithm serves both branches, and expm1 keeps small powers accurate.
    is_zero = power == 0
    return np.where(is_zero, logarithm, np.expm1(power * logarithm) / np.where(is_zero, 1, power))


def _logarithm_of_inverse(y: Array, power: Array) -> Array:
    is_zero = power == 0
    return np.where(is_zero, y, np.log1p(power * y) / np.where(is_zero, 1, power))


COMPOSITES: dict[str, Formula] = {
    "expit": lambda x: 1 / (1 + np.exp(-x)),
    "logaddexp": lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))),
    "logaddexp2": lambda a, b: np.maximum(a, b) + np.log1p(np.exp2(-abs(a - b))) / math.log(2),
    "boxcox": lambda x, power: box_cox_of_logarithm(np.log(x), power),
    "boxcox1p": lambda x, power: box_cox_of_logarithm(np.log1p(x), power),
    "inv_boxcox": lambda y, power: np.exp(_logarithm_of_inverse(y, power)),
    "inv_boxcox1p": lambda y, power: np.expm1(_logarithm_of_inverse(y, power)),
}
