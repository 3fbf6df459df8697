"""Arrays that touch an unreadable page, where a byte read or written too far is a crash."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

import opsmith as ops
from tests.arrays import (
    arranged,
    assert_same,
    ordinary,
    past_the_cache,
    random_strides,
    strides_for,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")

_PROT_NONE = 0
# Around every multiple of a vector, a block of vectors and a tile that a loop could round up to.
LENGTHS = [*range(1, 19), *(2**n + excess for n in (5, 6, 7, 8, 12, 14) for excess in (-1, 0, 1))]


def fenced(size):
    """Whole pages that hold `size` bytes, between two that cannot be read or written."""
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, -(-size // page) * page + 2 * page), np.uint8)
    mprotect = ctypes.CDLL(None).mprotect
    for fence in (memory[:page], memory[-page:]):
        assert mprotect(ctypes.c_void_p(fence.ctypes.data), ctypes.c_size_t(page), _PROT_NONE) == 0
    return memory[page:-page]


@pytest.fixture(params=["start", "end"])
def guarded(request):
    """Copies an array to where its first or last byte is beside such a page."""

    def allocate(size):
        return fenced(size)[:size] if request.param == "start" else fenced(size)[-size:]

    def copy(values, strides=None):
        dense = [stride // values.itemsize for stride in values.strides]
        return arranged(values, strides or dense, allocate)

    return copy


def check_subtraction(a, b, out):
    assert_same(ops.subtract(a, b, out=out), a - b, f"{a.shape} {a.strides} {b.shape} {b.strides}")


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "f8"])
@pytest.mark.parametrize("step", [1, -1, 2, 3, 4, 5, -2])
def test_vectors(guarded, dtype, step):
    values = ordinary(dtype, max(LENGTHS))
    for length in LENGTHS:
        a, b = guarded(values[:length], [step]), guarded(values[-length:])
        check_subtraction(a, b, guarded(np.zeros_like(b), [step]))


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize(
    ("strategy", "shape", "other", "order", "padding"),
    [
        ("flat", (7, 5), (), (0, 1), 0),
        ("rows", (3, 1501), (3, 1), (0, 1), 0),
        ("rows", (3, 1501), (3, 1501), (0, 1), 1),
        ("periodic", (1001, 3), (3,), (0, 1), 0),
        ("periodic", (301, 67), (67,), (0, 1), 0),
        ("staged", (1001, 3), (1001, 1), (0, 1), 0),
        ("staged", (101, 37), (101, 1), (0, 1), 0),
        ("staged", (1001, 3), (1001, 3), (0, 1), 1),
        ("staged", (101, 37), (101, 37), (0, 1), 1),
        ("staged", (67, 37), (67, 37), (1, 0), 0),
    ],
    ids=str,
)
def test_each_strategy(guarded, dtype, strategy, shape, other, order, padding):
    strides = strides_for(shape, order, (1, 1), padding)
    a, out = guarded(ordinary(dtype, shape), strides), guarded(np.zeros(shape, dtype), strides)
    b = guarded(ordinary(dtype, other, seed=1))
    assert ops.explain(ops.subtract, a, b, out=out).kernels[0].strategy == strategy
    check_subtraction(a, b, out)


def test_random_layouts(guarded):
    random = np.random.default_rng(0)
    for _ in range(100):
        shape = random.choice([1, 2, 3, 9, 17, 33], random.integers(1, 4)).tolist()
        other = [extent if random.random() < 0.6 else 1 for extent in shape]
        a, b, out = (
            guarded(ordinary("f4", own, seed), random_strides(own, random))
            for seed, own in enumerate([shape, other, shape])
        )
        check_subtraction(a, b, out)


def test_mixed_item_sizes_and_rare_values(guarded):
    formula = ops.fuse(lambda x, n: (np.sin(x) * n, x > n))
    x, n = ordinary("f8", max(LENGTHS)), ordinary("i1", max(LENGTHS))
    x[[0, -1]] = 1e300  # which sends the first and last blocks to the careful loop
    expected = formula(x, n)
    for length in LENGTHS:
        for part in (slice(length), slice(-length, None)):
            outs = tuple(guarded(np.zeros_like(own[part])) for own in expected)
            formula(guarded(x[part]), guarded(n[part]), out=outs)
            assert_same(outs, tuple(own[part] for own in expected))


def test_threads_and_streaming_stores(guarded):
    values = past_the_cache(ordinary("f8", 1009), bytes_per_element=24)
    check_subtraction(guarded(values), guarded(values[::-1].copy()), guarded(np.zeros_like(values)))
