"""Plain arithmetic over strided, Fortran-ordered and broadcast operands, against NumPy."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.cases import Array, Suite, Workload, random_array, uniform

_SPAN = (1, 2)


def multiply_add(a: Array, b: Array, c: Array) -> Array:
    return a * b + c


def _addition(name: str, arrange: Callable[..., tuple[Array, Array]], columns: int = 0) -> Workload:
    """`arrange(new, rows, columns)` builds the operands. The result is square by default."""

    def make_operands(size: int, dtype: str) -> tuple[Array, Array]:
        width = columns or math.isqrt(size) | size % 2
        new = partial(random_array, dtype=dtype, span=_SPAN)
        return arrange(new, max(size // width, 1), width)

    return Workload(name, np.add, make_operands, "add")


SUITE = Suite(
    [
        Workload("a + b", np.add, uniform(_SPAN, _SPAN), "add"),
        Workload("a / b", np.divide, uniform(_SPAN, _SPAN), "divide"),
        Workload("a * b + c", multiply_add, uniform(_SPAN, _SPAN, _SPAN)),
        _addition("every other element", lambda new, n, _: (new(2 * n)[::2], new(2 * n)[1::2]), 1),
        _addition("reversed", lambda new, n, _: (new(n)[::-1], new(n)), 1),
        _addition("sliced rows", lambda new, n, m: (new((n, m + 2))[:, 1:-1], new((n, m)))),
        _addition("Fortran order", lambda new, n, m: (new((m, n)).T, new((m, n)).T)),
        _addition("C and Fortran order", lambda new, n, m: (new((n, m)), new((m, n)).T)),
        _addition("table + row", lambda new, n, m: (new((n, m)), new(m))),
        _addition("table + column", lambda new, n, m: (new((n, m)), new((n, 1)))),
        _addition("column + row", lambda new, n, m: (new((n, 1)), new(m))),
        _addition("3 columns + row", lambda new, n, m: (new((n, m)), new(m)), 3),
        _addition("3 columns + column", lambda new, n, m: (new((n, m)), new((n, 1))), 3),
    ],
    least_ratio=1,
    peers=["numpy"],
)
