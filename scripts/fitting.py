"""Near-minimax polynomial fits with floating-point coefficients, in mpmath."""

import mpmath as mp
import numpy as np

mp.mp.dps = 60

FLOATS = {32: np.float32, 64: np.float64}


def rounded(value, bits):
    """The nearest float of that width."""
    return float(FLOATS[bits](float(value)))


def parts(value, bits, count):
    """`value` as a sum of floats, each the nearest to what the earlier ones leave."""
    result = []
    for _ in range(count):
        result.append(rounded(value - mp.fsum(result), bits))
    return result


def chebyshev_points(low, high, count):
    middle, radius = (mp.mpf(low) + high) / 2, (mp.mpf(high) - low) / 2
    return [middle - radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]


def fit(function, low, high, terms, bits, weight=lambda x: 1, rounds=12):
    """(coefficients, greatest weighted error) of a polynomial near `function`.

    Lawson's iteration reweights a least-squares fit towards the minimax one. The coefficients
    are then rounded from the constant term up, and the rest refitted to absorb each rounding.
    """
    points = chebyshev_points(low, high, 2 * (2 * terms + 4))
    weights = [abs(weight(x)) for x in points]
    rows = [[w * x**k for k in range(terms)] for x, w in zip(points, weights, strict=True)]
    targets = [w * function(x) for x, w in zip(points, weights, strict=True)]
    emphasis = [mp.mpf(1)] * len(points)

    def errors(coefficients):
        return [t - mp.fdot(row, coefficients) for row, t in zip(rows, targets, strict=True)]

    def normal_equations():
        columns = list(zip(*rows, strict=True))
        stressed = [[e * v for e, v in zip(emphasis, column, strict=True)] for column in columns]
        gram = [[mp.fdot(left, right) for right in columns] for left in stressed]
        return gram, [mp.fdot(left, targets) for left in stressed]

    def complete(gram, moments, fixed):
        done = len(fixed)
        rest = [moments[i] - mp.fdot(gram[i][:done], fixed) for i in range(done, terms)]
        return [*fixed, *mp.lu_solve([row[done:] for row in gram[done:]], rest)]

    with mp.workdps(150):  # the normal equations square an already large condition number
        for _ in range(rounds):
            sizes = [abs(error) for error in errors(complete(*normal_equations(), []))]
            worst = max(sizes)
            emphasis = [e * (size / worst + 1e-3) for e, size in zip(emphasis, sizes, strict=True)]
        system, fixed = normal_equations(), []
        while len(fixed) < terms:
            fixed.append(rounded(complete(*system, fixed)[len(fixed)], bits))
        return fixed, max(map(abs, errors(fixed)))


def accurate_centre(function, middle, bits):
    """A float near `middle` at which `function` is almost exactly a float (Gal's method)."""

    def miss(x):
        value = function(mp.mpf(x))
        return abs(value - rounded(value, bits)) / abs(value)

    return min((rounded(middle * (1 + mp.mpf(k) / 30011), bits) for k in range(-60, 61)), key=miss)


def fit_pieces(function, from_position, terms, bits, limit=mp.inf, odd_part=None):
    """(rows, greatest relative error) for `approx.polynomial.piecewise`.

    `from_position` maps [1, 16) onto the domain, which stops at `limit`. With `odd_part`, the
    first piece is centred on zero and fits that function, which vanishes there, instead.
    """
    edges = [2**octave * (1 + mp.mpf(quarter) / 4) for octave in range(5) for quarter in range(4)]
    columns, worst = [], 0
    for piece in range(16):
        low, high = from_position(edges[piece]), min(from_position(edges[piece + 1]), limit)
        if piece == 0 and odd_part:
            fitted, centre, value = odd_part, 0.0, 0.0
        else:
            fitted, centre = function, accurate_centre(function, (low + high) / 2, bits)
            value = rounded(function(mp.mpf(centre)), bits)
        exact = fitted(mp.mpf(centre))
        slopes, error = fit(
            lambda t, f=fitted, c=centre, exact=exact: (f(c + t) - exact) / t,
            low - centre,
            high - centre,
            terms,
            bits,
            weight=lambda t, c=centre: t / function(c + t),
            rounds=4,
        )
        columns.append([centre, value, *slopes])
        worst = max(worst, error)
    # The index is the low bits of the exponent and the top two of the fraction, and the
    # exponent of 1 ends in binary 11.
    return list(zip(*(columns[4:] + columns[:4]), strict=True)), worst
