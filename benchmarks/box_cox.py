"""`batch_box_cox` on tables from narrow to wide, with a fifth of the lambdas zero."""

from functools import partial

import numpy as np

from benchmarks.cases import Array, Suite, Workload, random_array
from benchmarks.composites import box_cox_of_logarithm

LEAST_BASE = 1e-6


def batch_box_cox(data: Array, lambda1: Array, lambda2: Array) -> Array:
    return box_cox_of_logarithm(np.log(np.maximum(data + lambda2, LEAST_BASE)), lambda1)


def _make_table(columns: int, size: int, dtype: str) -> list[Array]:
    lambda1 = random_array(columns, dtype, (-2, 2), seed=1)
    lambda1[np.random.default_rng(0).permutation(columns)[: round(columns / 5)]] = 0
    data = random_array((max(size // columns, 1), columns), dtype, (0, 100))
    return [data, lambda1, random_array(columns, dtype, (0, 1), seed=2)]


SUITE = Suite(
    [
        Workload(
            f"{columns} columns", batch_box_cox, partial(_make_table, columns), "batch_box_cox"
        )
        for columns in (3, 10, 30, 300, 1000)
    ],
    mean_ratio=5,
    least_ratio=2,
)
