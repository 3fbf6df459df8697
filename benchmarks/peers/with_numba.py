"""Numba: an explicit loop with `fastmath`, and constants of the operands' dtype."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.cases import Array, Call, Case, Formula
from benchmarks.transcript import Dialect, load_source, operand_names, transcribe

_TEMPLATES = {
    "where": "({1} if {0} else {2})",
    "maximum": "max({0}, {1})",
    "minimum": "min({0}, {1})",
    "gammaln": "math.lgamma({0})",
}


def _find(name: str) -> str | None:
    return f"np.{name}" if hasattr(np, name) else f"math.{name}" if hasattr(math, name) else None


def _write_loop(case: Case, parallel: bool) -> tuple[Formula, int]:
    """(a kernel that takes the operands and then the outputs, the number of outputs)."""
    indices = "ij"[: len(case.shape)]
    names = operand_names(len(case.operands))
    elements = [
        f"{name}[{', '.join(indices[-operand.ndim :])}]"
        for name, operand in zip(names, case.operands, strict=True)
    ]
    dialect = Dialect(_TEMPLATES, _find, number="real({!r})".format)
    assignments, results = transcribe(case.workload.formula, elements, dialect)
    body = [f"{name} = {text}" for name, text in assignments.items()]
    body += [f"out_{name}[{', '.join(indices)}] = {name}" for name in results]
    if len(indices) == 2:
        body = ["for j in range(x0.shape[1]):", *(f"    {line}" for line in body)]
    lines = [
        "import math, numba, numpy as np",
        f"real = np.{case.dtype}",
        f"@numba.njit(parallel={parallel}, fastmath=True, error_model='numpy', cache=True)",
        f"def kernel({', '.join(names + [f'out_{name}' for name in results])}):",
        "    for i in numba.prange(x0.shape[0]):",
        *(f"        {line}" for line in body),
    ]
    return load_source(lines).kernel, len(results)


def _launch(kernel: Formula, output_count: int, *operands: Array) -> tuple[Array, ...]:
    # NumPy's allocator asks for huge pages, so large results cost far less than from Numba's own.
    outputs = [np.empty_like(operands[0]) for _ in range(output_count)]
    kernel(*operands, *outputs)
    return tuple(outputs)


def loops(case: Case) -> Iterator[tuple[str, Call]]:
    for name, parallel in ("numba", True), ("numba serial", False):
        yield name, partial(_launch, *_write_loop(case, parallel), *case.operands)
