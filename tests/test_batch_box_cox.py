"""`batch_box_cox` against Caffe2's recorded results and mpmath, over shapes and layouts."""

import math
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from ml_dtypes import bfloat16
from scipy import special

import opsmith as ops
from tests.arrays import assert_same, quietly

CLAMP = 1e-6
ULPS = ops.box_cox.operator.formula.ulps

with np.load(Path(__file__).parent / "data" / "caffe2_box_cox.npz") as _archive:
    RECORDED = dict(_archive)
CASES = sorted({key.split("/")[0] for key in RECORDED})


def recorded_operands(case):
    return [RECORDED[f"{case}/{field}"] for field in ("x", "lambda1", "lambda2")]


def base_and_power(data, lambda1, lambda2):
    """What is transformed: the sum and the clamp are both rounded to the data's dtype."""
    power, shift = (np.reshape(x, data.shape[1:]) for x in (lambda1, lambda2))
    with np.errstate(invalid="ignore"):
        return np.broadcast_arrays(np.maximum(data + shift, CLAMP), power)


def exact(data, lambda1, lambda2):
    def element(base, power):
        log = mp.log(base)
        if base == 1 and math.isinf(power):
            return 0.0
        return float(mp.expm1(power * log) / power if power else log)

    with mp.workdps(40), np.errstate(all="ignore"):
        values = np.vectorize(element, [float])(*base_and_power(data, lambda1, lambda2))
        return values.astype(data.dtype)


def assert_within(actual, expected, allowed):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    with np.errstate(invalid="ignore"):
        is_close = np.isfinite(expected) & (abs(actual - expected) <= allowed)
    np.testing.assert_array_equal(np.where(is_close, expected, actual), expected)


def assert_exact(actual, *operands):
    expected = exact(*operands)
    assert_within(actual, expected, ULPS * quietly(np.spacing, abs(expected)))


def table(*shape, dtype=np.float32):
    """Data, some of it below the clamp, and flat lambdas, a fifth of the powers zero."""
    rng, columns = np.random.default_rng(shape), math.prod(shape[1:])
    powers = np.where(np.arange(columns) % 5 == 1, 0, rng.uniform(-2, 2, columns))
    operands = rng.uniform(-1, 9, shape), powers, rng.uniform(0, 1, columns)
    return [x.astype(dtype) for x in operands]


@pytest.mark.parametrize("case", CASES)
def test_recorded_input_gives_the_exact_value(case):
    operands = recorded_operands(case)
    assert_exact(ops.batch_box_cox(*operands), *operands)


@pytest.mark.parametrize("field", ["y", "y_naive"])
@pytest.mark.parametrize("case", CASES)
def test_recorded_output(case, field):
    """Caffe2 rounds the power, then subtracts 1 and divides, which magnifies that rounding."""
    operands, recorded = recorded_operands(case), RECORDED[f"{case}/{field}"]
    base, power = base_and_power(*operands)
    with np.errstate(all="ignore"):
        magnified = np.where(power == 0, 0, base.astype(float) ** power / abs(power))
        allowed = (ULPS + 1) * np.finfo(base.dtype).eps * np.fmax(magnified, abs(recorded))
        overflows_early = np.isfinite(base + power) & np.isinf(base**power)
    expected = np.where(overflows_early, exact(*operands), recorded)
    assert_within(ops.batch_box_cox(*operands), expected, allowed)


@pytest.mark.parametrize(
    ("x", "power", "expected"),
    [(2, 1e-4, 0.6931712), (2, 1e-8, 0.6931472), (0, -6.5, -1.538462e38), (-5, 0, -13.81551)],
)
def test_where_caffe2_cancels_overflows_or_clamps(x, power, expected):
    actual = ops.batch_box_cox(*(np.float32([value]) for value in (x, power, 0)))
    assert actual[0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns", [1, 2, 3, 5, 8, 15, 16, 17, 33, 64, 100, 257, 1000])
def test_any_width_with_changing_row_counts(columns, dtype):
    data, *lambdas = table(200_000 // columns, columns, dtype=dtype)
    base, power = base_and_power(data, *lambdas)
    expected = ops.box_cox(base.ravel(), power.ravel()).reshape(data.shape)
    np.testing.assert_allclose(expected, special.boxcox(base, power), rtol=1e-5)
    for rows in (7, 1, 2, 64, 0, 131, len(data), 3):
        assert_same(ops.batch_box_cox(data[:rows], *lambdas), expected[:rows])


@pytest.mark.parametrize("shape", [(1,), (9,), (4, 2, 3), (2, 3, 1, 2), (1, 1, 1)])
def test_any_rank(shape):
    operands = table(*shape)
    assert_exact(ops.batch_box_cox(*operands), *operands)


@pytest.mark.parametrize("shape", [(6,), (2, 3), (3, 2), (6, 1), (1, 6), (1, 2, 3), (1, 1, 6, 1)])
@pytest.mark.parametrize("row", [(6,), (2, 3)])
def test_lambdas_in_any_shape(row, shape):
    data, power, shift = table(6, *row)
    for power_now in (power, -power):  # the second call takes the route that the first made
        reshaped = power_now.reshape(shape), np.asfortranarray(shift.reshape(shape))
        assert_exact(ops.batch_box_cox(data, *reshaped), data, power_now, shift)


@pytest.mark.parametrize("shape", [(5,), (5, 1)])
@pytest.mark.parametrize("convert", [float, np.float32, lambda x: np.array(x, np.float32)])
def test_one_column_takes_scalars(shape, convert):
    data = table(*shape)[0]
    assert_exact(ops.batch_box_cox(data, convert(0.5), convert(2)), data, *np.float32([0.5, 2]))


@pytest.mark.parametrize("name", ["lambda1", "lambda2"])
@pytest.mark.parametrize("shape", [(), (0,), (1,), (2,), (4,), (4, 3)])
def test_wrong_length_is_refused(name, shape):
    data, lambda1, lambda2 = table(4, 3)
    lambdas, out = {"lambda1": lambda1, "lambda2": lambda2}, np.empty_like(data)
    ops.batch_box_cox(data, *lambdas.values(), out=out)  # no earlier call may let it slip through
    lambdas[name], out[...] = np.ones(shape, np.float32), 7
    with pytest.raises(ValueError, match=rf"{name} has {math.prod(shape)} elements.*3 columns"):
        ops.batch_box_cox(data, *lambdas.values(), out=out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("right", "wrong", "columns"),
    [((4, 1), (4, 3), 1), ((4, 3), (4, 1), 3), ((4, 3), (4, 5), 3), ((0, 5), (4, 5), 3)],
)
def test_lambdas_that_fitted_other_data_are_refused(right, wrong, columns):
    lambdas = np.ones(columns), np.ones(columns)
    ops.batch_box_cox(np.ones(right), *lambdas)
    with pytest.raises(ValueError, match="lambda1 has"):
        ops.batch_box_cox(np.ones(wrong), *lambdas)


def test_data_without_axes_is_refused():
    with pytest.raises(ValueError, match="data must have at least one axis"):
        ops.batch_box_cox(2.0, [1.0], [0.0])


@pytest.mark.parametrize("shape", [(0,), (0, 3), (4, 0), (2, 0, 3)])
def test_empty_data_leaves_the_lambdas_unchecked(shape):
    data, lambdas = np.empty(shape, np.float32), np.ones(7, np.float32)
    ops.batch_box_cox(np.ones((2, 7), np.float32), lambdas, lambdas)
    assert_same(ops.batch_box_cox(data, lambdas, lambdas), data)


def test_data_after_empty_data():
    data, *lambdas = table(3, 2, dtype=np.float16)  # a dtype in which no other test has a route
    ops.batch_box_cox(data[:0], *lambdas)
    assert_exact(ops.batch_box_cox(data, *lambdas), data, *lambdas)


def test_nan_stays_in_its_place():
    data, power, shift = table(40, 5)
    expected = ops.batch_box_cox(data, power, shift)
    data[3, 0] = data[4, 1] = power[2] = shift[3] = np.nan
    expected[3, 0] = expected[4, 1] = expected[:, 2:4] = np.nan
    assert_same(ops.batch_box_cox(data, power, shift), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_clamp_follows_the_shift(dtype):
    data = np.array([-np.inf, -5, -2, -1], dtype)
    assert_same(ops.batch_box_cox(data, 0, 2), ops.box_cox(np.array([CLAMP] * 3 + [1], dtype), 0))


@pytest.mark.parametrize("shape", [(50, 3), (30_000, 7), (5, 2, 3)])
def test_in_place(shape):
    data, *lambdas = table(*shape)
    expected = ops.batch_box_cox(data, *lambdas)
    assert ops.batch_box_cox(data, *lambdas, out=data) is data
    assert_same(data, expected)


def test_out_may_hold_the_lambdas():
    data, power, shift = table(500, 3)
    out = np.tile(power, (500, 1))
    assert_same(
        ops.batch_box_cox(data, out[0], shift, out=out), ops.batch_box_cox(data, power, shift)
    )


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: x.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
}


@pytest.mark.parametrize("shape", [(70, 3), (9, 2, 20)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout, shape):
    operands = table(*shape)
    assert_same(ops.batch_box_cox(*map(LAYOUTS[layout], operands)), ops.batch_box_cox(*operands))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_integer_data(dtype):
    _, *lambdas = table(4, 3, dtype=float)
    data = np.arange(12).reshape(4, 3).astype(dtype)
    assert_exact(ops.batch_box_cox(data, *lambdas), data.astype(float), *lambdas)


def test_integer_sum_does_not_wrap():
    operands = np.uint8([200]), np.uint8([1]), np.uint8([100])
    assert_exact(ops.batch_box_cox(*operands), *(x.astype(float) for x in operands))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_narrow_floats_compute_in_float32(dtype):
    operands = table(20, 3, dtype=dtype)
    expected = ops.batch_box_cox(*(x.astype(np.float32) for x in operands))
    assert_same(ops.batch_box_cox(*operands), quietly(expected.astype, dtype))


def test_lists():
    operands = [[1, 3], [4, 8]], [0, 0.5], (0, 1)
    assert_exact(ops.batch_box_cox(*operands), *(np.array(x, float) for x in operands))


@pytest.mark.parametrize("shape", [(30, 3), (30, 2, 3)])
def test_inside_fuse(shape):
    data, power, shift = table(*shape)

    def with_arguments(x, power, shift):
        return ops.batch_box_cox(x * 2, power / 2, shift) + 1

    def with_captured_lambdas(x):
        return with_arguments(x, power, shift)

    def with_listed_lambdas(x):
        return ops.batch_box_cox(x, [0.5] * len(power), [1] * len(power))

    for function, lambdas in [
        (with_arguments, (power, shift)),
        (with_captured_lambdas, ()),
        (with_listed_lambdas, ()),
    ]:
        fused = ops.fuse(function)
        for rows in (30, 4, 0, 11):
            power *= 0.9
            assert_same(fused(data[:rows], *lambdas), function(data[:rows], *lambdas))


def test_fuses_into_one_kernel():
    def standardised(x, power, shift):
        return (ops.batch_box_cox(x, power, shift) - 1) / 3

    assert len(ops.explain(standardised, *table(30, 3)).kernels) == 1
