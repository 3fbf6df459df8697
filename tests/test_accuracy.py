"""The vector math against mpmath, within the bound that each formula declares."""

import math
from dataclasses import replace

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import opsmith as ops
from tests.arrays import assert_same, edge_values, quietly, random_bits
from tests.records import RECORDS
from tests.ulps import (
    FLOATS,
    bound,
    exact_errors,
    float32_screen,
    formula,
    operands_for,
    ours,
    worst,
    worst_screened,
)

BY_NAME = {record.name: record for record in RECORDS}
TRANSFORMS = ["box_cox", "inv_box_cox", "yeo_johnson", "inv_yeo_johnson"]
COMPOSITES = {"gamma", "gammaln", "digamma", "logaddexp", "logaddexp2", *TRANSFORMS}
TRANSFORMED_TO_ZERO = {"box_cox": 1, "yeo_johnson": 0}
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 2, -2, 3, -3, np.inf, -np.inf, np.nan]

each_record = pytest.mark.parametrize("record", RECORDS, ids=str)
each_dtype = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def assert_accurate(record, operands):
    error, point = worst(record, operands)
    assert error <= bound(record), point


def combinations(*columns):
    return [grid.ravel() for grid in np.meshgrid(*columns)]


def assert_special_values(actual, expected, operands):
    """Where a result is zero, infinite or NaN, require the peer's very bits."""
    results = np.array([actual, expected])
    is_special = (~np.isfinite(results) | (results == 0)).any(axis=0)
    assert_same(actual[is_special], expected[is_special], "", [x[is_special] for x in operands])
    np.testing.assert_allclose(actual, expected, rtol=1e-5 if actual.itemsize == 4 else 1e-13)


def test_only_composites_may_exceed_two_ulps():
    assert {record.name for record in RECORDS if bound(record) > 2} <= COMPOSITES
    assert bound(BY_NAME["exp"]) == bound(BY_NAME["log"]) == 1


def test_every_declared_bound_has_a_record():
    operators = [getattr(getattr(ops, name), "operator", None) for name in ops.__all__]
    declared = {op.formula for op in operators if op and hasattr(op.formula, "ulps")}
    assert declared <= set(map(formula, RECORDS))


@each_dtype
def test_the_measure_sees_errors(dtype):
    x, one = np.zeros(4, dtype), dtype.type(1)
    results = np.array([1, 1 + 3 * np.spacing(one), np.nextafter(one, 0), np.nan], dtype)
    assert exact_errors(BY_NAME["exp"], [x], results).tolist() == [0, 3, 0.5, np.inf]


@each_dtype
@each_record
def test_within_its_bound(record, dtype):
    assert_accurate(record, operands_for(record, dtype, 1500))


@each_dtype
@each_record
def test_within_its_bound_at_the_edges_of_the_format(record, dtype):
    values = edge_values(dtype)
    values = values[np.isfinite(values) & (values != 0)]
    assert_accurate(record, combinations(values, *[values[::2]] * (len(record.typical) - 1)))


@each_record
def test_float32_densely(record):
    operands, screen = operands_for(record, FLOATS[0], 200_000, seed=1), float32_screen(record)
    error, point = worst_screened(record, operands, screen)
    assert error <= bound(record), point
    assert screen(*point) == pytest.approx(error, abs=1e-3)


@each_dtype
@each_record
def test_special_values(record, dtype):
    operands = combinations(*[np.array(SPECIAL, dtype)] * len(record.typical))
    expected = quietly(record.peer, *(x.astype(np.float64) for x in operands)).astype(dtype)
    if record.name in TRANSFORMED_TO_ZERO:
        # SciPy multiplies a zero logarithm by an infinite lambda. Caffe2 has the limit, as we do.
        is_limit = (operands[0] == TRANSFORMED_TO_ZERO[record.name]) & np.isinf(operands[1])
        x, lmbda = (operand[is_limit] for operand in operands)
        expected[is_limit] = 0 / lmbda if record.name == "box_cox" else x
    assert_special_values(ours(record)(*operands), expected, operands)


@each_dtype
@each_record
def test_awkward_neighbours_change_nothing(record, dtype):
    """The hot loop and the careful one, which a rare value calls for, agree bit for bit."""
    random = np.random.default_rng(0)
    operands = [random.uniform(*typical, 1024).astype(dtype) for typical in record.typical]
    mixed = [np.stack([x, np.resize(edge_values(dtype), x.size)], axis=1) for x in operands]
    assert_same(ours(record)(*mixed)[:, 0], ours(record)(*operands))


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
@each_dtype
def test_floats_nearest_to_multiples_of_half_pi(name, dtype):
    """Continued fractions give, in each binade, the arguments whose reduction cancels most."""
    info, nearest = np.finfo(dtype), []
    with mp.workprec(1400):
        for exponent in range(-info.nmant, info.maxexp - info.nmant):
            rest, before, whole = mp.frac(mp.ldexp(2 / mp.pi, exponent)), 0, 1
            while (following := int(1 / rest) * whole + before) < 2 ** (info.nmant + 1):
                rest, before, whole = mp.frac(1 / rest), whole, following
            nearest.append(math.ldexp(whole, exponent))
    assert_accurate(BY_NAME[name], [np.array(nearest, dtype)])


@each_dtype
def test_round_numbers_are_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    powers, whole = np.ldexp(dtype.type(1), exponents), np.arange(1, 11, dtype=dtype)
    assert_same(ops.exp2(exponents.astype(dtype)), powers)
    assert_same(ops.log2(powers), exponents.astype(dtype))
    assert_same(ops.log10(np.cumprod(np.full(10, 10, dtype))), whole)
    assert_same(ops.cbrt(whole * whole * whole), whole)
    assert_same(ops.hypot(3 * whole, 4 * whole), 5 * whole)
    assert_same(ops.gamma(whole + 1), np.cumprod(whole))
    assert_same(ops.logaddexp2(whole, whole), whole + 1)
    assert_same(ops.sigmoid(0 * whole), np.full_like(whole, 0.5))


@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf", "sigmoid"])
@each_dtype
def test_never_beyond_one(name, dtype):
    x = np.linspace(0, 50, 200_000, dtype=dtype)
    assert abs(getattr(ops, name)(x)).max() <= 1


@each_dtype
def test_power_where_it_magnifies_the_logarithms_error_most(dtype):
    x = np.linspace(0.9, 1.13, 2000, dtype=dtype)
    assert_accurate(BY_NAME["power"], [x, -0.99 * np.finfo(dtype).maxexp / np.log2(x)])


@each_dtype
def test_constant_exponents(dtype):
    """Whole and half exponents have formulas of their own."""
    exponents = [0, 1, 2, 3, 4, 5, 7, 16, -1, -2, -3, -16]
    exponents += [0.5, -0.5, 1.5, -1.5, 2.5, 15.5]
    powers = ops.fuse(lambda x: [x**y for y in exponents])
    record = BY_NAME["power"]
    specials = np.array(SPECIAL, dtype)
    (x,) = operands_for(replace(record, typical=record.typical[:1]), dtype, 400)
    for y, result, special_result in zip(exponents, powers(x), powers(specials), strict=True):
        assert exact_errors(record, [x, np.full_like(x, y)], result).max() <= bound(record), y
        assert_special_values(special_result, quietly(np.power, specials, y), [specials])


@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
@each_dtype
def test_division_is_exact(name, dtype):
    random, count = np.random.default_rng(0), 20_000
    b = np.concatenate([random_bits(dtype, count), random.uniform(-3, 3, count).astype(dtype)])
    multiples = np.rint(2 ** random.uniform(0, np.finfo(dtype).nmant + 4, b.size)).astype(dtype)
    near = quietly(np.multiply, b, multiples)  # where a rounded quotient is one too large
    below, above = (quietly(np.nextafter, near, dtype.type(end)) for end in (0, np.inf))
    for a in near, below, above, random_bits(dtype, b.size, seed=1):
        assert_same(getattr(ops, name)(a, b), quietly(getattr(np, name), a, b), name, (a, b))


@pytest.mark.parametrize("name", TRANSFORMS)
@each_dtype
def test_zero_tiny_and_mixed_lambdas(name, dtype):
    info = np.finfo(dtype)
    nudge = float(info.eps) ** 2 / 256  # what the fast path of box_cox adds to lambda
    sizes = [0, info.smallest_subnormal, info.tiny, nudge, 1e-10, 1e-4, 1, 2, 2 + 2 * info.eps]
    sizes = np.array([*sizes, 8, 8.5, 100], dtype)
    x = np.array([1e-6, 0.3, 0.97, 1 + info.eps, 1.06, 2, 50, 1e20], dtype)
    assert_accurate(BY_NAME[name], combinations(np.append(x, -x), np.append(sizes, -sizes)))


@pytest.mark.parametrize(
    ("name", "x", "lmbda"),
    [
        ("box_cox", np.float32(2.45), 100),
        ("box_cox", np.float64(1230), 100),
        ("box_cox", np.float32(7e4), 8),
        ("box_cox", np.float64(1 / 1230), -100),
        ("yeo_johnson", np.float64(-1229), -98),
        ("inv_box_cox", np.float64(1e308), 100),
        ("inv_yeo_johnson", np.float32(3e38), 100),
    ],
)
def test_no_overflow_where_the_result_fits(name, x, lmbda):
    operands = [np.array([x]), np.array([lmbda], x.dtype)]
    assert np.isfinite(getattr(ops, name)(*operands)).all()
    assert_accurate(BY_NAME[name], operands)


def test_box_cox_beside_one_with_a_tiny_lambda():
    assert ops.box_cox(1 + 1e-15, 1e-306) == pytest.approx(1.11022302463e-15, rel=1e-11, abs=0)


def test_yeo_johnson_of_a_negative_number_at_lambda_two():
    y = ops.yeo_johnson(-3.0, 2.0)
    assert y == pytest.approx(-1.38629436, abs=1e-8)
    assert ops.inv_yeo_johnson(y, 2.0) == pytest.approx(-3, rel=1e-15)


def test_inverse_beyond_the_range_of_the_transform_is_nan():
    assert np.isnan(ops.inv_yeo_johnson(11.0, -0.09623223))
    assert np.isfinite(ops.inv_yeo_johnson(10.39, -0.09623223))


def test_box_cox_keeps_nan_in_its_place():
    x = np.array([1, 2, np.nan, 2, 3])
    np.testing.assert_allclose(ops.box_cox(x, 0.5), special.boxcox(x, 0.5), rtol=1e-15)


def test_softplus_of_a_large_float32():
    x = np.array([100], np.float32)
    assert_same(ops.softplus(x), x)
    assert_same(ops.fuse(lambda x: 2 * ops.softplus(x))(x), 2 * x)
