"""Near-minimax polynomial fits with floating-point coefficients, in mpmath."""

import itertools

import mpmath as mp
import numpy as np

mp.mp.dps = 60

FLOATS = {32: np.float32, 64: np.float64}
PRECISION = {32: 24, 64: 53}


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
            coefficient = complete(*system, fixed)[len(fixed)]
            # Digits far below the result's last bit would only lengthen the generated file.
            effect = max(abs(coefficient * row[len(fixed)]) for row in rows)
            digits = max(int(mp.log10(mp.ldexp(effect, PRECISION[bits]))) + 4, 2)
            fixed.append(rounded(mp.nstr(coefficient, digits), bits))
        return fixed, max(map(abs, errors(fixed)))


def accurate_centre(function, middle, bits):
    """A float near `middle` at which `function` is almost exactly a float (Gal's method)."""

    def miss(x):
        value = function(mp.mpf(x))
        return abs(value - rounded(value, bits)) / abs(value)

    return min((rounded(middle * (1 + mp.mpf(k) / 30011), bits) for k in range(-60, 61)), key=miss)


def _pieces(from_position, limit=mp.inf):
    """The ends of 16 pieces. `from_position` maps [1, 16) onto a domain that stops at `limit`."""
    edges = [2**octave * (1 + mp.mpf(quarter) / 4) for octave in range(5) for quarter in range(4)]
    return list(itertools.pairwise(min(from_position(edge), limit) for edge in edges[:17]))


def _rows_by_index(columns):
    # The index is the low bits of the exponent and the top two of the fraction, and the
    # exponent of 1 ends in binary 11.
    return list(zip(*(columns[4:] + columns[:4]), strict=True))


def accurate_points(function, inverse, from_position, bits):
    """(centres, values) of an odd function's pieces. The first is centred on zero."""
    middles = [(low + high) / 2 for low, high in _pieces(from_position)[1:]]
    centres = [0, *(accurate_centre(function, middle, bits) for middle in middles)]
    values = [rounded(function(mp.mpf(centre)), bits) for centre in centres]
    # Where the function is nearly flat, the centre has further to move than a search goes.
    return _rows_by_index([(rounded(inverse(value), bits), value) for value in values])


def fit_pieces(function, from_position, terms, bits, limit=mp.inf, odd_part=None):
    """(rows, greatest relative error) for `approx.polynomial.piecewise`.

    With `odd_part`, the first piece is centred on zero and fits that function, which vanishes
    there, instead.
    """
    columns, worst = [], 0
    for piece, (low, high) in enumerate(_pieces(from_position, limit)):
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
    return _rows_by_index(columns), worst
