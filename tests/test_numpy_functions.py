"""The elementwise functions that are not ufuncs, and the exact activations."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opsmith as ops
from tests.arrays import (
    NARROW_FLOATS,
    assert_like_numpy,
    assert_same,
    edge_values,
    ordinary,
    quietly,
    samples,
    without_negative_zero,
)

WIDE = [np.dtype(name) for name in ("?", "i1", "u1", "i8", "f4", "f8")]
each_wide_dtype = pytest.mark.parametrize("dtype", WIDE, ids=str)
each_kind_of_dtype = pytest.mark.parametrize("dtype", [*WIDE, *NARROW_FLOATS], ids=str)


def assert_calls_like_numpy(calls, x, **options):
    """Each line of `calls` is an expression in `x`."""
    lines = [line.strip() for line in calls.strip().splitlines()]
    formulas = {line: eval(f"lambda x: {line}", {"np": np}) for line in lines}
    assert_like_numpy(formulas, x, **options)


@each_kind_of_dtype
def test_where_and_select(dtype):
    calls = """
        np.where(x > 1, x, 0)
        np.where(x > 1, x, -1)
        np.where(x > 1, 300, x)
        np.where(x > 1, x, 2**70)
        np.where(x > 1, 1, 2.5)
        np.where(x > 1, x, np.float32(2))
        np.where(x, True, False)
        np.where(x, x, 0.1)
        np.where(1e-50, x, 1)
        np.select([x > 2, x > 0], [x, x * x])
        np.select([x > 2, x > 0], [1, 2], default=0.5)
        np.select([x], [x])
        np.select([x > 2], [x, x])
    """
    assert_calls_like_numpy(calls, *samples(dtype))


def test_where_keeps_bfloat16_on_either_side_of_a_python_float():
    """With the float first, ml_dtypes gives float32, although `0.5 * x` stays bfloat16."""
    x = np.array([0, 2], bfloat16)
    assert_same(ops.where(x > 1, 0.5, x), np.where(x <= 1, x, 0.5))


def test_where_needs_both_choices():
    with pytest.raises(TypeError, match="both choices"):
        ops.where(np.ones(3) > 0)


@each_kind_of_dtype
def test_clip(dtype):
    calls = """
        np.clip(x, 1, 5)
        np.clip(x, 5, 1)
        np.clip(x, -1000, 1000)
        np.clip(x, 1000, 2000)
        np.clip(x, -1000, 2.5)
        np.clip(x, np.nan, 5)
        np.clip(x, 1, np.nan)
        np.clip(x, [1], [4.0])
        np.clip(3, x, 7)
        np.clip(x, 0.5, None)
        np.clip(x, None, None)
        np.clip(x, min=2)
        np.clip(x, a_max=3, a_min=1, dtype="f8")
        np.clip(x, 1, 5, out=np.zeros_like(x, "f8"))
        np.clip(x, 2)
        np.clip(x, 1, 5, min=2)
        x.clip(1)
        x.clip(max=3)
    """
    assert_calls_like_numpy(calls, *samples(dtype))


def test_clip_between_arrays_and_numbers():
    x, low, high = samples("f4", "f4", "f4", count=10)
    clipped = ops.clip(x, low, high), np.clip(x, low, high)
    # Which zero wins a tie depends, in NumPy, on the bounds' strides.
    assert_same(*map(without_negative_zero, clipped))
    assert_same(ops.clip(np.array([-0.0, 2.0]), 0, 1), np.array([-0.0, 1.0]))
    pixels = edge_values("u1")
    for bounds in [(1, 5), (-1, 5), (1, 256), (-7, 300), (2, 255)]:
        assert_same(ops.clip(pixels, *bounds), np.clip(pixels, *bounds), f"{bounds}")


@each_wide_dtype
def test_round(dtype):
    calls = """
        np.round(x)
        np.round(x, 1)
        np.round(x, decimals=25)
        np.round(x, 400)
        np.around(x, -1)
        np.round(x, 1.5)
        x.round(2, out=np.zeros_like(x, "f8")) if x.dtype == "f8" else x.round(2)
    """
    (x,) = samples(dtype)
    # Integers are rounded as floats, and NumPy leaves an overflow on the way back undefined.
    assert_calls_like_numpy(calls, x // 2 if dtype.kind in "iu" else x)


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
@pytest.mark.parametrize("decimals", [-1, 5])
def test_narrow_floats_are_rounded_in_float32(dtype, decimals):
    (x,) = samples(dtype)
    expected = quietly(lambda: np.round(x.astype("f4"), decimals).astype(dtype))
    assert_same(ops.round(x, decimals), expected)


@each_kind_of_dtype
def test_new_arrays(dtype):
    calls = """
        np.zeros_like(x)
        np.zeros_like(x, None, "C")
        np.ones_like(x, dtype="f4", subok=False)
        np.full_like(x, 2.7)
        np.full_like(x, 300)
        np.full_like(x, fill_value=x, dtype="f8")
        np.empty_like(x, bool) & False
        np.zeros_like(x, np.result_type(x, 1.0))
        np.full_like(x, np.ndim(x) + np.size(x) + np.shape(x)[0], "i4")
        np.copy(x)
        (np.real(x), np.imag(x), x.real, x.imag)
        x if np.isrealobj(x) and not np.iscomplexobj(x) else None
        (y := np.zeros_like(x), np.copyto(y, x, where=x > 1))[0]
        (y := np.zeros_like(x, "i2"), np.copyto(y, 2.5))[0]
        (y := np.zeros_like(x, "u2"), np.copyto(y, 7))[0]
        (y := np.zeros_like(x, "u2"), np.copyto(y, -7))[0]
    """
    assert_calls_like_numpy(calls, *samples(dtype))


@pytest.mark.parametrize("number", [2, 2.5])
def test_functions_of_a_python_number_are_as_weak_as_numpys(number):
    functions = [np.real, np.imag, np.copy, np.round, np.sqrt, np.zeros_like, np.nan_to_num]
    formulas = {f.__name__: lambda x, number, f=f: x * f(number) for f in functions}
    assert_like_numpy(formulas, ordinary("f4", 10), number)


@each_kind_of_dtype
def test_special_values(dtype):
    calls = """
        np.isposinf(x)
        np.isneginf(x)
        np.fix(x)
        np.nan_to_num(x)
        np.nan_to_num(x, nan=1, posinf=2.5, neginf=-3)
        np.nan_to_num(x, nan=np.inf)
        (y := x.copy(), np.nan_to_num(y, copy=False))[0]
    """
    assert_calls_like_numpy(calls, *samples(dtype))


@each_wide_dtype
def test_polyval(dtype):
    calls = """
        np.polyval([1, 2, 3], x)
        np.polyval((0.5, -2), x)
        np.polyval(np.float32([0.1, 2, 0]), x)
        np.polyval(np.poly1d([1, 2]), x)
        np.polyval([], x)
    """
    assert_calls_like_numpy(calls, *samples(dtype))


def test_polyval_with_coefficients_as_an_argument():
    polyval, x = ops.fuse(np.polyval), ordinary("f4", 50)
    for coefficients in (ordinary("f4", 3), ordinary("f4", 3, seed=1), ordinary("f4", 5), [1, 2.5]):
        assert_same(polyval(coefficients, x), np.polyval(coefficients, x))


@each_wide_dtype
def test_isclose(dtype):
    formulas = {
        "defaults": np.isclose,
        "equal_nan": lambda a, b: np.isclose(a, b, equal_nan=True),
        "tolerances": lambda a, b: np.isclose(a, b, rtol=0.5, atol=0),
        "numbers": lambda a, b: (np.isclose(a, 1), np.isclose(1, b)),
    }
    assert_like_numpy(formulas, *samples(dtype, dtype))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_sinc(dtype):
    x = np.append(ordinary(dtype, 100), np.zeros(1, dtype))
    actual, expected = ops.fuse(np.sinc)(x), np.sinc(x)
    assert actual.dtype == expected.dtype
    np.testing.assert_array_max_ulp(actual, expected, 4)  # two sines, each within 2 ULP


@each_kind_of_dtype
def test_relu_keeps_the_dtype_and_nan(dtype):
    (x,) = samples(dtype)
    assert_same(ops.relu(x), np.where(quietly(np.less_equal, x, 0), dtype.type(0), x))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_piecewise_activations(dtype):
    def smooth_l1(x, sigma):
        knee = 1 / sigma**2
        return np.where(abs(x) > knee, abs(x) - 0.5 * knee, 0.5 * (sigma * x) * (sigma * x))

    (x,) = samples(dtype)
    assert_same(ops.leaky_relu(x), np.where(x > 0, x, x * 0.01))
    assert_same(ops.leaky_relu(x, slope=0.3), np.where(x > 0, x, x * 0.3))
    assert_same(ops.smooth_l1(x), quietly(smooth_l1, x, 1.0))
    assert_same(ops.smooth_l1(x, sigma=2.0), quietly(smooth_l1, x, 2.0))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])
def test_activations_keep_a_float_dtype_and_nan(dtype):
    @ops.fuse
    def activations(x):
        return ops.sigmoid(x), ops.softplus(x), ops.elu(x), ops.leaky_relu(x), ops.smooth_l1(x)

    x = np.full(3, np.nan, dtype)
    assert_same(activations(x), (x,) * 5)


def test_leaky_relu_without_a_slope_is_zero_at_minus_infinity():
    assert ops.leaky_relu([-np.inf, np.inf], 0.0).tolist() == [0, np.inf]


def test_activations_take_integers_as_float64():
    assert_same(ops.leaky_relu(np.int8([-4, 2]), 0.5), np.array([-2.0, 2.0]))
