import numpy as np
import pytest
import scipy.special

import opsmith as ops

X = np.ones(100, np.float32)


def test_a_chain_is_one_kernel():
    explanation = ops.explain(lambda signal, gain: np.tanh(signal * gain), X, gain=2.0)
    (kernel,) = explanation.kernels
    assert "input(signal)" in explanation.graph
    assert "input(gain)" in explanation.graph
    assert "x float>" in kernel.llvm
    assert "fast" in kernel.assembly
    assert str(explanation).endswith("Traced once")


def test_a_library_step_lies_between_kernels():
    explanation = ops.explain(ops.fuse(lambda x: np.exp(scipy.special.j0(x + 1))), X)
    assert len(explanation.kernels) == 2
    assert "2. library call of j0" in str(explanation)


def test_what_python_needed_is_named():
    explanation = ops.explain(lambda x, n: sum(x / len(x) for _ in range(n)), X, 2)
    assert str(explanation).endswith("Traced once for each shape of x and value of n")


def test_repeats_are_computed_once():
    assert ops.explain(lambda x: np.exp(x) / (1 + np.exp(x)), X).graph.count("exp(") == 1


def test_costly_work_on_a_small_operand_is_hoisted():
    explanation = ops.explain(lambda x, row: x * np.exp(row), np.ones((1000, 100)), X)
    assert [kernel.shape for kernel in explanation.kernels] == [(100,), (1000, 100)]


@pytest.mark.parametrize(
    ("x", "y", "strategy"),
    [
        (np.ones((500, 3)), 2.0, "flat"),
        (np.ones((500, 3)), np.ones(3), "periodic"),
        (np.ones((9, 5000)), np.ones((9, 1)), "rows"),
        (np.ones(5000)[::2], 2.0, "staged"),
    ],
)
def test_strategy(x, y, strategy):
    assert ops.explain(ops.add, x, y).kernels[0].strategy == strategy


@pytest.mark.parametrize(
    ("target", "register"),
    [("x86-64", "xmm"), ("haswell", "ymm"), ("x86-64-v4", "zmm"), ("apple-m1", ".4s")],
)
def test_any_target_from_any_machine(target, register):
    assert register in ops.explain(ops.exp, X, target=target).kernels[0].assembly


def test_an_unknown_target_is_refused():
    with pytest.raises(ValueError, match="unknown CPU 'pentium9'; use one of"):
        ops.explain(ops.exp, X, target="pentium9")
