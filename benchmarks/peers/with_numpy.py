"""NumPy and SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from benchmarks import box_cox
from benchmarks.cases import Array, Call, Case
from benchmarks.composites import COMPOSITES
from benchmarks.transcript import Dialect, function_names, translate


def _find(name: str) -> str | None:
    # The libraries' own composites are scalar loops, which NumPy's vector functions can beat.
    return f"np.{name}" if hasattr(np, name) and name not in COMPOSITES else None


def formula(case: Case) -> Iterator[tuple[str, Call]]:
    function, arity = case.workload.formula, len(case.operands)
    names = function_names(function, arity)
    needs_scipy = not all(hasattr(np, name) for name in names)
    yield "scipy" if needs_scipy else "numpy", partial(function, *case.operands)
    if names & COMPOSITES.keys():
        written_out = translate(function, arity, Dialect({}, _find), "import numpy as np")
        yield "numpy written out", partial(written_out, *case.operands)


def _box_cox(data: Array, lambda1: Array, lambda2: Array) -> Array:
    shifted = data + lambda2
    np.maximum(shifted, box_cox.LEAST_BASE, out=shifted)
    return special.boxcox(shifted, lambda1, out=shifted)


def scipy_built_in(case: Case) -> Iterator[tuple[str, Call]]:
    if case.workload.formula is box_cox.batch_box_cox:
        yield "scipy", partial(_box_cox, *case.operands)
