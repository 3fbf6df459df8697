"""Formulas from real use, each written once in plain NumPy. `fuse` takes them as they stand."""

import numpy as np
from scipy import special

from benchmarks.cases import Array, Formula, Interval, Suite, Workload, uniform

LEARNING_RATE, BETA1, BETA2, EPSILON, STEP = 1e-3, 0.9, 0.999, 1e-8, 100


def gelu(x: Array) -> Array:
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))


def mish(x: Array) -> Array:
    return x * np.tanh(np.log1p(np.exp(x)))


def swiglu(gate: Array, x: Array) -> Array:
    return gate * special.expit(gate) * x


def lstm_cell(i: Array, f: Array, g: Array, o: Array, cell: Array) -> tuple[Array, Array]:
    cell = special.expit(f) * cell + special.expit(i) * np.tanh(g)
    return cell, special.expit(o) * np.tanh(cell)


def adam_step(weight: Array, grad: Array, mean: Array, square: Array) -> tuple[Array, Array, Array]:
    mean = BETA1 * mean + (1 - BETA1) * grad
    square = BETA2 * square + (1 - BETA2) * grad * grad
    spread = np.sqrt(square * (1 / (1 - BETA2**STEP))) + EPSILON
    return mean, square, weight - LEARNING_RATE / (1 - BETA1**STEP) * mean / spread


def logistic_loss(logit: Array, label: Array) -> Array:
    return np.maximum(logit, 0) - logit * label + np.log1p(np.exp(-np.abs(logit)))


def black_scholes(price: Array, strike: Array, years: Array) -> tuple[Array, Array]:
    """The prices of a European call and put."""
    rate, volatility = 0.02, 0.3
    spread = volatility * np.sqrt(years)
    d1 = (np.log(price / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    held = 0.5 + 0.5 * special.erf(d1 * 0.5**0.5)
    exercised = 0.5 + 0.5 * special.erf((d1 - spread) * 0.5**0.5)
    call = price * held - discounted * exercised
    return call, call - price + discounted


def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Array:
    """Kilometres between points given in radians."""
    north, east = np.sin(0.5 * (lat2 - lat1)), np.sin(0.5 * (lon2 - lon1))
    return 2 * 6371.0 * np.arcsin(np.sqrt(north**2 + np.cos(lat1) * np.cos(lat2) * east**2))


def polynomial(x: Array) -> Array:
    """Degree 8, by Horner's rule."""
    total = 0.11 * x - 0.23
    for coefficient in (0.37, -0.41, 0.53, -0.67, 0.79, -0.83, 0.97):
        total = total * x + coefficient
    return total


def normal_density(x: Array, mean: Array, deviation: Array) -> Array:
    return np.exp(-0.5 * ((x - mean) / deviation) ** 2) / (deviation * 2.5066282746310002)


def dew_point(celsius: Array, humidity: Array) -> Array:
    """The Magnus formula."""
    gamma = np.log(humidity) + 17.625 * celsius / (243.04 + celsius)
    return 243.04 * gamma / (17.625 - gamma)


def planck(microns: Array, kelvin: Array) -> Array:
    """The spectral radiance of a black body."""
    return 1.191042e8 / ((microns**2) ** 2 * microns * np.expm1(14387.77 / (microns * kelvin)))


def _chain(formula: Formula, *spans: Interval) -> Workload:
    return Workload(formula.__name__, formula, uniform(*spans))


_ACTIVATION, _LATITUDE, _LONGITUDE = (-5, 5), (-1.2, 1.2), (-1.5, 1.5)

SUITE = Suite(
    [
        _chain(gelu, _ACTIVATION),
        _chain(mish, _ACTIVATION),
        _chain(swiglu, _ACTIVATION, _ACTIVATION),
        _chain(lstm_cell, *[_ACTIVATION] * 4, (-2, 2)),
        _chain(adam_step, (-0.1, 0.1), (-1, 1), (-1, 1), (0.01, 1)),
        _chain(logistic_loss, _ACTIVATION, (0, 1)),
        _chain(black_scholes, (10, 50), (10, 50), (0.25, 5)),
        _chain(haversine, _LATITUDE, _LONGITUDE, _LATITUDE, _LONGITUDE),
        _chain(polynomial, (-1, 1)),
        _chain(normal_density, (-3, 3), (-1, 1), (0.5, 2)),
        _chain(dew_point, (-20, 40), (0.05, 1)),
        _chain(planck, (3, 15), (200, 330)),
    ],
    mean_ratio=3,
    least_ratio=1.2,
)
