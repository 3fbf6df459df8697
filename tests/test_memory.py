"""A call takes the memory of its results, and gives everything back."""

import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsmith as ops
from opsmith.runtime import launch, program

GAIN = np.full(1, 2.0)


@pytest.mark.parametrize(
    "layout", [lambda x: x, lambda x: x[::2, ::-1], lambda x: x.T, lambda x: x.view(">i8")]
)
def test_no_temporaries(layout):
    x = layout(np.ones((2000, 500)))
    fused = ops.fuse(lambda x, row: np.tanh(x * np.exp(row) + 1) * x)
    fused(x, x[0])
    tracemalloc.start()
    result = fused(x, x[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.nbytes <= peak < result.nbytes + 100_000


def test_calls_leak_no_references():
    fused = ops.fuse(lambda x, a=1.0: (x * GAIN * a, x + 1))
    x, y = np.ones(40_000, np.float32), np.ones(40_000)
    watched = (x, y, GAIN, x.dtype, y.dtype, np, fused.__wrapped__.__code__)

    def call():
        fused(x, a=2.5)
        fused(x, out=(y, x))
        fused(x[::-1], out=(y, x))

    call()
    gc.collect()
    before = [sys.getrefcount(value) for value in watched]
    for _ in range(50):
        call()
    assert [sys.getrefcount(value) for value in watched] == before


def test_results_are_ordinary_arrays_that_share_nothing():
    x = np.arange(100_000.0)
    results = []
    for offset in range(20):
        ops.add(x, -1.0)  # dropped, so that its memory is offered again
        results.append(ops.add(x, offset))
    for offset, result in enumerate(results):
        assert result.flags.owndata
        assert result.base is None
        assert_array_equal(result, x + offset)
    result.resize(300_000, refcheck=False)
    assert_array_equal(result, np.concatenate([x + offset, np.zeros(200_000)]))


def test_an_allocation_that_fails_is_an_exception():
    huge = np.broadcast_to(1.0, (2**28, 2**28))
    with pytest.raises(MemoryError):
        ops.negative(huge)
    assert_array_equal(ops.negative(huge[:300, :300]), np.full((300, 300), -1))


def test_a_discarded_function_frees_its_kernel(monkeypatch):
    made, kernel = [], launch.Kernel

    def tracked(spec):
        made.append(weakref.ref(new := kernel(spec)))
        return new

    monkeypatch.setattr(launch, "_kernel", tracked)
    fused = ops.fuse(lambda x: x * 0.40625)
    fused(np.ones(3))
    assert made[0]()
    del fused
    program.program_for.cache_clear()
    gc.collect()
    assert made[0]() is None
