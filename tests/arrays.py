"""Sample arrays in every dtype and layout, and a bit-for-bit comparison."""

import itertools

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo

import opsmith as ops
from opsmith.runtime.launch import _STREAMING_BYTES

BOOL = np.dtype(bool)
INTEGERS = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu"]
NARROW_FLOATS = [np.dtype(np.float16), np.dtype(bfloat16)]
FLOATS = [*NARROW_FLOATS, np.dtype(np.float32), np.dtype(np.float64)]
DTYPES = [BOOL, *INTEGERS, *FLOATS]
ERRORS = (TypeError, ValueError, OverflowError)


def edge_values(dtype):
    """The values of `dtype` at which arithmetic tends to go wrong, and a few ordinary ones."""
    dtype = np.dtype(dtype)
    if dtype == BOOL:
        return np.array([False, True])
    if dtype in INTEGERS:
        least, most, width = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        sizes = [0, 1, 2, 3, 6, 100, width - 1, width, 2**24 + 1, 2**53 + 1, most // 2 + 1, most]
        values = {least, least + 1, most - 1, *sizes, *(-size for size in sizes)}
        return np.array(sorted(x for x in values if least <= x <= most), dtype)
    info = finfo(dtype)
    epsilon, tiny, least = float(info.eps), float(info.tiny), float(info.smallest_subnormal)
    sizes = [0, least, tiny - least, tiny, 0.1, 0.5 - epsilon / 4, 0.5, 1, 1 + epsilon, 1.5, 2, 2.5]
    sizes += [3, 100, 1 / epsilon - 0.5, 1 / epsilon + 1, float(info.max) / 3, float(info.max)]
    return np.array([*sizes, np.inf, *(-float(x) for x in sizes), -np.inf, np.nan], dtype)


def random_bits(dtype, count, seed=0):
    """Values spread over the whole range of `dtype`. Any NaN among them is a quiet one."""
    dtype, random = np.dtype(dtype), np.random.default_rng(seed)
    if dtype == BOOL:
        return random.random(count) < 0.5
    values = np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
    if dtype in INTEGERS:
        return values >> random.integers(8 * dtype.itemsize, size=count).astype(dtype)
    with np.errstate(invalid="ignore"):
        return np.where(np.isnan(values), dtype.type(np.nan), values)


def ordinary(dtype, shape, seed=0):
    """Values of modest size, of both signs where `dtype` has them."""
    values = np.random.default_rng(seed).uniform(-50, 50, shape)
    if np.dtype(dtype) == BOOL:
        return np.asarray(values > 0)
    return np.asarray(abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def samples(*dtypes, count=300):
    """A vector of each dtype: every combination of their edge values, and then random ones."""
    edges = np.meshgrid(*map(edge_values, dtypes))
    seeds = itertools.count()
    return [
        np.concatenate(
            [
                edge.ravel(),
                random_bits(edge.dtype, count, next(seeds)),
                ordinary(edge.dtype, count, next(seeds)),
            ]
        )
        for edge in edges
    ]


def past_the_cache(values, bytes_per_element):
    """`values`, repeated until a call that moves so much for each uses non-temporal stores."""
    return np.tile(values, _STREAMING_BYTES // (bytes_per_element * values.size) + 1)


def quietly(function, *args, **kwargs):
    """A reference result, without NumPy's floating-point warnings."""
    with np.errstate(all="ignore"):
        return function(*args, **kwargs)


def without_negative_zero(array):
    return np.where(array == 0, array.dtype.type(0), array)


def assert_same(actual, expected, context="", operands=()):
    """Require the same type, dtype, shape and bits. All NaNs count as one value."""
    assert type(actual) is type(expected), context
    if isinstance(expected, (tuple, list)):
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{context}[{position}]", operands)
        return
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), context
        for key in expected:
            assert_same(actual[key], expected[key], f"{context} {key}", operands)
        return
    form, expected_form = (actual.dtype, actual.shape), (expected.dtype, expected.shape)
    assert form == expected_form, f"{context}: {form}, not {expected_form}"
    bits = f"u{expected.dtype.itemsize}"
    with np.errstate(invalid="ignore"):
        both_nan = (actual != actual) & (expected != expected)
    differs = np.asarray((actual.view(bits) != expected.view(bits)) & ~both_nan)
    if differs.any():
        columns = (*operands, actual, expected)
        firsts = [np.broadcast_to(column, differs.shape)[differs][:3] for column in columns]
        raise AssertionError(
            f"{context}: {differs.sum()} differ; operands {firsts[:-2]} "
            f"gave {firsts[-2]!r}, not {firsts[-1]!r}"
        )


def assert_like_numpy(formulas, *operands, settle=lambda name, result: result):
    """Require of each named formula NumPy's result or NumPy's kind of error, once it is fused.

    They share a kernel, which saves compilations. `settle` may blank what NumPy leaves open.
    """
    expected = {}
    for name, formula in formulas.items():
        try:
            expected[name] = quietly(formula, *operands)
        except ERRORS as error:
            with pytest.raises(next(kind for kind in ERRORS if isinstance(error, kind))):
                ops.fuse(formula)(*operands)
    valid = [formulas[name] for name in expected]
    together = ops.fuse(lambda *args: [formula(*args) for formula in valid])
    for name, actual in zip(expected, together(*operands), strict=True):
        assert_same(settle(name, actual), settle(name, expected[name]), name, operands)


def strides_for(shape, order, steps, padding=0):
    """Strides in items, for axes nested in `order`, each taking every so many elements."""
    strides, size = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = size * steps[axis]
        size = abs(strides[axis]) * max(shape[axis], 1) + padding
    return strides


def random_strides(shape, random):
    rank = len(shape)
    order = random.permutation(rank) if random.random() < 0.4 else range(rank)
    steps = random.choice([1] * 12 + [-1, -1, 2, 3, 4, 5, -2], rank).tolist()
    return strides_for(shape, order, steps, padding=int(random.random() < 0.25))


def blank(size, offset=0):
    """Recognisable bytes that start `offset` past a cache line."""
    space = np.full(size + offset + 64, 0xA5, np.uint8)
    return space[-space.ctypes.data % 64 + offset :][:size]


def arranged(values, strides, allocate=blank):
    """A copy of `values` with those strides in items, on no more bytes than it spans."""
    strides = [stride * values.itemsize for stride in strides]
    reaches = [stride * max(n - 1, 0) for stride, n in zip(strides, values.shape, strict=True)]
    memory = allocate(sum(map(abs, reaches)) + values.itemsize)
    first = -sum(reach for reach in reaches if reach < 0)
    array = np.ndarray(values.shape, values.dtype, memory, first, strides)
    array[...] = values
    return array
