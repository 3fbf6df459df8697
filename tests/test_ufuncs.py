"""NumPy's exact ufuncs: the same dtypes, bits and errors. Any warning fails a test."""

import functools
import math

import numpy as np
import pytest
from ml_dtypes import bfloat16
from scipy import special

import opsmith as ops
from tests.arrays import (
    DTYPES,
    FLOATS,
    INTEGERS,
    NARROW_FLOATS,
    assert_like_numpy,
    assert_same,
    edge_values,
    ordinary,
    quietly,
    samples,
    without_negative_zero,
)
from tests.records import RECORDS

UFUNCS = {
    name: ufunc
    for name, ufunc in vars(np).items()
    if isinstance(ufunc, np.ufunc) and not ufunc.signature and ufunc is not np.isnat
}
APPROXIMATE = {UFUNCS[record.name] for record in RECORDS if record.name in UFUNCS}
APPROXIMATE.add(np.float_power)
EXACT = sorted(set(UFUNCS.values()) - APPROXIMATE, key=str)
COMPARISONS = [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal]

# NumPy's answer at these operands changes with the dtype or the processor. Ours is pinned below.
UNSETTLED = {
    **dict.fromkeys(["maximum", "minimum", "fmax", "fmin"], lambda a, b: (a == 0) & (b == 0)),
    "nextafter": lambda a, b: (a == 0) & (b == 0),
    "sign": lambda x: (x == 0) & (x.dtype == bfloat16),
    "spacing": lambda x: (x == 0) & (x.dtype == bfloat16),
    "reciprocal": lambda x: (x == 0) & (x.dtype in INTEGERS),
}

INTEGER_SCALARS = [0, 1, -1, 3, 127, 128, -129, 256, 70_000, 2**31, 2**60 + 2**36 + 1, -(2**63)]
HUGE_INTEGERS = [2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**400]
FLOAT_SCALARS = [0.1, -0.0, 1e-50, 65_520.0, 1e300, math.inf, math.nan]
SCALAR_PARTNERS = [np.dtype(dtype) for dtype in ("i1", "u1", "i8", "u8", "f2", bfloat16, "f4")]


def by_name(ufuncs):
    return {ufunc.__name__: ufunc for ufunc in ufuncs}


def assert_ufuncs_like_numpy(ufuncs, operands):
    def settle(name, result):
        if name not in UNSETTLED:
            return result
        return np.where(UNSETTLED[name](*operands), result.dtype.type(0), result)

    assert_like_numpy(by_name(ufuncs), *operands, settle=settle)


@pytest.mark.parametrize("name", UFUNCS)
def test_each_real_ufunc_has_a_function_that_means_it(name):
    ufunc = UFUNCS[name]
    operands = [np.ones(2, np.uint16)] * ufunc.nin
    assert name in ops.__all__
    for spelling in (getattr(ops, name), ufunc):
        explanation = ops.explain(spelling, *operands)
        assert f"= {ufunc.__name__}(" in explanation.graph
        assert len(explanation.steps) == len(explanation.kernels) == 1


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("count", [1, 2], ids=["unary", "binary"])
def test_exact_ufuncs(count, dtype):
    ufuncs = [ufunc for ufunc in EXACT if ufunc.nin == count]
    assert_ufuncs_like_numpy(ufuncs, samples(*[dtype] * count))


def test_our_answers_where_numpy_has_several():
    @ops.fuse
    def answers(a, b):
        seconds = np.maximum(a, b), np.minimum(a, b), np.fmax(a, b), np.fmin(a, b)
        return (*seconds, np.nextafter(a, b), np.sign(a), np.spacing(a) > 0)

    for dtype in (np.float16, bfloat16, np.float32):
        a, b = np.array([0.0, -0.0], dtype), np.array([-0.0, 0.0], dtype)
        assert_same(answers(a, b), (b, b, b, b, b, np.zeros_like(a), np.array([True, True])))
    assert ops.reciprocal(np.int32(0)) == -(2**31)  # as NumPy on x86


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_approximate_ufuncs_have_numpys_dtypes(dtype):
    def blank_result(ufunc):
        return lambda x: np.zeros_like(ufunc(*[x] * ufunc.nin))

    formulas = {ufunc.__name__: blank_result(ufunc) for ufunc in sorted(APPROXIMATE, key=str)}
    assert_like_numpy(formulas, np.ones(2, dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_mixed_dtypes(dtype):
    longest = max(len(edge_values(other)) for other in DTYPES)
    x = np.repeat(edge_values(dtype), longest)
    others = [np.resize(np.resize(edge_values(other), longest), x.shape) for other in DTYPES]
    formulas = {
        f"{ufunc.__name__} with {other}": lambda x, *ys, f=ufunc, i=position: f(x, ys[i])
        for position, other in enumerate(DTYPES)
        for ufunc in (np.subtract, np.less, np.bitwise_or)
    }
    assert_like_numpy(formulas, x, *others)


@pytest.mark.parametrize("dtypes", [("i8", "u8"), ("u8", "i8"), ("i1", "u8")], ids=str)
def test_signed_and_unsigned_integers_compare_exactly(dtypes):
    assert_ufuncs_like_numpy(COMPARISONS, samples(*dtypes))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("exponent", ["i4", "i8"])
def test_ldexp_rounds_once_into_the_subnormals(dtype, exponent):
    x, n = samples(dtype, exponent)
    assert_ufuncs_like_numpy([np.ldexp], (x, n))
    every_shift = np.arange(-2200, 2200, dtype=exponent)
    assert_ufuncs_like_numpy([np.ldexp], (edge_values(dtype)[:, None], every_shift))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_integer_powers_wrap(dtype):
    x, y = samples(dtype, dtype)
    formulas = {n: lambda x, _, n=n: x**n for n in (0, 1, 2, 7, 100, -1)}
    assert_like_numpy(formulas | {"array": np.power}, x, y & np.iinfo(dtype).max)


@pytest.mark.parametrize("exponent", [-1, np.int8(-128), np.array(-1), [2, -1]], ids=repr)
def test_negative_integer_powers_are_refused(exponent):
    out = np.full(2, 7)
    ops.power([1, 2], 2)
    with pytest.raises(ValueError, match="negative integer powers"):
        ops.power([1, 2], exponent, out=out)
    assert out.tolist() == [7, 7]


def test_negative_integer_exponents_may_be_masked_out():
    def masked(x):
        y, is_valid = np.zeros_like(x), x >= 0
        y[is_valid] = 3 ** x[is_valid]
        return y

    formulas = {
        "mask": masked,
        "where": lambda x: np.power(3, x, out=np.zeros_like(x), where=x >= 0),
        "too few": lambda x: np.power(3, x, out=np.zeros_like(x), where=x != 0),
    }
    assert_like_numpy(formulas, ordinary("i4", 50))


def test_the_square_of_booleans_has_numpys_dtype():
    formulas = {"constant": lambda x, n: x**2, "argument": lambda x, n: (x**n, x ** (n + 1))}
    assert_like_numpy(formulas, edge_values(bool), 2)


def test_a_library_ufunc_gives_no_warning_for_a_number_that_overflows():
    assert_like_numpy({"xlogy": lambda x: special.xlogy(1e300, x)}, ordinary("f4", 10))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("exponent", [-1, 0, 0.5, 1, 2, 2.0])
def test_simple_powers_are_exact(dtype, exponent):
    (x,) = samples(dtype)
    exactly = {-1: np.reciprocal, 0: np.ones_like, 0.5: np.sqrt, 1: np.copy, 2: np.square}
    assert_same(ops.power(x, exponent), quietly(exactly[exponent], x))


def test_a_power_is_the_same_for_a_scalar_as_for_an_array():
    x = np.append(ordinary("f8", 50), -np.inf)
    for exponent in (3, 0.5):
        assert_same(np.array([ops.power(own, exponent) for own in x]), ops.power(x, exponent))


def test_float_power_takes_no_shortcut_through_sqrt():
    x = np.array([-np.inf, -0.0, 4.0])
    assert_same(ops.float_power(x, 0.5), np.array([np.inf, 0.0, 2.0]))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8", "f4"])
def test_constant_divisors_and_shifts(dtype):
    formulas = {
        f"{ufunc.__name__} by {n}": lambda x, f=ufunc, n=n: f(x, n)
        for ufunc in (np.divmod, np.divide, np.left_shift, np.right_shift)
        for n in (0, -1, 4, 7, 70)
    }
    assert_like_numpy(formulas, *samples(dtype))


def with_scalar(x, scalar):
    return x + scalar, scalar / x, x <= scalar


@pytest.mark.parametrize("dtype", SCALAR_PARTNERS, ids=str)
def test_python_numbers_as_constants(dtype):
    formulas = {
        f"{scalar}": functools.partial(with_scalar, scalar=scalar)
        for scalar in (True, -1, 128, 2**60 + 2**36 + 1, 2**64 - 1, 10**400, 0.1, -0.0, 1e300)
    }
    assert_like_numpy(formulas, edge_values(dtype))


@pytest.mark.parametrize("dtype", SCALAR_PARTNERS, ids=str)
def test_python_numbers_as_arguments(dtype):
    """One function meets them all, so no value may be served by the trace of another."""
    x, fused = edge_values(dtype), ops.fuse(with_scalar)
    for scalar in [*INTEGER_SCALARS, *HUGE_INTEGERS, *FLOAT_SCALARS, *INTEGER_SCALARS]:
        try:
            expected = quietly(with_scalar, x, scalar)
        except (OverflowError, TypeError) as error:
            with pytest.raises((OverflowError, type(error))):
                fused(x, scalar)
        else:
            assert_same(fused(x, scalar), expected, f"{scalar}", [x])


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8"])
def test_integers_compare_with_any_python_int(dtype):
    x = edge_values(dtype)
    for scalar in [*INTEGER_SCALARS, *HUGE_INTEGERS]:
        assert_same(ops.less(x, scalar), x < scalar, f"{scalar}")
        assert_same(ops.equal(scalar, x), x == scalar, f"{scalar}")


def test_python_ints_of_any_size_compare_with_each_other():
    for a in [-1, *HUGE_INTEGERS]:
        for b in [-1, *HUGE_INTEGERS]:
            assert_same((ops.less(a, b), ops.equal(a, b)), (np.bool_(a < b), np.bool_(a == b)))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_numpy_scalars_and_arrays_without_axes_are_not_weak(dtype):
    x = edge_values(dtype)
    scalars = [np.True_, np.int8(-3), np.uint64(2**63 + 5), np.float16(0.1), bfloat16(0.1)]
    scalars += [np.float64(0.1), np.array(0.1), np.array(0.1, ">f4")]
    formulas = {repr(own): lambda x, *_, own=own: x + own for own in scalars}
    formulas |= {f"argument {i}": lambda x, *s, i=i: x + s[i] for i in range(len(scalars))}
    assert_like_numpy(formulas, x, *scalars)


@pytest.mark.parametrize(
    ("name", "operands"),
    [
        ("add", (1, 2)),
        ("add", (True, True)),
        ("add", (2**70, 1.0)),
        ("add", (np.float32(1), 0.1)),
        ("add", (np.array(1, "u1"), 255)),
        ("divmod", (7, 0)),
        ("sqrt", (True,)),
        ("negative", (2**63,)),
        ("frexp", (8,)),
    ],
    ids=str,
)
def test_scalars_give_numpy_scalars(name, operands):
    assert_same(getattr(ops, name)(*operands), quietly(UFUNCS[name], *operands))


@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_dtype_and_casting_keywords(dtype):
    formulas = {
        "wider": lambda x: np.multiply(x, 0.1, dtype=np.float64),
        "narrower": lambda x: np.add(x, x, dtype=np.int8),
        "unsafe loop": lambda x: np.add(x, x, dtype=np.int8, casting="unsafe"),
        "no casts": lambda x: np.add(x, np.float64(1), casting="no"),
        "out": lambda x: np.multiply(x, 0.5, out=np.zeros_like(x)),
        "unsafe out": lambda x: np.multiply(x, 0.5, out=np.zeros_like(x), casting="unsafe"),
        "where": lambda x: np.negative(x, out=np.ones_like(x), where=x > 3),
    }
    assert_like_numpy(formulas, ordinary(dtype, 100))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_arithmetic_is_neither_contracted_nor_rearranged(dtype):
    formulas = {
        "product plus": lambda a, b, c: a * b + c,
        "product's error": lambda a, b, c: a * b - b * a,
        "sum": lambda a, b, c: a + b + c - a,
        "constants": lambda a, b, c: a * 0.1 * 10 + 1 - 1,
        "division": lambda a, b, c: (a / 3, a / 4, a / b / c, 1 / np.sqrt(a)),
        "identities": lambda a, b, c: (a * 0, a + 0, 0 - a, a / a, a - a, np.sqrt(a) ** 2),
    }
    assert_like_numpy(formulas, *samples(dtype, dtype, dtype))


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_narrow_floats_compute_in_float32_and_round_at_outputs_and_casts(dtype):
    a, b = samples(dtype, dtype)
    wide_a, wide_b = a.astype("f4"), b.astype("f4")

    @ops.fuse
    def chains(a, b):
        return a * b - a, (a * b).astype(a.dtype) - a, np.exp(a)

    expected = quietly(lambda: (wide_a * wide_b - wide_a, a * b - a, ops.exp(wide_a)))
    assert_same(chains(a, b), tuple(quietly(own.astype, dtype) for own in expected))


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_neighbours_of_a_narrow_intermediate_are_those_of_its_rounded_value(dtype):
    formulas = {
        "spacing": lambda a, b: np.spacing(abs(a * b)),
        "nextafter": lambda a, b: np.nextafter(a * b, b / 3),
    }
    assert_like_numpy(
        formulas, *samples(dtype, dtype), settle=lambda _, result: without_negative_zero(result)
    )


def test_any_nonzero_byte_is_true():
    x = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert ops.add(x, 0).tolist() == [0, 1, 1, 1]
    assert ops.logical_not(x).view(np.uint8).tolist() == [1, 0, 0, 0]


def test_a_long_float32_array_stays_float32():
    result = ops.add(np.zeros(1_000_001, np.float32), np.float32(1))
    assert_same(result, np.ones(1_000_001, np.float32))


def test_an_unsupported_operand_is_named():
    with pytest.raises(TypeError, match="operand 2 of add has dtype complex128"):
        ops.add(np.ones(2), 1j)
