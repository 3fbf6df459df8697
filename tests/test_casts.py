"""Conversions between every pair of dtypes."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opsmith as ops
from tests.arrays import (
    DTYPES,
    FLOATS,
    INTEGERS,
    NARROW_FLOATS,
    assert_like_numpy,
    assert_same,
    ordinary,
    quietly,
    samples,
)


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


def finite_sizes(dtype):
    """A narrow float's values from zero up, with the next power of two in place of infinity."""
    sizes = quietly(every_value(dtype).astype, "f8")
    sizes = sizes[: np.argmax(np.isinf(sizes))]
    return np.append(sizes, 2 * sizes[-1] - sizes[-2])


def ties_and_neighbours(narrow, dtype):
    """The values of `dtype` at and beside each point halfway between two narrow floats."""
    sizes = finite_sizes(narrow)
    ties = (sizes[1:] + sizes[:-1]) / 2
    if dtype in INTEGERS:
        ties = ties[(ties > 1) & (ties < np.iinfo(dtype).max) & (ties % 1 == 0)].astype(dtype)
        return ties - 1, ties, ties + 1
    ties = ties.astype(dtype)
    return np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)


def fits(x, dtype):
    """Where a float has a value in an integer dtype. NumPy leaves the rest to the C compiler."""
    whole, limits = quietly(lambda: np.trunc(x.astype("f8"))), np.iinfo(dtype)
    return (whole >= limits.min) & (whole < limits.max + 1)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_pair_of_dtypes(source):
    x = every_value(source) if source.itemsize == 2 else samples(source, count=5000)[0]
    if source in FLOATS and source not in NARROW_FLOATS:
        limits = np.ldexp([[1], [-1]], [7, 8, 15, 16, 31, 32, 63, 64]).astype(source).ravel()
        x = np.concatenate([x, limits, limits - 1, limits - 0.5, np.nextafter(limits, 0)])

    def settle(dtype, result):
        is_undefined = source in FLOATS and dtype in INTEGERS and ~fits(x, dtype)
        return np.where(is_undefined, dtype.type(0), result)

    formulas = {dtype: lambda x, dtype=dtype: x.astype(dtype) for dtype in DTYPES}
    assert_like_numpy(formulas, x, settle=settle)


@pytest.mark.parametrize("narrow", NARROW_FLOATS, ids=str)
@pytest.mark.parametrize(
    "source", [np.dtype(name) for name in ("f4", "f8", "i4", "i8", "u8")], ids=str
)
def test_narrow_floats_are_rounded_once_with_ties_to_even(source, narrow):
    below, ties, above = ties_and_neighbours(narrow, source)
    lower = np.searchsorted(finite_sizes(narrow), ties.astype("f8")) - 1
    x = np.concatenate([below, ties, above])
    expected = every_value(narrow)[np.concatenate([lower, lower + lower % 2, lower + 1])]
    assert_same(ops.astype(x, narrow), expected, operands=[x])
    if source.kind != "u":
        assert_same(ops.astype(-x, narrow), -expected, operands=[x])


@pytest.mark.parametrize("source", ["f4", "f8"])
def test_floats_that_no_integer_holds_convert_alike_on_every_processor(source):
    x = np.array([np.nan, np.inf, -np.inf, 1e30, 300, -1], source)
    as_integers = ops.fuse(lambda x: (x.astype("i4"), x.astype("i8"), x.astype("u1")))
    assert [own.tolist() for own in as_integers(x)] == [
        [-(2**31)] * 4 + [300, -1],
        [-(2**63)] * 4 + [300, -1],
        [0] * 4 + [44, 255],
    ]


@pytest.mark.parametrize("narrow", NARROW_FLOATS, ids=str)
def test_nan_with_a_low_payload_stays_nan(narrow):
    for x in (np.uint32([0x7F800001]).view("f4"), np.uint64([0x7FF0000000000001]).view("f8")):
        assert np.isnan(ops.astype(x, narrow)).all()


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f2", "f4", "f8"])
def test_byte_order(dtype):
    (x,) = samples(dtype)
    swapped = x.astype(x.dtype.newbyteorder())
    formulas = {
        "to native": lambda x, swapped: swapped.astype(x.dtype),
        "to swapped": lambda x, swapped: x.astype(swapped.dtype),
        "ufuncs give native results": lambda x, swapped: -swapped,
        "copies keep it": lambda x, swapped: (swapped.copy(), np.ones_like(swapped)),
    }
    assert_like_numpy(formulas, x, swapped)


def test_keywords():
    formulas = {
        "function": lambda x: np.astype(x, np.float32, copy=False),
        "Python types": lambda x: (x.astype(float), x.astype(int), x.astype(bool)),
        "safe": lambda x: x.astype("f8", order="K", casting="safe", subok=False),
        "not safe": lambda x: x.astype("i1", casting="safe"),
    }
    assert_like_numpy(formulas, ordinary("i2", 20))


def test_scalars_and_lists():
    assert_same(ops.astype(300, np.uint8), np.uint8(44))
    assert_same(ops.astype(2**63, np.float32), np.float32(2**63))
    assert_same(ops.astype(np.float32(2.5), bfloat16), bfloat16(2.5))
    assert_same(ops.astype([1.5, -2.5], int), np.array([1, -2]))


def test_the_result_is_a_new_array():
    x = np.ones(3)
    assert not np.shares_memory(ops.astype(x, x.dtype), x)


@pytest.mark.parametrize(("x", "dtype"), [(2**70, "f4"), ([1.0], "c8"), ([1.0], object)], ids=str)
def test_unsupported_dtypes_are_refused(x, dtype):
    with pytest.raises(TypeError, match="opsmith computes with booleans, integers and floats"):
        ops.astype(x, dtype)
