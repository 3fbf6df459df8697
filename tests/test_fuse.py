"""Fused code means what it meant unfused."""

import collections
import copy
import functools
import inspect
import math
import pickle

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import opsmith as ops

X = np.linspace(-3, 3, 37)
X32 = X.astype(np.float32)
Pair = collections.namedtuple("Pair", "low high")


def agree(function, *args, **kwargs):
    """Twice, since the second call takes a route that the first one made."""
    expected, fused = function(*args, **kwargs), ops.fuse(function)
    for _ in range(2):
        actual = fused(*args, **kwargs)
        assert type(actual) is type(expected)
        pairs = zip(actual, expected, strict=True) if isinstance(expected, tuple) else None
        for own, wanted in pairs or [(actual, expected)]:
            tolerance = 20 * np.finfo(wanted.dtype).eps if wanted.dtype.kind == "f" else 0
            assert_allclose(own, wanted, rtol=tolerance, atol=tolerance, strict=True)


@ops.fuse
def gelu(x, scale=0.5):
    """A smooth rectifier."""
    return scale * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def accumulate(x):
    total = np.zeros_like(x)
    alias = total
    for power in range(3):
        total += x**power
    np.multiply(total, 2, out=total)
    return alias


def in_place_keeps_dtype(x):
    y = x.astype(np.float32)
    y *= np.float64(1.5) * x
    return y


def masked_writes(x):
    y = x.copy()
    y[x < -2] = 0
    positive = x > 0
    y[positive] = np.log(x[positive]) + y[positive]
    y[~positive] += 1
    np.sqrt(abs(x), out=y, where=x > 2)
    return y


def whole_writes(x):
    y, z = np.empty_like(x), np.ones_like(x, dtype=int)
    y[:] = x * 2
    z[...] = x
    return y, z


def scalar_rebinds(x):
    step = np.float64(2) + np.sqrt(ops.exp(0.0))
    before = step
    step += 1
    return x * step + before


def quiet(x):
    with np.errstate(all="ignore"):
        return np.log(x) if isinstance(x, np.ndarray) and x.ndim == 1 else x


@pytest.mark.parametrize("x", [X, X32], ids=["float64", "float32"])
@pytest.mark.parametrize(
    "function",
    [
        gelu.__wrapped__,
        accumulate,
        in_place_keeps_dtype,
        masked_writes,
        whole_writes,
        scalar_rebinds,
        quiet,
        lambda x: gelu(x + 1, scale=2.0) - ops.sigmoid(x),
        lambda x: gelu(x, out=np.zeros_like(x)),
        lambda x: x * np.sqrt(2 / np.pi) + math.sqrt(2),
        lambda x: (x.clip(-1, 1).round(1), x.astype(np.int32), divmod(x, 0.7)[0]),
        lambda x: x / len(x) + x.shape[0] * x.size + np.finfo(x.dtype).eps,
        lambda x: x + np.arange(x.size, dtype=x.dtype),
        lambda x: Pair(np.floor(x), np.ceil(x)),
        lambda x: scipy.special.erf(x) + scipy.special.expit(x) + scipy.special.digamma(x + 5),
        lambda x: np.exp(scipy.special.gammainc(2, abs(x))) * scipy.special.j0(x),
        lambda x: scipy.special.airy(x / 2),
        lambda x: (x,),
        lambda x: copy.deepcopy(x) if np.iterable(x) else -x,
        lambda x: sum(c * x**i for i, c in enumerate((1.0, 0.5, 0.25))),
    ],
)
def test_matches_unfused(function, x):
    agree(function, x)


@pytest.mark.parametrize("number", [2.5, -0.0, 3, -7, 10**12, True, np.float32(1.5), np.int16(3)])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, a: x * a + (1 - a) / 3 - a * a,
        lambda x, a: x * np.sqrt(abs(a)),
        lambda x, a: x * math.sqrt(abs(a)) + int(a) % 5,
        lambda x, a: x + 1 if a > 0 else x - max(a, -2),
        lambda x, a: x + 0.9 ** min(a, 50),
        lambda x, a: x * np.float32(a) + np.ndim(a) + np.isscalar(a),
        lambda x, a: x + (type(a) is int) + hasattr(a, "__len__"),
    ],
)
def test_scalar_arguments(function, number):
    agree(function, X32, number)


def test_scalar_arithmetic_runs_in_float64():
    fused = ops.fuse(lambda x, beta: x / (1 - beta))
    assert_array_equal(fused(X32, 0.99999999), X32 / (1 - 0.99999999), strict=True)


def test_a_branch_on_a_number_is_taken_anew():
    def function(x, a, n):
        for _ in range(n):
            x = x * a if 0 < a <= 1 else x + a
        return x

    fused = ops.fuse(function)
    for a in (0.5, 1.0, 1.0000001, 0.25, 0.0, -0.0, -3.0, math.inf, math.nan, 2, 1, 0, 0.75):
        for n in (1, 2):
            assert_array_equal(fused(X, a, n), function(X, a, n))


def test_python_integers_neither_wrap_nor_divide_by_zero():
    fused = ops.fuse(lambda x, n: x * (n * n * n / n))
    for n in (3, 2**30, 2**40, 2**70):
        assert_allclose(fused(X, n), X * n**2, rtol=1e-15)
    inverse = ops.fuse(lambda x, a: x * (1 / a))
    inverse(X, 2.0)
    with pytest.raises(ZeroDivisionError):
        inverse(X, 0.0)


def test_new_numbers_and_lengths_need_no_trace(traces):
    def step(x, rate, t=1):
        return x - rate * x / (1 - 0.9**t)

    fused = ops.fuse(step)
    for t in range(1, 40):
        x = np.arange(t + 1.0)
        assert_allclose(fused(x, 0.1 * t, t=t), step(x, 0.1 * t, t), rtol=1e-12, atol=1e-12)
    assert len(traces) == 1


def test_arithmetic_and_branches_among_numbers_need_no_trace(traces):
    def function(x, low, high, t, level):
        scale = math.sqrt(abs(high - low)) / (2 * t + 1) if low < high else 1.0
        return x * scale + level if level > 0 else x

    fused = ops.fuse(function)
    for t in range(1, 20):
        args = (X, 0.1 * t, 0.3 * t, t, np.float64(t))
        assert_array_equal(fused(*args), function(*args))
    assert len(traces) == 1


def test_a_new_lambda_needs_no_trace(traces):
    fused = ops.fuse(lambda x, activation: activation(x) + 1)
    for slope in np.linspace(0.1, 0.9, 9).tolist():
        assert_array_equal(fused(X, lambda x, slope=slope: x * slope), X * slope + 1)
    assert len(traces) == 2  # the second finds that the slope changes


def test_python_raises_among_numbers_whatever_came_before():
    def function(x, a, b):
        try:
            return x * (1 / (a - b))
        except ZeroDivisionError:
            return x * 10.0**a

    fused = ops.fuse(function)
    for a, b in [(1.0, 2.0), (2.0, 2.0), (3.0, 1.0)]:
        assert_array_equal(fused(X, a, b), function(X, a, b))
    with pytest.raises(OverflowError):
        fused(X, 400.0, 400.0)


def test_floats_compile_nothing_where_every_call_is_traced(kernels):
    seen = []
    fused = ops.fuse(lambda x, a: seen.append(a) or x * a - 0.21875)
    for a in (1.5, 2.5, 3.5):
        assert_array_equal(fused(X, a), X * a - 0.21875)
    assert (seen, len(kernels)) == ([1.5, 2.5, 3.5], 1)


def test_a_function_with_its_own_out_reads_it():
    @ops.fuse
    def accumulate(x, out=None):
        out = np.zeros_like(x) if out is None else out
        out += x
        return out

    total = accumulate(X)
    for count in (2, 3):
        assert accumulate(X, out=total) is total
        assert_allclose(total, count * X)
    agree(lambda x: accumulate(x, out=x * 2), X)


def test_a_number_that_python_needs_compiles_only_twice(kernels):
    fused = ops.fuse(lambda x, dt: x * math.sqrt(float(dt)))
    for dt in np.linspace(0.1, 0.9, 20).tolist():
        assert_array_equal(fused(X, dt), X * math.sqrt(dt))
    assert len(kernels) == 2


def test_a_shape_that_python_needs_is_read_anew():
    fused = ops.fuse(lambda x: x / len(x))
    for length in (4, 5, 4, 6):
        assert_array_equal(fused(np.ones(length)), np.full(length, 1 / length))


def test_static_arguments():
    def function(x, mode, pair, flag=False, other=None):
        y = getattr(np, mode)(x) * pair[0] + pair[1]
        return (-y if flag else y) + (0 if other is None else other)

    fused = ops.fuse(function)
    for args in [
        ("floor", (1, 2)),
        ("ceil", (1, 2)),
        ("ceil", (1.5, X)),
        ("ceil", (1, 2), True),
        ("ceil", (1, 2), True, X),
    ]:
        assert_array_equal(fused(X, *args), function(X, *args))


def test_equal_tuples_of_other_types_differ():
    fused, counts = ops.fuse(lambda x, pair: x * pair[0]), np.arange(3)
    assert [fused(counts, (one,)).dtype.kind for one in (1, 1.0, 1)] == ["i", "f", "i"]


def test_lists():
    assert_array_equal(ops.fuse(lambda x: x * 2 + 1)([[1, 2], [3, 4]]), [[3, 5], [7, 9]])
    horner = ops.fuse(lambda x, p: functools.reduce(lambda y, c: y * x + c, p))
    for p in ([1.0, 2.0, 3.0], [4.0, 5.0, 6.0]):
        assert_array_equal(horner(X32, p), horner.__wrapped__(X32, p), strict=True)
    agree(lambda arrays: arrays[0] + arrays[1], [X, X32])
    agree(lambda pair: pair[0] * pair[1], [2.0, X])
    agree(lambda x, p: np.polyval(p + [0.0], x), X, [1.0, 2.0])  # noqa: RUF005


def test_results_of_several_shapes_and_containers():
    fused = ops.fuse(lambda x, y: {"sum": x + y, "parts": [x * 2, y], "count": 3})
    result = fused(X[:, None], X)
    assert_array_equal(result["sum"], X[:, None] + X)
    assert_array_equal(result["parts"][0], X[:, None] * 2)
    assert result["count"] == 3
    assert not np.shares_memory(result["parts"][1], X)


def test_out_is_filled_and_returned():
    fused, a, b = ops.fuse(lambda x, y: (y + 1, x * y)), X.copy(), X.copy() + 1
    for _ in range(2):
        expected = fused.__wrapped__(a, b)
        first, second = fused(a, b, out=(a, b))
        assert first is a
        assert second is b
        assert_array_equal((a, b), expected)


def test_out_around_a_library_step():
    x = abs(X)
    expected = scipy.special.j0(x) + x
    assert_array_equal(ops.fuse(lambda x: scipy.special.j0(x) + x)(x, out=x[::-1]), expected)


def test_fused_functions_are_ordinary_functions():
    class Layer:
        gain = 2.0

        @ops.fuse
        def forward(self, x):
            return self.gain * x

    assert_array_equal(Layer().forward(X), 2 * X)
    assert gelu.__doc__ == "A smooth rectifier."
    assert list(inspect.signature(gelu).parameters) == ["x", "scale"]
    for function in (gelu, *(getattr(ops, name) for name in ops.__all__)):
        assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize(
    "function", [np.exp, ops.exp, functools.partial(np.multiply, 2), scipy.special.erf, gelu, abs]
)
def test_any_callable_fuses(function):
    agree(function, X)


def test_a_fused_closure_over_a_traced_value():
    agree(lambda x: ops.fuse(lambda y: x + y)(np.ones(37)), X)


def test_a_long_chain():
    def iterate(x):
        for _ in range(700):
            x = 0.5 * x + 1
        return x

    agree(iterate, X)
