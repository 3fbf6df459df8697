"""Measuring errors in units in the last place (ULP), and inputs that bring them out."""

import mpmath as mp
import numpy as np

import opsmith as ops
from tests.arrays import quietly, random_bits

FLOATS = [np.dtype(np.float32), np.dtype(np.float64)]
PRECISION = 128  # bits; a product of two float64 is exact


def ours(record):
    return getattr(ops, record.name)


def formula(record):
    return ours(record).operator.formula


def bound(record):
    return formula(record).ulps


def _kinds_of_value(dtype, typical, count, random):
    info = np.finfo(dtype)
    signs = random.choice([-1.0, 1.0], count)

    def uniform(low, high):
        return random.uniform(low, high, count)

    def sizes(low, high):
        return signs * 2.0 ** uniform(low, high)

    kinds = [
        uniform(*typical),
        uniform(-2, 2),
        sizes(-12, 6),
        sizes(-60, 60),
        random_bits(dtype, count, random.integers(2**32)),
        random.integers(-8, 9, count) / 4 + sizes(-info.nmant, -3),  # zeros, poles and seams
        uniform(-0.8, 0.8) * info.maxexp,  # on to where exponentials overflow or vanish
        np.rint(sizes(0, 40)) * (np.pi / 2),
        sizes(-info.nmant, 4) * info.tiny,
        sizes(-4, 0) * info.max,
    ]
    return np.concatenate(kinds).astype(dtype)


def operands_for(record, dtype, count, seed=0):
    """About `count` finite values of each operand, ordinary and awkward."""
    random, arity = np.random.default_rng(seed), len(record.typical)
    each = count // (10 if arity == 1 else 30)
    operands = [_kinds_of_value(dtype, typical, each, random) for typical in record.typical]
    if arity == 2:
        # Like with like, any with any, and exponents that take a power across the whole range.
        x, y = operands
        with np.errstate(all="ignore"):
            reach = random.uniform(-1.2, 1.2, x.size) * np.finfo(dtype).maxexp / np.log2(abs(x))
            operands = [
                np.tile(x, 3),
                np.concatenate([y, random.permutation(y), reach], dtype=dtype),
            ]
    is_finite = np.isfinite(operands).all(axis=0)
    return [operand[is_finite] for operand in operands]


def _exact_value(record, point):
    """In mpmath, or from the peer at a pole and outside the domain, where it is not finite."""
    try:
        value = record.exact(*map(mp.mpf, point))
        if isinstance(value, mp.mpf) and mp.isfinite(value):
            return value
    except (ZeroDivisionError, ValueError):
        pass
    return mp.mpf(float(quietly(record.peer, *map(np.float64, point))))


def _error(result, exact, cancelling, info):
    if mp.isnan(exact) or mp.isnan(result):
        return 0 if mp.isnan(exact) and mp.isnan(result) else np.inf
    beyond = mp.ldexp(1, info.maxexp)  # infinity counts as the float after the largest
    result, exact = (max(-beyond, min(value, beyond)) for value in (result, exact))
    size = min(max(abs(exact), cancelling, float(info.tiny)), float(info.max))
    return float(mp.ldexp(abs(result - exact), info.nmant + 1 - mp.frexp(size)[1]))


def exact_errors(record, operands, results):
    """Each result's distance from the true value, by mpmath."""
    wide = [operand.astype(np.float64) for operand in operands]
    cancelling = np.broadcast_to(quietly(record.cancelling, *wide), results.shape)
    rows = zip(np.transpose(wide).tolist(), results.tolist(), cancelling.tolist(), strict=True)
    info = np.finfo(results.dtype)
    with mp.workprec(PRECISION):
        return np.array([_error(y, _exact_value(record, x), size, info) for x, y, size in rows])


def float32_screen(record):
    """A fused estimate of `exact_errors`, in which our float64 function stands in for mpmath."""
    function, info = ours(record), np.finfo(np.float32)
    beyond, tiny, huge = 2.0**info.maxexp, float(info.tiny), float(info.max)

    @ops.fuse
    def errors(*operands):
        wide = [operand.astype(np.float64) for operand in operands]
        result = np.clip(function(*operands).astype(np.float64), -beyond, beyond)
        exact = np.clip(function(*wide), -beyond, beyond)
        size = np.clip(np.maximum(abs(exact), record.cancelling(*wide)), tiny, huge)
        error = abs(result - exact) / np.spacing(size) * 2.0 ** (info.nmant - 52)
        error = np.where(np.isnan(result) & np.isnan(exact), 0, error)
        return np.where(np.isnan(error), np.inf, error).astype(np.float32)

    return errors


def worst(record, operands):
    """(the greatest error by mpmath, the operands that give it)."""
    errors = exact_errors(record, operands, ours(record)(*operands))
    at = errors.argmax()
    return errors[at], [operand[at] for operand in operands]


def worst_screened(record, operands, screen):
    """`worst` for many float32 operands: only the screen's worst few go to mpmath."""
    suspects = np.argsort(screen(*operands))[-20:]
    return worst(record, [operand[suspects] for operand in operands])
