"""The benchmarks' formulas give the same results fused as unfused."""

import numpy as np
import pytest

from benchmarks import box_cox, chains, layouts
from benchmarks.cases import DTYPES, Case, as_tuple
from benchmarks.checking import Checker

WORKLOADS = [*chains.SUITE.workloads, *box_cox.SUITE.workloads, *layouts.SUITE.workloads]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_ours_equals_the_plain_formula(workload, dtype):
    operands = Case(workload, dtype, 3001).operands
    ours, plain = workload.compile_ours()(*operands), workload.formula(*operands)
    for actual, expected in zip(as_tuple(ours), as_tuple(plain), strict=True):
        # Several formulas cancel, so their error follows the size of typical results.
        tolerance = 100 * np.finfo(dtype).eps
        floor = tolerance * np.abs(expected).mean()
        np.testing.assert_allclose(actual, expected, tolerance, floor, strict=True)


def test_the_check_before_timing_refuses_a_wrong_tail_or_dtype():
    case = Case(chains.SUITE.workloads[0], "float32", 100_000)
    checker, result = Checker(case), case.workload.formula(*case.operands)
    assert checker.accepts(result)
    assert not checker.accepts(result.astype(np.float64))
    result[-1] += 1
    assert not checker.accepts(result)
