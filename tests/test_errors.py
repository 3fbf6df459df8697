"""Bad input gets an error that names the cause, before anything is written."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opsmith as ops

X = np.arange(6.0)


def read_only(array):
    array.flags.writeable = False
    return array


def add_to_argument(signal):
    signal += 1
    return signal


def assign_to_argument(signal):
    signal[signal > 2] = 0
    return signal


def add_to_captured(signal):
    np.add(signal, 1, out=X)
    return signal


def assign_to_slice(signal):
    y = signal * 2
    y[1:] = 0
    return y


def lose_the_fraction(signal):
    y = signal.astype(int)
    y += signal
    return y


def endless(signal):
    while True:
        signal = signal + 1


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda signal: signal if signal > 0 else -signal, "branch on .* signal.*np.where"),
        (lambda signal: max(signal, 0), "branch on .* signal"),
        (lambda signal: 0 < signal < 1, "branch on .* signal"),
        (lambda signal: math.exp(signal), "float from .* signal.*np.exp"),
        (lambda signal: np.asarray(signal), "NumPy array of .* signal.*np.asarray"),
        (lambda signal: X[signal.astype(int)], "values of signal"),
        (lambda signal: np.sort(signal), "numpy.sort on signal.*outside"),
        (lambda signal: signal.cumsum(), "cumsum of signal.*outside"),
        (lambda signal: signal.flat, "flat of signal"),
        (lambda signal: np.add.accumulate(signal), "add.accumulate"),
        (lambda signal: signal[[0, 1]], "index or slice signal"),
        (lambda signal: list(signal), "iterate over signal"),
        (lambda signal: signal[signal > 2], r"return x\[mask\]"),
        (lambda signal: signal[signal > 2] + signal, r"mix x\[mask\]"),
        (lambda signal: np.exp(signal, where=signal > 0), "where= without out="),
        (lambda signal: np.where(signal), "np.where for indices"),
        (lambda signal: signal * 1j, "complex"),
        (lambda signal: None, "must return an array"),
        (add_to_argument, "write to signal.*copy"),
        (assign_to_argument, "write to signal"),
        (add_to_captured, "write to a captured"),
        (assign_to_slice, "assign to a slice"),
        (lose_the_fraction, "int64, which cannot hold .*float64"),
        (endless, "10,000 operations"),
    ],
)
def test_what_cannot_be_traced(function, words):
    signal, out = X.copy(), np.full(6, 7.0)
    with pytest.raises(TypeError, match=words):
        ops.fuse(function)(signal, out=out)
    assert_array_equal([signal, X, out], [np.arange(6), np.arange(6), np.full(6, 7)])
    assert signal.flags.writeable


@pytest.mark.parametrize("size", [10, 200_000])
def test_an_argument_cannot_be_written_by_another_name(size):
    state = np.ones(size)

    def function(x):
        y = x * 2
        state[:] *= 3
        return y

    with pytest.raises(TypeError, match="write to x"):
        ops.fuse(function)(state[1:])


def test_a_refusal_cannot_be_caught():
    def function(x):
        try:
            return x.cumsum()
        except Exception:
            return x

    with pytest.raises(TypeError, match="cumsum"):
        ops.fuse(function)(X)


def test_a_function_with_its_own_out_must_return_it():
    with pytest.raises(TypeError, match="return out"):
        ops.fuse(lambda x, out=None: x + 1)(X, out=X.copy())


@pytest.mark.parametrize("function", [ops.exp, ops.fuse(lambda x: x * 2)], ids=["exp", "fused"])
@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        (X + 0j, TypeError, "x has dtype complex128.*real"),
        (X.astype(object), TypeError, "x has dtype object.*astype"),
        (X.astype(np.longdouble), TypeError, "x has dtype"),
        (np.array(["a"]), TypeError, "x has dtype <U1"),
        (np.ma.masked_less(X, 2), TypeError, "x is a MaskedArray.*filled"),
        (X.view(np.recarray), TypeError, "x is a recarray.*np.asarray"),
        ([[1.0], [2.0, 3.0]], ValueError, "x is not a rectangular"),
    ],
)
def test_bad_operands(function, x, error, words):
    function(X)
    with pytest.raises(error, match=words):
        function(x)


def test_a_captured_masked_array_is_refused():
    masked = np.ma.masked_less(X, 2)
    with pytest.raises(TypeError, match="MaskedArray"):
        ops.fuse(lambda x: x + masked)(X)


def test_shapes_that_do_not_broadcast():
    fused = ops.fuse(lambda price, weight: np.exp(price) * weight)
    fused(X, X)
    with pytest.raises(ValueError, match=r"\(6,\) from price with \(5,\) from weight"):
        fused(X, X[:5])


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        (np.zeros(5), ValueError, r"out has shape \(5,\), but the result needs \(6,\)"),
        (np.zeros(6, int), TypeError, "out has dtype int64"),
        (np.zeros(6, complex), TypeError, "out has dtype complex"),
        (read_only(np.zeros(6)), ValueError, "out is read-only"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (6,), (0,)), ValueError, "overlap"),
        (np.ma.zeros(6), TypeError, "out is a MaskedArray"),
        ([0.0] * 6, TypeError, "out must be a NumPy array"),
        ((np.zeros(6), np.zeros(6)), ValueError, "out holds 2 arrays, for 1"),
    ],
)
def test_bad_out(out, error, words):
    ops.exp(X, out=np.zeros(6))
    with pytest.raises(error, match=words):
        ops.exp(X, out=out)
    assert not np.any(out)


def test_an_error_in_a_library_step_leaves_out_alone():
    out = np.zeros(3, int)
    with pytest.raises(ValueError, match="negative integer powers"):
        ops.power(np.arange(3), np.array([1, 2, -1]), out=out)
    assert not out.any()


def test_a_traced_value_cannot_outlive_its_call():
    kept = []

    @ops.fuse
    def function(x):
        kept.append(x)
        return x + kept[0]

    function(X)
    for use in (lambda: function(X), lambda: kept[0] + 1, lambda: ops.exp(kept[0])):
        with pytest.raises(TypeError, match="outside the call"):
            use()


def test_the_functions_own_error_comes_through():
    def function(x):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        ops.fuse(function)(X)


@pytest.mark.parametrize("count", [0, -1, 10**6])
def test_bad_thread_count(count):
    with pytest.raises(ValueError, match="count must be"):
        ops.set_num_threads(count)
